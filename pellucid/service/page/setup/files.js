// What each file is to a model, whatever order the files come in.

export const ROLES = [
  ["model", "Model"],
  ["external_data", "External weights"],
  ["preprocessor", "Preprocessor"],
  ["metadata", "Metadata"],
  ["reference", "Reference rows"],
];

const TABLE = /\.(csv|tsv|txt|parquet|pq|json|jsonl|ndjson|npy|xlsx|zip|gz)$/i;
const WEIGHTS = /\.(onnx\.data|onnx_data|bin|weights?)$/i;
const PREPROCESSOR = /pre[-_]?proc|^prep?[-_.]|^scaler\./i;
const LARGEST_METADATA = 10_000_000;

export const isOnnx = ({ name }) => /\.onnx$/i.test(name);

/** JSON may be a table too. Metadata is an object of metadata's keys, or else is named as such. */
async function isMetadata(file, api) {
  if (!/\.json$/i.test(file.name) || file.size > LARGEST_METADATA) return false;
  if (/meta/i.test(file.name)) return true;
  const { properties } = api.components.schemas.Metadata;
  const content = await new Response(file).json().catch(() => null);
  if (!content || Array.isArray(content)) return false;
  const known = Object.entries(content).filter(([key]) => Object.hasOwn(properties, key));
  const isColumn = ([key, value]) => key === "name" && typeof value === "object";
  return known.length * 2 >= Object.keys(content).length && !known.some(isColumn);
}

/** A table ends in .data as often as weights do, but weights are not text. */
async function isText(file) {
  const start = new Uint8Array(await file.slice(0, 4096).arrayBuffer());
  return start.every((byte) => byte >= 32 || [9, 10, 13].includes(byte));
}

/** One of `ROLES`, or "data". `awaited` is the name of a file that the service has asked for. */
async function roleOf(file, api, awaited) {
  if (file.name === awaited || WEIGHTS.test(file.name)) return "external_data";
  if (isOnnx(file)) return PREPROCESSOR.test(file.name) ? "preprocessor" : "model";
  if (await isMetadata(file, api)) return "metadata";
  if (!TABLE.test(file.name) && !(await isText(file))) return "external_data";
  return /^reference/i.test(file.name) ? "reference" : "data";
}

/** Of two graphs that come together, the smaller is taken to run before the larger. */
export async function sortFiles(files, api, awaited) {
  const sorted = await Promise.all(
    files.map(async (file) => ({ file, role: await roleOf(file, api, awaited) })),
  );
  const graphs = sorted
    .filter(({ role }) => role === "model")
    .sort((a, b) => a.file.size - b.file.size);
  if (graphs.length === 2) graphs[0].role = "preprocessor";
  return sorted;
}

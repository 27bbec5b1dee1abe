// Choosing and uploading the model and the data set.

import { json } from "./api.js";
import { $, count, reporting } from "./dom.js";

const isOnnx = (file) => /\.onnx$/i.test(file.name);
const isJson = (file) => /\.json$/i.test(file.name);

// Uploads are not given names in the service: a name moves to the latest upload that has it, so
// a file called churn.onnx would take "churn" from its callers. This browser remembers instead.
const labelKey = (id) => `pellucid.label.${id}`;
export const labelOf = (id, name) => name ?? localStorage.getItem(labelKey(id)) ?? id.slice(0, 8);

function modelForm(files) {
  const models = files.length === 1 ? files : files.filter(isOnnx);
  if (models.length !== 1)
    throw new Error("Choose one .onnx file, with the files that belong to it.");
  const part = (file) =>
    file === models[0] ? "model" : isJson(file) ? "metadata" : "external_data";
  const form = new FormData();
  for (const file of files) form.append(part(file), file);
  return [form, models[0].name];
}

function dataForm(files) {
  if (files.length > 1) throw new Error("Choose one data file at a time.");
  const form = new FormData();
  form.append("data", files[0]);
  return [form, files[0].name];
}

function aboutModel({ layers, columns, heads }) {
  const tasks = heads.map(({ classes }) => (classes ? `${classes.length} classes` : "regression"));
  const widths = layers.map(({ width }) => width).join("–");
  return `${count(columns.length, "column")} · layers ${widths} · ${tasks.join(", ")}`;
}

const aboutData = ({ rows, columns }) =>
  `${count(rows, "row")} · ${count(columns.length, "column")}`;

function setUpSource(card, { path, id, formOf, about }, onChoice) {
  const [select, input, status, alert] = ["select", "input", ".about", ".error"].map((s) =>
    $(s, card),
  );
  const hint = status.textContent;

  async function list(wanted) {
    const stored = (await json(`${path}?limit=1000`))[path];
    const options = stored.map((each) => new Option(labelOf(each[id], each.name), each[id]));
    select.replaceChildren(new Option(stored.length ? "None" : "None stored yet", ""), ...options);
    select.value = options.some(({ value }) => value === wanted)
      ? wanted
      : (options[0]?.value ?? "");
    await choose();
  }

  async function choose() {
    const { value } = select;
    const chosen = value ? await json(`${path}/${value}`) : null;
    if (value !== select.value) return;
    sessionStorage.setItem(`pellucid.${id}`, value);
    status.textContent = chosen ? about(chosen) : hint;
    onChoice(chosen);
  }

  async function upload(files) {
    if (!files.length) return;
    const before = status.textContent;
    card.ariaBusy = true;
    status.textContent = `Reading ${files.map(({ name }) => name).join(", ")}…`;
    await reporting(alert, async () => {
      const [form, name] = formOf(files);
      const stored = await json(path, form);
      localStorage.setItem(labelKey(stored[id]), name);
      await list(stored[id]);
    });
    if (alert.textContent) status.textContent = before;
    card.ariaBusy = false;
  }

  select.onchange = () => reporting(alert, choose);
  input.onchange = () => {
    upload([...input.files]);
    input.value = "";
  };
  reporting(alert, () => list(sessionStorage.getItem(`pellucid.${id}`)));
  return upload;
}

/** Of files dropped together, the model's are named as it is, or end in .data or .bin. */
function belongsToModel(file, files) {
  const stem = files.find(isOnnx)?.name.slice(0, -".onnx".length);
  if (stem === undefined) return false;
  return (
    isOnnx(file) || /\.(data|bin)$|\.onnx_data$/i.test(file.name) || file.name === `${stem}.json`
  );
}

export function setUpSources(onModel, onData) {
  const models = { path: "models", id: "model_id", formOf: modelForm, about: aboutModel };
  const datasets = { path: "datasets", id: "dataset_id", formOf: dataForm, about: aboutData };
  const uploadModel = setUpSource($("#model-source"), models, onModel);
  const uploadData = setUpSource($("#data-source"), datasets, onData);

  const { classList } = document.body;
  document.ondragover = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    classList.add("dragging");
  };
  document.ondragleave = () => classList.remove("dragging");
  document.ondrop = (event) => {
    const files = [...event.dataTransfer.files];
    if (!files.length) return;
    event.preventDefault();
    classList.remove("dragging");
    const onModelCard = $("#model-source").contains(event.target);
    const isModels = (file) =>
      belongsToModel(file, files) || (onModelCard && (isJson(file) || !files[1]));
    uploadModel(files.filter(isModels));
    uploadData(files.filter((file) => !isModels(file)));
  };
}

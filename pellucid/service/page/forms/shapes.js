// From a schema in the OpenAPI document to the shape of its controls, and from a draft to JSON.
//
// A shape's `type` is choice, ticks, boolean, number, text, label, list, keyed or record. A draft is
// like the JSON, but holds numbers as they were typed, and a mapping as a list of pairs.

import { readNumber } from "../core/numbers.js";
import { capital } from "../core/words.js";

export const resolve = (api, schema) =>
  schema.$ref ? { ...api.components.schemas[schema.$ref.split("/").at(-1)], ...schema } : schema;

export const titleOf = (name) => capital(name.replaceAll("_", " "));

function branchesOf(api, schema) {
  const resolved = resolve(api, schema);
  const inner = resolved.anyOf ?? resolved.oneOf ?? resolved.allOf;
  return inner ? inner.flatMap((branch) => branchesOf(api, branch)) : [resolved];
}

/** An instance may be anything, so a list of them has no controls. */
const holdsInstances = ({ items }) => items?.anyOf?.some((each) => each.type === "object");

/**
 * Where a schema allows several forms, the widest gets the controls. `offer(name, branches)` may
 * know the `choices` of a value, as pairs of a value and its text, or the `keys` of a mapping.
 */
export function shapeOf(api, schema, offer, name) {
  const all = branchesOf(api, schema);
  const branches = all.filter((each) => each.type !== "null" && !holdsInstances(each));
  const { choices, keys } = offer(name, branches) ?? {};
  const inner = (part) =>
    shapeOf(api, part, (own, b) => (own === name ? { choices } : offer(own, b)), name);

  const records = branches.filter((each) => each.properties);
  if (records.length) return recordOf(api, records, offer);
  const mapping = branches.find((each) => each.type === "object");
  if (mapping) return { type: "keyed", keys, item: inner(mapping.additionalProperties ?? {}) };
  const array = branches.find((each) => each.type === "array");
  if (array) {
    const items = branchesOf(api, array.items ?? {});
    const single = items.filter((each) => each.type !== "array");
    const item = inner(single.length ? { anyOf: single } : array.items);
    if (item.type !== "choice") return { type: "list", item, orOne: branches.length > 1 };
    return { type: "ticks", choices: item.choices, combines: single.length < items.length };
  }
  if (choices) return { type: "choice", choices };
  const fixed = branches.map((each) => each.enum ?? ("const" in each && [each.const]));
  if (fixed.every(Boolean))
    return { type: "choice", choices: fixed.flat().map((value) => [value, String(value)]) };
  const types = new Set(branches.map((each) => each.type));
  if (types.has("string")) return { type: types.size > 1 ? "label" : "text" };
  if (types.has("boolean")) return { type: "boolean" };
  return { type: "number", whole: !types.has("number") };
}

function recordOf(api, records, offer) {
  const properties = Object.assign({}, ...records.map((each) => each.properties));
  const fields = Object.entries(properties).map(([name, schema]) => ({
    name,
    help: schema.description,
    initial: schema.default ?? undefined,
    hidden: schema.deprecated,
    required: records.every((each) => each.required?.includes(name)),
    nullable: branchesOf(api, schema).some((each) => each.type === "null"),
    shape: shapeOf(api, schema, offer, name),
  }));
  return { type: "record", fields: fields.filter(({ hidden }) => !hidden) };
}

export const pairsOf = (draft) => (Array.isArray(draft) ? draft : Object.entries(draft ?? {}));

/** A label that is written as a number is one: the class 1, but the code "007". */
export const labelFrom = (text) =>
  typeof text === "string" && String(Number(text)) === text && isFinite(text) ? Number(text) : text;

/** The JSON of a draft; `undefined` where nothing was given. Throws what is wrong with a number. */
export function valueOf(shape, draft, title) {
  if (draft === undefined || draft === null || draft === "")
    return draft === null ? null : undefined;
  const given = (value) => value !== undefined;
  const object = (pairs) => {
    const kept = pairs.filter(([, value]) => given(value));
    return kept.length ? Object.fromEntries(kept) : undefined;
  };
  const some = (items) => (items.length ? items : undefined);
  switch (shape.type) {
    case "number": {
      const { value, problem } = readNumber(draft, shape);
      if (problem) throw new Error(`${title}: ${problem}`);
      return value;
    }
    case "label":
      return labelFrom(draft);
    case "ticks":
      return some([draft].flat().filter((each) => !Array.isArray(each) || each.length));
    case "list": {
      const items = [draft]
        .flat()
        .map((each) => valueOf(shape.item, each, title))
        .filter(given);
      return shape.orOne && items.length === 1 ? items[0] : some(items);
    }
    case "keyed": {
      const pairs = pairsOf(draft).filter(([key]) => shape.keys?.includes(key) ?? key);
      return object(pairs.map(([key, each]) => [key, valueOf(shape.item, each, title)]));
    }
    case "record":
      return object(
        shape.fields.map(({ name, shape }) => [name, valueOf(shape, draft[name], titleOf(name))]),
      );
    default:
      return draft;
  }
}

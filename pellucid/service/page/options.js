// The fields of a job's options, made from their schema in the OpenAPI document.

import { el } from "./dom.js";

const NOT_OPTIONS = ["model", "dataset", "instances"];
const SHOWN_FIRST = ["protected", "favourable", "label", "rankings", "estimator", "top_k"];

/** The values of the options that name a part of the model or of the data. */
function choicesFrom(model, dataset) {
  const names = [...model.groups.map(({ name }) => name), ...dataset.columns];
  return {
    protected: [...new Set(names)],
    label: dataset.columns,
    favourable: [...new Set(model.heads.flatMap(({ classes }) => classes ?? []))],
    head: model.heads.map(({ name }) => name),
  };
}

// Each control is an element, and a function that reads it; undefined leaves the default.

function several(choices, ticked = []) {
  const boxes = choices.map((choice) =>
    el("input", { type: "checkbox", checked: ticked.includes(choice) }),
  );
  const labels = boxes.map((box, index) => el("label", {}, box, String(choices[index])));
  return [
    el("div", { className: "ticks" }, ...labels),
    () => choices.filter((_, i) => boxes[i].checked),
  ];
}

function oneOf(choices, initial) {
  const all = choices.includes(initial) ? choices : [undefined, ...choices];
  const select = el("select", {}, ...all.map((choice) => new Option(choice ?? "(default)")));
  select.selectedIndex = Math.max(all.indexOf(initial), 0);
  return [select, () => all[select.selectedIndex]];
}

function number(schema, initial) {
  const step = schema.type === "integer" ? 1 : "any";
  const input = el("input", { type: "number", step, value: initial ?? "" });
  return [input, () => (input.value ? input.valueAsNumber : undefined)];
}

function textOrJson(example) {
  const input = el("input", { placeholder: example });
  const read = () => {
    try {
      return JSON.parse(input.value);
    } catch {
      return input.value.trim() || undefined;
    }
  };
  return [input, read];
}

function controlFor(schema, known) {
  const kinds = (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");
  const [kind] = kinds;
  const choices = known ?? kind.enum ?? kind.items?.enum;
  if (choices) return (kind.type === "array" ? several : oneOf)(choices, schema.default);
  if (kinds.length === 1 && ["integer", "number"].includes(kind.type))
    return number(kind, schema.default);
  const takesList = kinds.some(({ type }) => type === "array");
  return textOrJson(takesList ? '[25, 60] or {"age": [25, 60]}' : "");
}

/** Gives the fields' elements, and a function that reads the options from them. */
export function optionFields({ properties }, model, dataset) {
  const known = choicesFrom(model, dataset);
  const [first, more, readers] = [[], [], []];
  for (const name of new Set([...SHOWN_FIRST, ...Object.keys(properties)])) {
    const schema = properties[name];
    if (!schema || NOT_OPTIONS.includes(name)) continue;
    const [control, read] = controlFor(schema, known[name]);
    const help = el(
      "small",
      { id: `help-${name}` },
      (schema.description ?? "").replaceAll("`", ""),
    );
    const title = name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
    control.setAttribute("aria-describedby", help.id);
    const field =
      control.tagName === "DIV"
        ? el("fieldset", {}, el("legend", {}, title), control)
        : el("label", {}, title, control);
    (SHOWN_FIRST.includes(name) ? first : more).push(
      el("div", { className: "option" }, field, help),
    );
    readers.push([name, read]);
  }
  const rest = el("details", {}, el("summary", {}, "More options"), ...more);
  return [
    [...first, rest],
    () => Object.fromEntries(readers.map(([name, read]) => [name, read()])),
  ];
}

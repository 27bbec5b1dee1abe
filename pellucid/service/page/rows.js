// The row being explained: picked from the data set, and edited by hand.

import { json } from "./api.js";
import { $, coalesced, el, reporting } from "./dom.js";

const PAGE_ROWS = 50;
const FEW_COLUMNS = 12;

let model, dataset, page, onChange;
let original = [];
let values = [];

export const currentRow = () => [...values];

function fieldFor(column, value, change) {
  const choices = column.categories ?? (column.kind === "boolean" ? [false, true] : null);
  if (choices) {
    const all = [...new Set([...choices, value, ...(column.accepts_missing ? [null] : [])])];
    const options = all.map((choice) => new Option(choice ?? "(missing)"));
    const select = el("select", { oninput: () => change(all[select.selectedIndex]) }, ...options);
    select.selectedIndex = all.indexOf(value);
    return select;
  }
  const isText = column.kind === "text";
  const input = el("input", {
    value: value ?? "",
    placeholder: column.accepts_missing ? "missing" : "",
  });
  if (!isText)
    Object.assign(input, { type: "number", step: "any", required: !column.accepts_missing });
  input.oninput = () => {
    if (!input.validity.valid) change(undefined);
    else change(isText ? input.value : input.value === "" ? null : input.valueAsNumber);
  };
  return input;
}

function show(row) {
  [original, values] = [row, [...row]];
  const fields = model.columns.map((column, index) => {
    const change = (value) => {
      values[index] = value;
      label.classList.toggle("edited", value !== original[index]);
      $("#row-reset").disabled = !$("#fields .edited");
      onChange();
    };
    const name = el("span", { title: column.name }, column.name);
    const label = el("label", {}, name, fieldFor(column, row[index], change));
    return label;
  });
  $("#fields").replaceChildren(...fields);
  $("#row-reset").disabled = true;
  filterFields();
  onChange();
}

function filterFields() {
  const wanted = $("#field-filter").value.toLowerCase();
  for (const label of $("#fields").children) {
    label.hidden = !label.firstChild.textContent.toLowerCase().includes(wanted);
  }
}

function showBlank() {
  $("#row-about").textContent = "Type a row's values, or add a data set to pick rows from.";
  const blanks = { text: "", boolean: false };
  show(model.columns.map(({ kind, categories }) => categories?.[0] ?? blanks[kind] ?? 0));
}

async function pick() {
  const last = page?.total ?? dataset.rows;
  const index = Math.min(Math.max(Math.trunc($("#row-number").valueAsNumber) || 1, 1), last) - 1;
  const offset = index - (index % PAGE_ROWS);
  if (page?.offset !== offset) {
    const [ownModel, ownData] = [model, dataset];
    const query = new URLSearchParams({ model: model.model_id, offset, limit: PAGE_ROWS });
    const fetched = await json(`datasets/${dataset.dataset_id}/instances?${query}`);
    if (ownModel !== model || ownData !== dataset) return;
    page = { ...fetched, offset };
  }
  const others = page.unused[index - offset].map(
    (cell, i) => `${page.unused_columns[i]}: ${cell || "missing"}`,
  );
  $("#row-about").textContent = others.length ? `Not model inputs: ${others.join(" · ")}` : "";
  $("#row-count").textContent = `of ${page.total.toLocaleString("en")}`;
  $("#row-number").max = page.total;
  show(page.instances[index - offset]);
}

const load = coalesced(async () => {
  await reporting($("#row-error"), async () => model && dataset && pick());
  if (model && (!dataset || $("#row-error").textContent)) showBlank();
});

export function showRows(chosenModel, chosenData) {
  [model, dataset, page, values] = [chosenModel, chosenData, null, []];
  $("#fields").replaceChildren();
  $("#row-picker").hidden = !dataset;
  $("#row-count").textContent = $("#field-filter").value = "";
  Object.assign($("#row-number"), { value: 1, max: dataset?.rows ?? 1 });
  $("#field-filter").hidden = !(model?.columns.length > FEW_COLUMNS);
  load();
}

export function setUpRows(listener) {
  onChange = listener;
  const number = $("#row-number");
  const step = (by) => () => {
    number.stepUp(by);
    load();
  };
  number.oninput = load;
  number.onchange = () => {
    number.value = Math.min(Math.max(Math.trunc(number.valueAsNumber) || 1, 1), number.max);
  };
  $("#row-back").onclick = step(-1);
  $("#row-next").onclick = step(1);
  $("#row-reset").onclick = () => show(original);
  $("#field-filter").oninput = filterFields;
}

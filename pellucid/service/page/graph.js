// How the model's graph was read, for a user to check against what they built.

import { $, count, el } from "./dom.js";

const MOST_LISTED = 12;

function listed(items) {
  const more = items.length > MOST_LISTED ? ` and ${items.length - MOST_LISTED} more` : "";
  return items.slice(0, MOST_LISTED).join(", ") + more;
}

function table(caption, header, rows) {
  const line = (tag, cells) => el("tr", {}, ...cells.map((cell) => el(tag, {}, String(cell))));
  const body = el("tbody", {}, ...rows.map((row) => line("td", row)));
  const parts = [el("caption", {}, caption), el("thead", {}, line("th", header)), body];
  return el("div", { className: "card" }, el("table", {}, ...parts));
}

export function showGraph(model) {
  if (!model) {
    const text = el(
      "p",
      {},
      "Choose one to see the layers, outputs and columns found in its graph.",
    );
    $("#graph").replaceChildren(
      el("div", { className: "empty" }, el("h2", {}, "No model yet"), text),
    );
    return;
  }
  const { layers, heads, columns, groups, features, inputs } = model;
  const joined = groups.filter((group) => group.features.length > 1);
  const left = [
    table(
      "Layers",
      ["Name", "Neurons", "Activation", "Reads"],
      layers.map((l) => [l.name, l.width, l.sources.length ? l.activation : "", listed(l.sources)]),
    ),
    table(
      "Outputs",
      ["Name", "Predicts"],
      heads.map((h) => [
        h.name,
        h.classes ? `One of ${listed(h.classes)}` : count(h.neurons.length, "number"),
      ]),
    ),
    table(
      "ONNX inputs",
      ["Name", "Type", "Shape of a row"],
      inputs.map((input) => [input.name, input.dtype, `[${input.shape.join(", ")}]`]),
    ),
    table("Identity", ["Model id", "SHA-256"], [[model.model_id, model.sha256]]),
  ];
  const right = [
    table(
      "Columns",
      ["Name", "Kind", "Categories", "May be missing"],
      columns.map((c) => [
        c.name,
        c.kind,
        listed(c.categories ?? []),
        c.accepts_missing ? "yes" : "no",
      ]),
    ),
    joined.length > 0 &&
      table(
        "Features that are reported as one",
        ["Name", "Features"],
        joined.map((group) => [group.name, listed(group.features.map((index) => features[index]))]),
      ),
  ];
  const halves = [left, right].map((tables) => el("div", { className: "stack" }, ...tables));
  $("#graph").replaceChildren(el("div", { className: "halves" }, ...halves));
}

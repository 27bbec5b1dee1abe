// The explanation of the current row, drawn again whenever the row changes.

import { json, openReport } from "./api.js";
import { $, coalesced, el, reporting } from "./dom.js";
import { fetchFigure } from "./figure.js";
import { wireNeurons } from "./neurons.js";
import { currentRow, setUpRows, showRows } from "./rows.js";

const FIGURES = ["outputs", "network", "neuron"];
const MOST_SCORES = 4;

let model = null;
/** What was last drawn in each place, so that choosing a neuron redraws only what it changes. */
let drawn = {};

const head = () => model.heads[$("#head").selectedIndex];
const rounded = (value) => String(Number(value.toPrecision(4)));

function targetsOf({ classes, neurons }) {
  return classes ?? neurons.map((_, index) => index);
}

function question() {
  const instance = currentRow();
  const unfinished = model.columns[instance.findIndex((value) => value === undefined)];
  if (unfinished) throw new Error(`Give “${unfinished.name}” a number.`);
  const target = targetsOf(head())[$("#target").selectedIndex - 1];
  return { model: model.model_id, instance, head: head().name, target };
}

function chosenNeuron() {
  const layer = $("#neuron-layer").selectedIndex + 1;
  const last = ($("#neuron-index").max = model.layers[layer].width - 1);
  const index = Math.min(Math.max(Math.trunc($("#neuron-index").valueAsNumber) || 0, 0), last);
  if ($("#neuron-index").value) $("#neuron-index").value = index;
  return { layer, index };
}

function chooseNeuron(layer, index) {
  $("#neuron-layer").selectedIndex = layer - 1;
  $("#neuron-index").value = index;
  update();
}

function showPrediction({ prediction, output }) {
  const { classes } = head();
  $("#prediction").textContent = classes ? prediction : [prediction].flat().map(rounded).join(", ");
  const names = output.length === model.output_names.length ? model.output_names : classes;
  const scores = classes && names?.length === output.length ? output : [];
  const highest = [...scores.keys()].sort((a, b) => scores[b] - scores[a]).slice(0, MOST_SCORES);
  const chip = (i) =>
    el("span", { className: "chip" }, `${names[i]} `, el("b", {}, scores[i].toFixed(3)));
  $("#scores").replaceChildren(...highest.sort((a, b) => a - b).map(chip));
}

async function draw() {
  const [own, asked, chosen] = [model, question(), chosenNeuron()];
  const neuron = { layer: model.layers[chosen.layer].name, index: chosen.index };
  const bodies = { outputs: asked, network: { ...asked, neuron }, neuron: { ...asked, neuron } };
  const stale = FIGURES.filter((name) => drawn[name] !== JSON.stringify(bodies[name]));
  const [, ...figures] = await Promise.all([
    json("explain/fcp", asked).then(
      (reply) => own === model && showPrediction(reply.explanations[0]),
    ),
    ...stale.map((name) => fetchFigure(`explain/fcp/figures/${name}`, bodies[name])),
  ]);
  if (own !== model) return;

  const focused = document.activeElement;
  stale.forEach((name, place) => {
    if (name === "network") wireNeurons(figures[place][0], chosen, chooseNeuron);
    $(`#${name}-figure`).replaceChildren(...figures[place]);
    drawn[name] = JSON.stringify(bodies[name]);
  });
  if (focused.classList.contains("neuron")) document.getElementById(focused.id)?.focus();
}

const update = coalesced(async () => {
  if (!model || !currentRow().length) return;
  const [view, alert] = [$("#explanation"), $("#explain-error")];
  view.ariaBusy = true;
  await reporting(alert, draw);
  view.classList.toggle("stale", Boolean(alert.textContent));
  view.ariaBusy = false;
});

function fill(select, labels, least = 2) {
  select.replaceChildren(...labels.map((label) => new Option(label)));
  select.parentElement.hidden = labels.length < least;
}

function fillTargets() {
  const { classes, neurons } = head();
  const labels = classes ?? neurons.map((neuron) => model.output_names[neuron]);
  fill($("#target"), [classes ? "the predicted class" : "the first output", ...labels], 3);
}

export function showExplanation(chosenModel, dataset) {
  if (chosenModel !== model) {
    [model, drawn] = [chosenModel, {}];
    $("#explain .empty").hidden = Boolean(model);
    $("#explain .columns").hidden = !model;
    for (const name of FIGURES) $(`#${name}-figure`).replaceChildren();
    $("#prediction").textContent = $("#scores").textContent = "";
    if (model) {
      fill(
        $("#head"),
        model.heads.map(({ name }) => name),
      );
      fill(
        $("#neuron-layer"),
        model.layers.slice(1).map(({ name }) => name),
        1,
      );
      $("#neuron-index").value = 0;
      fillTargets();
    }
  }
  showRows(model, dataset);
}

export function setUpExplanation() {
  setUpRows(update);
  $("#target").oninput = $("#neuron-layer").oninput = $("#neuron-index").oninput = update;
  $("#head").oninput = () => {
    fillTargets();
    update();
  };
  $("#row-report").onclick = () =>
    reporting($("#explain-error"), () => openReport("explain/fcp/report", question()));
}

// The form that starts a job.

import { json } from "./api.js";
import { $, el, reporting } from "./dom.js";
import { KINDS, addJob } from "./jobs.js";
import { optionFields } from "./options.js";

let schemas, model, dataset, readOptions;

const chosenKind = () => $("#kinds :checked").value;

function showOptions() {
  const ready = Boolean(schemas && model && dataset);
  $("#start").disabled = !ready;
  $("#job-needs").hidden = ready;
  let fields = [];
  if (ready) [fields, readOptions] = optionFields(schemas[chosenKind()], model, dataset);
  $("#options").replaceChildren(...fields);
}

async function loadSchemas() {
  const { paths, components } = await json("openapi.json");
  const schemaOf = (kind) => {
    const { $ref } = paths[`/explain/${kind}`].post.requestBody.content["application/json"].schema;
    return [kind, components.schemas[$ref.split("/").at(-1)]];
  };
  schemas = Object.fromEntries(Object.keys(KINDS).map(schemaOf));
  showOptions();
}

async function submit(event) {
  event.preventDefault();
  const form = $("#job-form");
  if (form.ariaBusy === "true") return;
  form.ariaBusy = true;
  const body = { ...readOptions(), model: model.model_id, dataset: dataset.dataset_id };
  await reporting($("#job-error"), async () => addJob(await json(`explain/${chosenKind()}`, body)));
  form.ariaBusy = false;
}

export function showJobForm(chosenModel, chosenData) {
  [model, dataset] = [chosenModel, chosenData];
  showOptions();
}

export function setUpJobForm() {
  const radios = Object.entries(KINDS).map(([value, { title, question }], index) => {
    const radio = el("input", { type: "radio", name: "kind", value, checked: index === 0 });
    return el("label", {}, radio, el("b", {}, title), el("small", {}, question));
  });
  $("#kinds").append(...radios);
  $("#kinds").onchange = () => {
    $("#job-error").textContent = "";
    showOptions();
  };
  $("#job-form").onsubmit = submit;
  showOptions();
  reporting($("#job-error"), loadSchemas);
}

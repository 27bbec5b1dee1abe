// Choosing and uploading the model and the data set.

import { html, useEffect, useRef } from "./core/html.js";
import { go, linkTo, state, update } from "./core/state.js";
import { count, expiryOf, labelOf } from "./core/words.js";
import { storedChoices } from "./forms/offers.js";
import { Alert, Empty, FileButton, Select } from "./parts/basics.js";
import { sendData, takeFiles } from "./setup/uploads.js";

const MOST_WIDTHS = 7;

function aboutModel({ layers, columns, heads }) {
  const task = ({ task, classes }) =>
    classes ? `${classes.length} ${task === "multilabel" ? "labels" : "classes"}` : "regression";
  const shape =
    layers.length > MOST_WIDTHS
      ? count(layers.length, "layer")
      : `layers ${layers.map(({ width }) => width).join("–")}`;
  return `${count(columns.length, "column")} · ${shape} · ${heads.map(task).join(", ")}`;
}

const aboutData = (dataset) =>
  `${count(dataset.rows, "row")} · ${count(dataset.columns.length, "column")} · ${expiryOf(dataset)}`;

function Source({ title, entry, stored, chosen, about, onChoice, children }) {
  const asked = state.address[entry];
  const value = chosen ? (chosen.model_id ?? chosen.dataset_id) : asked;
  const choices = [
    [undefined, stored.length ? "Choose…" : "None stored yet"],
    ...storedChoices(stored),
  ];
  if (!choices.some(([id]) => id === value))
    choices.push([value, chosen ? labelOf(chosen) : asked]);
  const choose = (id) => {
    onChoice();
    go({ [entry]: id });
  };
  return html`<section class="source" id=${`${entry}-source`} aria-label=${title}>
    <h2>${title}</h2>
    <${Select}
      aria-label=${`Stored ${title.toLowerCase()}s`}
      choices=${choices}
      value=${value}
      onChange=${choose}
    />
    ${children}
    <small role="status">${about}</small>
  </section>`;
}

export function Sources({ world }) {
  const { model, dataset, mayManage } = world;
  const { name, error } = state.sending;
  return html`<div class="card sources">
      <${Source}
        title="Model"
        entry="model"
        stored=${world.models}
        chosen=${model}
        about=${model ? aboutModel(model) : "An ONNX file, with any external weights and metadata"}
        onChoice=${() => state.tray.error && update({ tray: { files: [] } })}
      >
        ${mayManage && html`<${FileButton} multiple label="Upload a model" onFiles=${(files) => takeFiles(files, world, true)}>Upload<//>`}
      <//>
      <${Source}
        title="Data set"
        entry="data"
        stored=${world.datasets}
        chosen=${dataset}
        about=${name ? `Reading ${name}…` : dataset ? aboutData(dataset) : "CSV, TSV, Excel, Parquet, JSON or .npy"}
        onChoice=${() => update({ sending: {} })}
      >
        ${mayManage && html`<${FileButton} label="Upload a data set" onFiles=${sendData}>Upload<//>`}
      <//>
    </div>
    <${Alert} error=${error}
      ><button class="quiet" onClick=${() => update({ sending: {} })}>Dismiss</button><//
    >`;
}

/** Files may be dropped anywhere. */
export function useDrops(world) {
  const latest = useRef();
  latest.current = world;
  useEffect(() => {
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
      if (
        event.target.closest?.("#data-source") &&
        files.length === 1 &&
        !/\.onnx/i.test(files[0].name)
      )
        sendData(files);
      else takeFiles(files, latest.current);
    };
    return () => (document.ondragover = document.ondrop = null);
  }, []);
}

/** Nothing is chosen for a visitor. A model and a data set that share a name are offered as a pair. */
export function Welcome({ world: { models, datasets, mayManage } }) {
  const pairs = datasets.flatMap((dataset) => {
    const model = dataset.name && models.find(({ name }) => name === dataset.name);
    return model ? [[model, dataset]] : [];
  });
  const open = ([model, { dataset_id }]) =>
    html`<a class="button primary" href=${linkTo({ model: model.model_id, data: dataset_id })}
      >Open ${labelOf(model)} with its data</a
    >`;
  return html`<${Empty} title="Start with a model">
    <p>
      ${mayManage ? "Drop an ONNX file and a table anywhere on this page, in any order, or choose stored ones above. " : "Choose one above. "}
      Then pick a row, see why it got its prediction, and run the audits.
    </p>
    <div class="toolbar">${pairs.slice(0, 3).map(open)}</div>
  <//>`;
}

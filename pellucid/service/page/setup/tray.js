// The files that wait to become a model, and what they still need.

import { route } from "../core/api.js";
import { html, useState } from "../core/html.js";
import { state, update } from "../core/state.js";
import { labelOf } from "../core/words.js";
import { Fields } from "../forms/controls.js";
import { metadataOffers } from "../forms/offers.js";
import { shapeOf, valueOf } from "../forms/shapes.js";
import { Action, Alert, FileButton, Name, Select } from "../parts/basics.js";
import { Delete } from "../parts/delete.js";
import { ROLES } from "./files.js";
import { fillTray, hasModel, takeFiles } from "./uploads.js";

const clear = () => update({ tray: { files: [] } });

/** Some graphs can be read only once the metadata says more, such as a threshold. */
function MoreMetadata({ api, files }) {
  const [draft, setDraft] = useState({});
  const shape = shapeOf(api, api.components.schemas.Metadata, metadataOffers());
  const fields = shape.fields.map((field) =>
    field.shape.type === "keyed" && field.name !== "groups"
      ? { ...field, shape: field.shape.item }
      : field,
  );
  const retry = () => fillTray(files, { metadata: valueOf({ ...shape, fields }, draft) });
  return html`<details>
    <summary>Say more about the model</summary>
    <div class="form-grid"><${Fields} fields=${fields} value=${draft} onChange=${setDraft} /></div>
    <${Action} class="primary" work=${retry} cause=${draft}>Read it again<//>
  </details>`;
}

export function Tray({ world }) {
  const { files, busy, error, replaced } = state.tray;
  const { model } = world;
  if (replaced && replaced.by === model?.model_id)
    return html`<div class="toolbar notice" role="status">
      <p class="grow">
        Saved as a new model. The earlier ${labelOf(replaced.model)} is still stored.
      </p>
      <${Delete}
        path=${route`models/${replaced.model.model_id}`}
        what="the earlier model"
        onDeleted=${clear}
        >Delete the earlier one<//
      >
      <button class="quiet" onClick=${clear}>Keep both</button>
    </div>`;
  if (!files.length) return null;

  const line = ({ file, role }, index) =>
    html`<li class="toolbar">
      <b><${Name} text=${file.name} /></b>
      <${Select}
        aria-label=${`What ${file.name} is`}
        choices=${ROLES}
        value=${role}
        onChange=${(changed) => fillTray(files.with(index, { file, role: changed }))}
      />
      <button
        class="quiet"
        aria-label=${`Remove ${file.name}`}
        onClick=${() => fillTray(files.toSpliced(index, 1))}
      >
        ✕
      </button>
    </li>`;
  const awaited = error?.code === "missing_external_data" && error.file;
  const status = busy
    ? "Reading the model…"
    : awaited
      ? `The model keeps its weights in ${awaited}, which is missing. Add that file.`
      : !hasModel(files) && "Add the .onnx file that these belong to.";
  return html`<section class="card stack" id="tray" aria-labelledby="tray-heading">
    <h2 id="tray-heading">The files of a new model</h2>
    <ul class="toolbar files">
      ${files.map(line)}
    </ul>
    ${status && html`<p role="status" aria-busy=${Boolean(busy)}>${status}</p>`}
    <${Alert} error=${!awaited && error} />
    <div class="toolbar">
      <${FileButton}
        multiple
        label="Add files to the model"
        onFiles=${(more) => takeFiles(more, world)}
        >Add files<//
      >
      ${
        model &&
        !busy &&
        !hasModel(files) &&
        html`<button onClick=${() => fillTray(files, { base: model })}>
          Use with ${labelOf(model)}
        </button>`
      }
      <button class="quiet" onClick=${clear}>Discard</button>
    </div>
    <div hidden=${!error || Boolean(awaited) || !hasModel(files)}>
      <${MoreMetadata} api=${world.api} files=${files} />
    </div>
  </section>`;
}

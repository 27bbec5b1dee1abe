// The view "Model": its set-up, and how its graph was read, to check against what was built.

import { download, route } from "../core/api.js";
import { html } from "../core/html.js";
import { listed } from "../core/words.js";
import { Action, Table } from "../parts/basics.js";
import { SetUpForm } from "./form.js";

export function ModelView({ world }) {
  const { layers, groups, features, inputs, model_id, sha256 } = world.model;
  const joined = groups.filter((group) => group.features.length > 1);
  const table = (caption, header, rows) =>
    rows.length > 0 &&
    html`<div class="card"><${Table} caption=${caption} header=${header} rows=${rows} /></div>`;
  return html`<div class="stack">
    <${SetUpForm} world=${world} />
    <h2 class="section">How the model was read</h2>
    <div class="halves">
      <div class="stack">
        ${table(
          "Layers",
          ["Name", "Neurons", "Activation", "Reads"],
          layers.map(({ name, width, activation, sources }) => [
            name,
            width,
            sources.length > 0 && activation,
            listed(sources),
          ]),
        )}
        ${table(
          "ONNX inputs",
          ["Name", "Type", "Shape of a row"],
          inputs.map(({ name, dtype, shape }) => [
            name,
            dtype === "object" ? "text" : dtype,
            `[${shape.join(", ")}]`,
          ]),
        )}
      </div>
      <div class="stack">
        ${table(
          "Features that are reported as one",
          ["Name", "Features"],
          joined.map((group) => [
            group.name,
            listed(group.features.map((index) => features[index].replace(`${group.name}=`, ""))),
          ]),
        )}
        <div class="card stack">
          <p>Model id <code>${model_id}</code></p>
          <p>SHA-256 <code>${sha256}</code></p>
          ${
            world.mayManage &&
            html`<div class="toolbar">
              <${Action} work=${() => download({ path: route`models/${model_id}/file` })}
                >Download the ONNX file<//
              >
            </div>`
          }
        </div>
      </div>
    </div>
  </div>`;
}

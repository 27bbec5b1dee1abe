// Setting a model up: its columns, its decisions, its reference rows and the rest of its metadata.

import { useAnswer, useWork } from "../core/answers.js";
import { html, useState } from "../core/html.js";
import { state } from "../core/state.js";
import { count } from "../core/words.js";
import { Fields } from "../forms/controls.js";
import { metadataOffers, storedChoices } from "../forms/offers.js";
import { shapeOf, valueOf } from "../forms/shapes.js";
import { Alert, FileButton, Select } from "../parts/basics.js";
import { previewOf } from "../row/rows.js";
import { Columns, suggestedNames } from "./columns.js";
import { Decisions, decisionsOf, draftsOf } from "./decisions.js";
import { chooseStored, inherited, storeModel } from "./uploads.js";

const WITH_OWN_CONTROLS = ["features", "classes", "threshold", "favourable"];

function featuresOf(model, names) {
  if (names.length > model.columns.length)
    throw new Error(
      `The model takes ${count(model.columns.length, "column")}. Leave ${names.length - model.columns.length} more out.`,
    );
  if (names.includes(""))
    throw new Error(
      `Input ${names.indexOf("") + 1} has no name. Tick a column for it, or type one.`,
    );
  return names.some((name, index) => name !== model.columns[index].name)
    ? names
    : model.metadata.features;
}

function Files({ world: { model, datasets }, draft, set }) {
  const present = model.reference_rows
    ? `The ${count(model.reference_rows, "row")} that it has`
    : "None: use the chosen data set";
  const picker = (role, label) =>
    html`<div class="toolbar">
      <${FileButton} label=${label} onFiles=${([file]) => set({ [role]: file })}>${label}<//>
      ${
        draft[role] instanceof File &&
        html`<b>${draft[role].name}</b
          ><button
            type="button"
            class="quiet"
            aria-label=${`Remove ${draft[role].name}`}
            onClick=${() => set({ [role]: undefined })}
          >
            ✕
          </button>`
      }
    </div>`;
  return html`<section class="card stack">
    <h2>Reference rows</h2>
    <p class="muted">
      Reasons say how a row differs from these. They are kept with the model, and never expire.
    </p>
    ${
      !(draft.reference instanceof File) &&
      html`<${Select}
        aria-label="Reference rows"
        choices=${[[undefined, present], ...storedChoices(datasets)]}
        value=${draft.reference}
        onChange=${(reference) => set({ reference })}
      />`
    }
    ${picker("reference", "Choose a file of rows")}
    <h2>Preprocessing</h2>
    <p class="muted">
      If columns were scaled or encoded before they reached the model, add that step as an ONNX
      file, or describe it under “Encoding”. Everything then speaks of the raw columns.
    </p>
    ${picker("preprocessor", "Choose a preprocessor")}
  </section>`;
}

/** The draft holds only what has been changed; the rest follows from the model and the data set. */
export function SetUpForm({ world, lead }) {
  const { api, model, dataset } = world;
  const [draft, setDraft] = useState({});
  const set = (changed) => setDraft({ ...draft, ...changed });
  const { run, busy, error } = useWork(draft);
  const preview = useAnswer(dataset && previewOf(model, dataset));

  const suggests = preview.error?.status === 422 && model.columns.some(({ named }) => !named);
  const found = suggests
    ? suggestedNames(model, dataset)
    : (preview.value?.columns ?? model.columns.map(({ name }) => name));
  const [names, decisions, more] = [
    draft.names ?? found,
    draft.decisions ?? draftsOf(model),
    draft.more ?? inherited(model),
  ];
  const shape = shapeOf(
    api,
    api.components.schemas.Metadata,
    metadataOffers(names.filter(Boolean)),
  );
  const fields = shape.fields.filter(({ name }) => !WITH_OWN_CONTROLS.includes(name));

  async function save() {
    const rest = valueOf({ ...shape, fields }, more);
    // Another preprocessing has other raw columns, which it names itself.
    const recoded =
      draft.preprocessor ||
      JSON.stringify(rest?.encoding) !==
        JSON.stringify(valueOf({ ...shape, fields }, inherited(model))?.encoding);
    const metadata = {
      ...rest,
      ...decisionsOf(model, decisions),
      features: recoded ? undefined : featuresOf(model, names),
    };
    const files = ["reference", "preprocessor"]
      .filter((role) => draft[role] instanceof File)
      .map((role) => ({ role, file: draft[role] }));
    const reference = typeof draft.reference === "string" ? draft.reference : undefined;
    const stored = await storeModel(files, metadata, { base: model, reference });
    if (state.address.model === world.asked) chooseStored(stored, model);
  }

  const submit = (event) => {
    event.preventDefault();
    run(save);
  };
  const sources = preview.value && { names: preview.value.columns, columns: preview.value.sources };
  return html`<form class="stack" id="set-up" aria-label="Set the model up" onSubmit=${submit}>
    ${lead ? html`<p class="notice">${lead}</p>` : !draft.names && !suggests && html`<${Alert} error=${preview.error} retry=${preview.retry} />`}
    <fieldset class="halves" disabled=${!world.mayManage || preview.waiting}>
      <${Columns}
        model=${model}
        dataset=${dataset}
        sources=${sources}
        names=${names}
        onChange=${(changed) => set({ names: changed })}
      />
      <div class="stack">
        <${Decisions}
          model=${model}
          drafts=${decisions}
          onChange=${(changed) => set({ decisions: changed })}
        />
        <${Files} world=${world} draft=${draft} set=${set} />
        <details class="card">
          <summary>Name, encoding, groups, reason codes and more</summary>
          <div class="stack">
            <${Fields}
              fields=${fields}
              value=${more}
              onChange=${(changed) => set({ more: changed })}
            />
          </div>
        </details>
      </div>
    </fieldset>
    ${
      world.mayManage &&
      html`<div class="card toolbar submit">
        <button class="primary" aria-busy=${busy} disabled=${preview.waiting}>Save</button>
        <${Alert} error=${error} />
        ${!error && html`<small>This stores a new model.${model.name && ` Programs that call “${model.name}” keep the present one, unless you give this one that name.`}</small>`}
      </div>`
    }
  </form>`;
}

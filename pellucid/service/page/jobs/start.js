// The form that starts a job.

import { useWork } from "../core/answers.js";
import { change } from "../core/api.js";
import { html, useRef, useState } from "../core/html.js";
import { go, state } from "../core/state.js";
import { labelOf } from "../core/words.js";
import { Fields } from "../forms/controls.js";
import { headNamed, jobOffers } from "../forms/offers.js";
import { shapeOf, titleOf, valueOf } from "../forms/shapes.js";
import { Alert, Prose } from "../parts/basics.js";

const GIVEN_BY_THE_PAGE = ["model", "dataset", "instances"];
/** Shown at once, as is whatever is required. The other options are folded away. */
const COMMON = [
  "protected",
  "cuts",
  "favourable",
  "label",
  "head",
  "method",
  "target",
  "keep",
  "agreement",
  "min_ratio",
  "by",
  "threshold",
];
/** The same request again within this time is a double click, and gets the same job. */
const REPEAT_MS = 3000;

function Options({ kind, world }) {
  const { api, model, dataset } = world;
  const [draft, setDraft] = useState({});
  const { run, busy, error } = useWork(draft);
  const sent = useRef({});

  const rank = ({ name, required }) =>
    required ? -1 : COMMON.includes(name) ? COMMON.indexOf(name) : 99;
  const { favourable } = headNamed(model, draft.head);
  const fields = shapeOf(api, kind.schema, jobOffers(world, draft))
    .fields.filter(({ name }) => !GIVEN_BY_THE_PAGE.includes(name))
    .map((field) => (field.name === "favourable" ? { ...field, initial: favourable } : field))
    .sort((a, b) => rank(a) - rank(b));
  const [first, more] = [fields.filter((f) => rank(f) < 99), fields.filter((f) => rank(f) === 99)];

  async function start() {
    const applying = fields.filter(({ shape }) => shape.choices?.length !== 0);
    const options = valueOf({ type: "record", fields: applying }, draft) ?? {};
    const lacking = fields.find(({ name, required }) => required && options[name] === undefined);
    if (lacking) throw new Error(`Fill in “${titleOf(lacking.name)}” first.`);
    const repeated = sent.current.draft === draft && !(performance.now() > sent.current.until);
    const key = repeated ? sent.current.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
    sent.current = { draft, key };
    const job = await change({
      path: kind.path,
      body: { ...options, model: model.model_id, dataset: dataset.dataset_id },
      headers: { "Idempotency-Key": key },
    });
    sent.current.until = performance.now() + REPEAT_MS;
    go({ job: job.job_id, status: undefined, only: undefined, skip: undefined });
  }

  const submit = (event) => {
    event.preventDefault();
    run(start);
  };
  return html`<form class="stack" aria-label="Options" onSubmit=${submit}>
    <${Fields} fields=${first} value=${draft} onChange=${setDraft} />
    <details>
      <summary>More options</summary>
      <div class="stack"><${Fields} fields=${more} value=${draft} onChange=${setDraft} /></div>
    </details>
    <div class="stack submit">
      <${Alert} error=${error} />
      <button class="primary" aria-busy=${busy}>Start</button>
      <small>${labelOf(model)} on ${labelOf(dataset)}</small>
    </div>
  </form>`;
}

export function Start({ kinds, world }) {
  const { model, dataset } = world;
  const kind = kinds.find(({ name }) => name === state.address.kind) ?? kinds[0];
  const radio = ({ name, title, question }) =>
    html`<label title=${question}>
      <input
        type="radio"
        name="kind"
        checked=${name === kind.name}
        onChange=${() => go({ kind: name })}
      />
      <b>${title}</b><small><${Prose} text=${question} /></small>
    </label>`;
  return html`<div class="card stack" id="start">
    <fieldset class="kinds">
      <legend>Analysis</legend>
      ${kinds.map(radio)}
    </fieldset>
    ${
      model && dataset
        ? html`<${Options}
            key=${[kind.name, model.model_id, dataset.dataset_id].join()}
            kind=${kind}
            world=${world}
          />`
        : html`<p class="muted">Choose a model and a data set first.</p>`
    }
  </div>`;
}

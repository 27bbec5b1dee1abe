// The page as a function of its state: who is asking, what is stored, what is chosen, which view.

import { useAnswer } from "./core/answers.js";
import { apiKey, route, setApiKey } from "./core/api.js";
import { html, mount, useState } from "./core/html.js";
import { go, state, update } from "./core/state.js";
import { Analyses } from "./jobs/view.js";
import { Library } from "./library.js";
import { Alert, Empty, TextBox } from "./parts/basics.js";
import { JobReport, RowReport } from "./report.js";
import { ExplainRow } from "./row/view.js";
import { Tray } from "./setup/tray.js";
import { ModelView } from "./setup/view.js";
import { Sources, Welcome, useDrops } from "./sources.js";

const VIEWS = [
  { title: "Explain a row", View: ExplainRow, needsModel: true },
  { name: "analyses", title: "Analyses and reports", View: Analyses },
  { name: "model", title: "Set up the model", View: ModelView, needsModel: true },
  { name: "library", title: "Library", View: Library },
];
const LIVE = { live: true };

function takeKey(key) {
  setApiKey(key);
  update({ tray: { files: [] }, sending: {} });
}

function KeyForm() {
  const [key, setKey] = useState("");
  const submit = (event) => {
    event.preventDefault();
    takeKey(key.trim());
  };
  return html`<main>
    <form class="card stack gate" onSubmit=${submit}>
      <h2>This service needs an API key</h2>
      <p class="muted">Ask whoever runs it for one. It is kept in this tab until you close it.</p>
      <label class="field"
        ><span>API key</span
        ><${TextBox}
          type="password"
          required
          autofocus
          pattern="[ -~]+"
          value=${key}
          onChange=${setKey}
      /></label>
      <${Alert} error=${apiKey() && !key && "The service does not know that key."} />
      <button class="primary">Continue</button>
    </form>
  </main>`;
}

const Header = ({ me }) =>
  html`<header>
    <h1><img src="ui/icon.svg" alt="" width="26" height="26" /> Pellucid</h1>
    <p class="muted grow">See inside a tabular neural network</p>
    ${
      me?.keyed &&
      html`<span id="caller"><b>${me.name}</b> <span class="muted">in team ${me.team}</span></span>
        <button class="quiet" onClick=${() => takeKey(null)}>Change key</button>`
    }
    <a href="docs">API reference</a>
  </header>`;

function Tabs({ chosen }) {
  const onKeyDown = ({ key, currentTarget }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    const next =
      step && [...currentTarget.children].at((VIEWS.indexOf(chosen) + step) % VIEWS.length);
    next?.focus();
    next?.click();
  };
  const tab = (view) =>
    html`<button
      role="tab"
      aria-controls="view"
      aria-selected=${view === chosen}
      tabindex=${view === chosen ? 0 : -1}
      onClick=${() => go({ view: view.name })}
    >
      ${view.title}
    </button>`;
  return html`<div role="tablist" aria-label="Views" onKeyDown=${onKeyDown}>
    ${VIEWS.map(tab)}
  </div>`;
}

function Workspace({ api, me }) {
  const { address } = state;
  const [models, datasets] = ["models", "datasets"].map((path) =>
    useAnswer({ path: `${path}?limit=1000` }, LIVE),
  );
  const model = useAnswer(address.model && { path: route`models/${address.model}` }, LIVE);
  const dataset = useAnswer(address.data && { path: route`datasets/${address.data}` }, LIVE);
  const world = {
    api,
    mayManage: me.scopes.includes("manage"),
    models: models.value?.models ?? [],
    datasets: datasets.value?.datasets ?? [],
    asked: address.model,
    model: model.value,
    dataset: dataset.value,
  };
  useDrops(world);

  const view = VIEWS.find(({ name }) => name === address.view) ?? VIEWS[0];
  const failed = [model, dataset, models, datasets].find(({ error }) => error);
  const trouble = failed?.error ?? world.model?.refusal;
  const isSettled = !trouble && !model.waiting && !dataset.waiting;
  if (address.report && address.report !== "row")
    return html`<${JobReport} id=${address.report} />`;
  if (address.report && isSettled && world.model) return html`<${RowReport} world=${world} />`;

  // A view of one model and data set keeps nothing of another pair's.
  const key = view.needsModel ? `${world.model?.model_id} ${world.dataset?.dataset_id}` : "";
  const content =
    !view.needsModel || (isSettled && world.model)
      ? html`<${view.View} key=${key} world=${world} />`
      : isSettled
        ? html`<${Welcome} world=${world} />`
        : !trouble && html`<div aria-busy="true"><${Empty} title="Loading…" /></div>`;
  return html`<${Header} me=${me} />
    <main class="stack">
      <${Sources} world=${world} />
      <${Tray} world=${world} />
      <${Tabs} chosen=${view} />
      <${Alert} error=${trouble} retry=${failed?.retry} />
      <section role="tabpanel" id="view" aria-label=${view.title}>${content}</section>
    </main>`;
}

/** All that was fetched with one key goes when the key does. */
function Session() {
  const [api, me] = [useAnswer({ path: "openapi.json" }), useAnswer({ path: "me" }, LIVE)];
  if (me.error?.status === 401) return html`<${Header} /><${KeyForm} />`;
  if (api.value && me.value) return html`<${Workspace} api=${api.value} me=${me.value} />`;
  const { error, retry } = api.error ? api : me;
  return html`<${Header} />
    <main><${Alert} error=${error} retry=${retry} /></main>`;
}

mount(document.body, () => html`<${Session} key=${`key ${apiKey()}`} />`);

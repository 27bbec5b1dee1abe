// The view "Library": all that the team has stored, to choose, rename and delete.

import { useWork } from "./core/answers.js";
import { change, route } from "./core/api.js";
import { html, useEffect, useRef, useState } from "./core/html.js";
import { go, linkTo, state } from "./core/state.js";
import { count, expiryOf, labelOf, moment } from "./core/words.js";
import { Alert, Name, TextBox } from "./parts/basics.js";
import { Delete } from "./parts/delete.js";

function Rename({ path, stored, onDone }) {
  const [title, setTitle] = useState(stored.label);
  const { run, busy, error } = useWork(title);
  const box = useRef();
  useEffect(() => void box.current.select(), []);
  const submit = (event) => {
    event.preventDefault();
    run(() =>
      change({ path, method: "PATCH", body: { title: title.trim() || null } }).then(onDone),
    );
  };
  return html`<form class="toolbar grow" onSubmit=${submit}>
    <${TextBox}
      class="grow"
      ref=${box}
      aria-label="New title"
      value=${title}
      onChange=${setTitle}
    />
    <button class="primary" aria-busy=${busy}>Save</button>
    <button type="button" onClick=${onDone}>Cancel</button>
    <${Alert} error=${error} />
  </form>`;
}

/** `entry` is the part of the address that chooses it. */
function Stored({ stored, id, path, entry, mayManage }) {
  const [renaming, setRenaming] = useState(false);
  const { file_name, name, label, rows, uploaded_by, created_at } = stored;
  const about = [
    file_name !== label && file_name,
    name && name !== label && `called “${name}” in the API`,
    rows !== undefined && count(rows, "row"),
    `uploaded ${moment(created_at)}${uploaded_by ? ` by ${uploaded_by}` : ""}`,
    expiryOf(stored),
  ];
  const unchoose = () => state.address[entry] === id && go({ [entry]: undefined });
  return html`<li>
    <div class="toolbar">
      ${
        renaming
          ? html`<${Rename} path=${path} stored=${stored} onDone=${() => setRenaming(false)} />`
          : html`<a class="grow" href=${linkTo({ [entry]: id, view: undefined })}
                ><b><${Name} text=${labelOf(stored)} /></b
              ></a>
              ${state.address[entry] === id && html`<span class="chip succeeded">chosen</span>`}
              ${
                mayManage &&
                html`<button class="quiet" onClick=${() => setRenaming(true)}>Rename</button>
                  <${Delete} path=${path} what=${labelOf(stored)} onDeleted=${unchoose} />`
              }`
      }
    </div>
    <small>${about.filter(Boolean).join(" · ")} · <code>${id.slice(0, 8)}</code></small>
  </li>`;
}

export function Library({ world: { models, datasets, mayManage } }) {
  const shelf = (title, all, folder, entry) =>
    html`<section class="card stack">
      <h2>${title}</h2>
      <ul class="shelf" aria-label=${title}>
        ${all.map((stored) => {
          const id = stored.model_id ?? stored.dataset_id;
          return html`<${Stored}
            key=${id}
            id=${id}
            stored=${stored}
            path=${folder + route`/${id}`}
            entry=${entry}
            mayManage=${mayManage}
          />`;
        })}
      </ul>
      ${!all.length && html`<p class="muted">None yet.</p>`}
    </section>`;
  return html`<div class="halves">
    ${shelf("Models", models, "models", "model")}${shelf("Data sets", datasets, "datasets", "data")}
  </div>`;
}

// Deleting a stored thing, after asking once more.

import { change } from "../core/api.js";
import { html, useEffect, useRef, useState } from "../core/html.js";
import { Action } from "./basics.js";

export function Delete({ path, what, onDeleted, children = "Delete" }) {
  const [asking, setAsking] = useState(false);
  const safe = useRef();
  useEffect(() => void (asking && safe.current.focus()), [asking]);
  const work = async () => {
    await change({ path, method: "DELETE" });
    onDeleted?.();
  };
  if (!asking)
    return html`<button
      type="button"
      class="quiet"
      title=${`Delete ${what}`}
      onClick=${() => setAsking(true)}
    >
      ${children}
    </button>`;
  return html`<span class="toolbar" role="group" aria-label=${`Delete ${what}?`}>
    <${Action} class="danger" work=${work}>Delete for good<//>
    <button type="button" ref=${safe} onClick=${() => setAsking(false)}>Keep</button>
  </span>`;
}

// The row's values, to step through and to type over.

import { html, useId, useState } from "../core/html.js";
import { go, state } from "../core/state.js";
import { typed } from "../core/words.js";
import { Mark } from "../parts/bars.js";
import { Answered, Name, NumberBox, Select, TextBox } from "../parts/basics.js";
import { editsIn } from "./rows.js";

const FEW_COLUMNS = 12;

function Cell({ cell: { column, name, index, own, edited, shown, problem, mark } }) {
  const id = useId();
  const onChange = (value) => {
    const edits = { ...editsIn(state.address), [index]: value };
    if (value === own || value === String(own ?? "")) delete edits[index];
    go({ edits: Object.keys(edits).length ? JSON.stringify(edits) : undefined });
  };
  const known = column.categories ?? (column.kind === "boolean" && [false, true]);
  const common = { id, value: shown, onChange };
  const fault = problem && html`<small class="note fault">${problem}</small>`;
  let control;
  if (known) {
    const all = new Set([...known, own, shown, ...(column.accepts_missing ? [null] : [])]);
    const choices = [...all].map((value) => [value, typed(value)]);
    control = html`<${Select}
        ...${common}
        title=${typed(shown)}
        choices=${choices}
        aria-invalid=${Boolean(problem)}
      />${fault}`;
  } else if (column.kind === "text")
    control = html`<${TextBox} ...${common} aria-invalid=${Boolean(problem)} />${fault}`;
  else
    control = html`<${NumberBox}
      ...${common}
      problem=${problem}
      placeholder=${column.accepts_missing && "missing"}
    />`;
  return html`<div class=${edited ? "cell edited" : "cell"}>
    <label for=${id}><${Name} text=${name} /></label>${control}
    ${mark && html`<small class="note"><${Mark} mark=${mark} /></small>`}
  </div>`;
}

function Picker({ total }) {
  const text = state.address.row ?? "1";
  const step = (by) =>
    go({ row: String(Math.min(Math.max((Number(text) || 0) + by, 1), total ?? Infinity)) });
  const onKeyDown = (event) => {
    const by = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    step(by);
  };
  return html`<div class="toolbar" id="row-picker">
    <label
      >Row
      <${TextBox}
        id="row-number"
        inputmode="numeric"
        value=${text}
        onChange=${(row) => go({ row })}
        onKeyDown=${onKeyDown}
    /></label>
    <span class="muted grow" id="row-count"
      >${total !== undefined && `of ${total.toLocaleString("en")}`}</span
    >
    <button aria-label="Previous row" onClick=${() => step(-1)}>‹</button>
    <button aria-label="Next row" onClick=${() => step(1)}>›</button>
  </div>`;
}

export function Editor({ row, dataset }) {
  const [wanted, setWanted] = useState("");
  const draw = ({ cells, others, edited }) =>
    html`<div class="stack">
      ${
        others.length > 0 &&
        html`<p class="muted" id="row-about">
          Not model inputs:<br />${others.map(([name, cell]) => `${name}: ${cell || "missing"}`).join(" · ")}
        </p>`
      }
      ${
        cells.length > FEW_COLUMNS &&
        html`<${TextBox}
          type="search"
          placeholder="Find a column"
          aria-label="Find a column"
          value=${wanted}
          onChange=${setWanted}
        />`
      }
      <div id="fields" role="group" aria-label="The row's values">
        ${cells
          .filter(
            ({ name, problem }) => problem || name.toLowerCase().includes(wanted.toLowerCase()),
          )
          .map((cell) => html`<${Cell} key=${cell.index} cell=${cell} />`)}
      </div>
      <button disabled=${!edited} onClick=${() => go({ edits: undefined })}>Undo edits</button>
    </div>`;
  return html`<div class="card stack side">
    ${dataset ? html`<${Picker} total=${row.total} />` : html`<p class="muted">Type a row's values, or choose a data set to pick rows from.</p>`}
    ${!row.error && html`<${Answered} answer=${row}>${draw}<//>`}
  </div>`;
}

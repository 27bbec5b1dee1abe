// Which of the data set's columns feeds which input of the model.

import { html, useId } from "../core/html.js";
import { count, listed } from "../core/words.js";
import { TickList } from "../forms/controls.js";
import { plain } from "../forms/offers.js";
import { Table, TextBox } from "../parts/basics.js";

const RARELY_AN_INPUT =
  /^(|unnamed.*|index|id|.*[ _]id|y|label|target|class|classification|outcome)$/i;

/** For people to confirm: the columns in order, less those that look like a label or an id. */
export function suggestedNames(model, { columns }) {
  const doubtful = columns.filter((name) => RARELY_AN_INPUT.test(name));
  const leftOut = doubtful.slice(0, Math.max(columns.length - model.columns.length, 0));
  const kept = columns.filter((name) => !leftOut.includes(name));
  return model.columns.map((_, index) => kept[index] ?? "");
}

/** `sources` is how the service matched the data set, if it could. */
export function Columns({ model, dataset, sources, names, onChange }) {
  const listId = useId();
  const columns = dataset?.columns ?? [];
  const feeds = names.map((name, index) =>
    columns.includes(name) ? name : name === sources?.names[index] ? sources.columns[index] : null,
  );
  const ticked = columns.filter((name) => feeds.includes(name) || names.includes(name));
  // Inputs that have names keep their places, whatever order the data set has.
  const byOrder = model.columns.every(({ named }) => !named);
  const tick = (chosen) => {
    const kept = byOrder
      ? columns.filter((name) => chosen.includes(name))
      : names.map((name, index) => (feeds[index] && !chosen.includes(feeds[index]) ? "" : name));
    const added = chosen.find((name) => !ticked.includes(name));
    if (added !== undefined && !byOrder) {
      const free = feeds.indexOf(null);
      kept[free < 0 ? kept.length : free] = added;
    }
    const filled = kept.filter((name, index) => name || index < model.columns.length);
    onChange([...filled, ...Array(Math.max(model.columns.length - filled.length, 0)).fill("")]);
  };
  const rows = model.columns.map((column, index) => [
    index + 1,
    html`<${TextBox}
      aria-label=${`Name of input ${index + 1}`}
      list=${listId}
      value=${names[index]}
      onChange=${(name) => onChange(names.with(index, name))}
    />`,
    !dataset
      ? "—"
      : (feeds[index] ?? (column.used ? html`<span class="fault">none</span>` : "not needed")),
    (column.categories ? `One of ${listed(column.categories)}` : column.kind) +
      (column.accepts_missing ? "; may be missing" : ""),
  ]);
  return html`<section class="card stack" aria-labelledby="columns-heading">
    <h2 id="columns-heading">Columns</h2>
    ${
      dataset &&
      html`<p class=${ticked.length === model.columns.length ? "muted" : "fault"} role="status">
          The model takes ${count(model.columns.length, "column")}, and ${ticked.length} of the data
          set's ${columns.length} are ticked.
          ${byOrder ? "Those that you tick feed it in their order." : "One that you tick feeds the first input that has none."}
        </p>
        <${TickList}
          label="Columns that the model takes"
          choices=${plain(columns)}
          ticked=${ticked}
          onChange=${tick}
        />`
    }
    <datalist id=${listId}>${columns.map((name) => html`<option>${name}</option>`)}</datalist>
    <div class="scroll">
      <${Table} header=${["Input", "Name", "Fed by", "Takes"]} rows=${rows} />
    </div>
  </section>`;
}

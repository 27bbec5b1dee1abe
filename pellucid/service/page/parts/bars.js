// Bars as a table, so that names wrap at their full size and a screen reader has the numbers.

import { html, useState } from "../core/html.js";
import { typed } from "../core/words.js";
import { Name } from "./basics.js";

const FEW = 8;
/** A line that sums more columns than this does not list their values. */
const MOST_VALUES = 4;

/** The largest parts, and a button that shows the rest. */
export function useLargest(parts) {
  const [all, setAll] = useState(false);
  const sorted = parts.toSorted((a, b) => Math.abs(b.amount) - Math.abs(a.amount));
  const many = sorted.length > FEW + 1;
  const shown = many && !all ? sorted.slice(0, FEW) : sorted;
  const toggle = html`<button type="button" class="quiet" onClick=${() => setAll(!all)}>
    ${all ? "Show the largest" : `Show all ${sorted.length}`}
  </button>`;
  return { shown, rest: sorted.slice(shown.length), toggle: many && toggle };
}

export const Mark = ({ mark }) =>
  mark &&
  html`<span class="mark">${mark === "unknown" ? "unknown to the model" : "filled in"}</span>`;

/** Each line has a `name`, a bar `from` one number `to` another, and a `text`; a total has no bar. */
export function Bars({ lines, measure, range, axis }) {
  const ends = range ?? lines.flatMap(({ from, to }) => [from, to]);
  const [low, high] = [Math.min(...ends), Math.max(...ends)];
  const place = (value) => (100 * (value - low)) / (high - low || 1);
  const line = ({ name, value, mark, from, to, text, total }) => {
    const style = {
      left: `${place(Math.min(from, to))}%`,
      width: `${Math.abs(place(to) - place(from))}%`,
    };
    return html`<tr class=${total ? "total" : ""}>
      <th scope="row">
        <${Name} text=${name} />
        ${value !== undefined && [value].flat().length <= MOST_VALUES && html` <span class="value"><${Name} text=${typed(value)} /></span>`}
        <${Mark} mark=${mark} />
      </th>
      <td class="track" aria-hidden="true">
        <i class="axis" style=${{ left: `${place(axis)}%` }}></i>
        <i class=${total ? "pin" : to > from ? "bar up" : "bar down"} style=${style}></i>
      </td>
      <td class="amount">${text}</td>
    </tr>`;
  };
  return html`<table class="bars" aria-label=${measure}>
    <tbody>
      ${lines.map(line)}
    </tbody>
  </table>`;
}

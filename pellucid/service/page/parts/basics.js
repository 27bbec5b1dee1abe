// The small pieces that every view is made of.

import { useWork } from "../core/answers.js";
import { html, useId, useRef } from "../core/html.js";
import { readNumber } from "../core/numbers.js";

/** A name, which may wrap where its words join. */
export const Name = ({ text }) =>
  String(text)
    .split(/(?<=[_./=])(?=\D)|(?<=\p{Ll})(?=\p{Lu})/u)
    .flatMap((word, index) => (index ? [html`<wbr />`, word] : [word]));

/** The service's help marks names of options with backticks. An error is no prose: it quotes users. */
export const Prose = ({ text }) =>
  text.split("`").map((piece, index) => (index % 2 ? html`<code>${piece}</code>` : piece));

/** Asking again can help only where the request itself was not refused. */
export function Alert({ error, retry, children }) {
  if (!error) return null;
  const passing = !error.status || error.status === 429 || error.status >= 500;
  return html`<div class="alert" role="alert">
    <p>${error.message ?? error}</p>
    ${retry && passing && html`<button type="button" onClick=${retry}>Try again</button>`}
    ${children}
  </div>`;
}

/**
 * Draws an answer with the function `children`. While it is awaited, the last drawing keeps its
 * place, so that the page does not jump, but is veiled, and out of reach of keys and screen readers.
 */
export function Answered({ answer, children }) {
  const drawing = useRef(null);
  const { value, error, retry } = answer;
  if (error) drawing.current = null;
  else if (value !== undefined) drawing.current = children(value);
  const waiting = !error && value === undefined;
  return html`<div class="answer" aria-busy=${waiting}>
    <${Alert} error=${error} retry=${retry} />
    <div class=${waiting ? "veiled" : ""} inert=${waiting}>${drawing.current}</div>
  </div>`;
}

/** A button whose work may take a while, or fail. */
export function Action({ work, cause, children, ...rest }) {
  const { run, busy, error } = useWork(cause);
  return html`<button type="button" ...${rest} aria-busy=${busy} onClick=${() => run(work)}>
      ${children}
    </button>
    <${Alert} error=${error} />`;
}

/** A choice among values of any type: `choices` are pairs of a value and its text. */
export function Select({ choices, value, onChange, ...rest }) {
  const chosen = choices.findIndex(([each]) => each === value);
  const choose = ({ target }) => onChange(choices[target.selectedIndex][0]);
  return html`<select ...${rest} value=${String(chosen)} onChange=${choose}>
    ${choices.map(([, text], index) => html`<option value=${String(index)}>${text}</option>`)}
  </select>`;
}

export const TextBox = ({ value, onChange, ...rest }) =>
  html`<input
    autocomplete="off"
    ...${rest}
    value=${value ?? ""}
    onInput=${({ target }) => onChange(target.value)}
  />`;

/** Holds what was typed, and says how it is read. A browser's own number box drops commas. */
export function NumberBox({ whole, problem, ...rest }) {
  const id = useId();
  const read = String(rest.value ?? "").trim() ? readNumber(rest.value, { whole }) : {};
  const fault = problem ?? read.problem;
  const note = fault ?? (read.reworded && `Read as ${read.value}`);
  return html`<${TextBox}
      class="number"
      aria-invalid=${Boolean(fault)}
      ...${rest}
      ...${note && { "aria-describedby": id }}
    />
    ${note && html`<small id=${id} class=${fault ? "note fault" : "note"}>${note}</small>`}`;
}

export function FileButton({ onFiles, label, children, ...rest }) {
  const take = ({ target }) => {
    const files = [...target.files];
    target.value = "";
    if (files.length) onFiles(files);
  };
  return html`<label class="button">
    ${children}<input type="file" aria-label=${label} ...${rest} onChange=${take} />
  </label>`;
}

export const Empty = ({ title, children }) =>
  html`<div class="empty">
    <h2>${title}</h2>
    ${children}
  </div>`;

export const Table = ({ caption, header, rows }) =>
  html`<table>
    ${
      caption &&
      html`<caption>
        ${caption}
      </caption>`
    }
    <thead>
      <tr>
        ${header.map((title) => html`<th scope="col">${title}</th>`)}
      </tr>
    </thead>
    <tbody>
      ${rows.map(
        (row) =>
          html`<tr>
            ${row.map((cell) => html`<td>${typeof cell === "string" ? html`<${Name} text=${cell} />` : cell}</td>`)}
          </tr>`,
      )}
    </tbody>
  </table>`;

// How scores become decisions: the classes' names, the threshold and the favourable class.

import { html } from "../core/html.js";
import { readNumber } from "../core/numbers.js";
import { TickList } from "../forms/controls.js";
import { takesThreshold } from "../forms/offers.js";
import { labelFrom } from "../forms/shapes.js";
import { NumberBox, TextBox } from "../parts/basics.js";

/** Metadata keys a setting by head, or else means the first. */
const settingFor = (setting, head, place) =>
  setting?.constructor === Object ? setting[head.name] : place ? undefined : setting;

/** A draft for each head. Names are given to classes 0, 1, 2 by number, in whatever order the scores have them. */
export const draftsOf = ({ heads, metadata }) =>
  heads.map((head, place) => {
    const own = head.classes ?? [];
    const areIndices = own.every((_, index) => own.includes(index));
    const was = settingFor(metadata.classes, head, place) ?? (areIndices ? [...own.keys()] : own);
    const choices = head.task === "multilabel" ? [0, 1] : was;
    const favoured = [...choices.keys()].filter((index) =>
      head.favourable.includes(choices[index]),
    );
    return {
      was,
      classes: was.map(String),
      favoured,
      threshold: settingFor(metadata.threshold, head, place),
    };
  });

/** The metadata that the drafts come to. Classes that nobody has named stay the file's. */
export function decisionsOf({ heads, metadata }, drafts) {
  const labels = drafts.map(({ was, classes }) =>
    classes.map((text, index) =>
      text === String(was[index]) ? was[index] : labelFrom(text.trim()),
    ),
  );
  if (labels.flat().includes("")) throw new Error("Give every class a name.");
  const byHead = (pick) => {
    const given = heads
      .map((head, place) => [head.name, pick(drafts[place], place)])
      .filter(([, value]) => value !== undefined);
    return !given.length ? undefined : heads.length > 1 ? Object.fromEntries(given) : given[0][1];
  };
  const labelsAt = (indices, place) =>
    indices.map((index) => (heads[place].task === "multilabel" ? index : labels[place][index]));
  return {
    classes: byHead(({ was }, place) =>
      labels[place].some((label, index) => label !== was[index])
        ? labels[place]
        : settingFor(metadata.classes, heads[place], place),
    ),
    threshold: byHead(({ threshold }) => {
      if (!String(threshold ?? "").trim()) return undefined;
      const { value, problem } = readNumber(threshold);
      if (problem) throw new Error(`Threshold: ${problem}`);
      return value;
    }),
    favourable: byHead(({ favoured }, place) =>
      favoured.length ? labelsAt(favoured, place) : undefined,
    ),
  };
}

function Head({ head, draft, onChange, named }) {
  const set = (key) => (value) => onChange({ ...draft, [key]: value });
  const choices = (
    head.task === "multilabel" ? ["A label is 0", "A label is 1"] : draft.classes
  ).map((text, index) => [index, text]);
  const noun = head.task === "multilabel" ? "label" : "class";
  return html`<div class="stack" role="group" aria-label=${`Output ${head.name}`}>
    ${named && html`<h3>${head.name}</h3>`}
    <p class="muted">${head.rule}</p>
    ${
      head.classes &&
      html`<fieldset class="field">
          <legend>Names of the ${noun === "label" ? "labels" : "classes"}</legend>
          <div class="names">
            ${draft.classes.map(
              (text, index) =>
                html`<${TextBox}
                  aria-label=${`Name of ${noun} ${draft.was[index]}`}
                  value=${text}
                  onChange=${(name) => set("classes")(draft.classes.with(index, name))}
                />`,
            )}
          </div>
        </fieldset>
        ${
          takesThreshold(head) &&
          html`<label class="field">
            <span>Threshold</span>
            <${NumberBox}
              value=${draft.threshold}
              placeholder=${head.threshold ?? "the file's"}
              onChange=${set("threshold")}
            />
            <small
              >${noun === "label" ? "A label is 1" : `“${draft.classes[1]}” is predicted`} above
              this.</small
            >
          </label>`
        }
        <fieldset class="field">
          <legend>Favourable</legend>
          <${TickList}
            label="Favourable"
            choices=${choices}
            ticked=${draft.favoured}
            onChange=${set("favoured")}
          />
          <small>What people want to be given. A fairness audit needs it.</small>
        </fieldset>`
    }
  </div>`;
}

export const Decisions = ({ model, drafts, onChange }) =>
  html`<section class="card stack" aria-labelledby="decisions-heading">
    <h2 id="decisions-heading">Decisions</h2>
    ${model.heads.map(
      (head, place) =>
        html`<${Head}
          head=${head}
          named=${model.heads.length > 1}
          draft=${drafts[place]}
          onChange=${(draft) => onChange(drafts.with(place, draft))}
        />`,
    )}
    ${Object.entries(model.left_out).map(([name, why]) => html`<p class="muted">The output “${name}” is left out. ${why}</p>`)}
  </section>`;

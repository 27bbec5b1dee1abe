// A control for each shape. Each takes a `shape`, a `label`, a draft as `value`, and `onChange`.

import { html, useId, useState } from "../core/html.js";
import { Name, NumberBox, Prose, Select, TextBox } from "../parts/basics.js";
import { pairsOf, titleOf } from "./shapes.js";

const FEW_TICKS = 24;

const Add = ({ label, onClick, children }) =>
  html`<button type="button" class="quiet" aria-label=${label} onClick=${onClick}>
    + ${children}
  </button>`;

/** Some lines, each with a button that removes it. */
const Lines = ({ label, items, onChange, line }) =>
  items.map(
    (item, index) =>
      html`<div class="line">
        <div>
          ${line(item, (changed) => onChange(items.with(index, changed)), `${label} ${index + 1}`)}
        </div>
        <button
          type="button"
          class="quiet"
          aria-label=${`Remove ${label} ${index + 1}`}
          onClick=${() => onChange(items.toSpliced(index, 1))}
        >
          ✕
        </button>
      </div>`,
  );

export function TickList({ choices, label, ticked, onChange }) {
  const [wanted, setWanted] = useState("");
  const toggle = (value) =>
    onChange(ticked.includes(value) ? ticked.filter((each) => each !== value) : [...ticked, value]);
  const shown = choices.filter(([, text]) => text.toLowerCase().includes(wanted.toLowerCase()));
  return html`${
      choices.length > FEW_TICKS &&
      html`<${TextBox}
        type="search"
        placeholder="Find"
        aria-label=${`Find in ${label}`}
        value=${wanted}
        onChange=${setWanted}
      />`
    }
    <div class="ticks" role="group" aria-label=${label}>
      ${shown.map(
        ([value, text]) =>
          html`<label>
            <input
              type="checkbox"
              checked=${ticked.includes(value)}
              onChange=${() => toggle(value)}
            />
            <span><${Name} text=${text} /></span>
          </label>`,
      )}
    </div>`;
}

function Ticks({ shape: { choices, combines }, label, value, onChange }) {
  const all = [value ?? []].flat();
  const [single, joint] = [all.filter((each) => !Array.isArray(each)), all.filter(Array.isArray)];
  const setJoint = (changed) => onChange([...single, ...changed]);
  const line = (ticked, change, title) =>
    html`<small>${title}</small>
      <${TickList} choices=${choices} label=${title} ticked=${ticked} onChange=${change} />`;
  return html`<${TickList}
      choices=${choices}
      label=${label}
      ticked=${single}
      onChange=${(changed) => onChange([...changed, ...joint])}
    />
    <${Lines} label="Intersection" items=${joint} onChange=${setJoint} line=${line} />
    ${combines && html`<${Add} onClick=${() => setJoint([...joint, []])}>Add an intersection<//>`}`;
}

function List({ shape, label, value, onChange }) {
  const least = shape.item.type === "record" ? [] : [undefined];
  const items = [value ?? []].flat().length ? [value].flat() : least;
  const line = (item, change, title) =>
    html`<${Control} shape=${shape.item} label=${title} value=${item} onChange=${change} />`;
  return html`<${Lines} label=${label} items=${items} onChange=${onChange} line=${line} />
    <${Add} label=${`Add to ${label}`} onClick=${() => onChange([...items, undefined])}>Add<//>`;
}

function Keyed({ shape: { keys, item }, label, value, onChange }) {
  const pairs = pairsOf(value);
  if (keys)
    return keys.map(
      (key) =>
        html`<div class="entry">
          <small><${Name} text=${key} /></small>
          <${Control}
            shape=${item}
            label=${`${label} of ${key}`}
            value=${new Map(pairs).get(key)}
            onChange=${(changed) => onChange([...new Map(pairs).set(key, changed)])}
          />
        </div>`,
    );
  const line = ([key, own], change, title) =>
    html`<${TextBox}
        placeholder="Name"
        aria-label=${`Name of ${title}`}
        value=${key}
        onChange=${(changed) => change([changed, own])}
      />
      <${Control}
        shape=${item}
        label=${title}
        value=${own}
        onChange=${(changed) => change([key, changed])}
      />`;
  return html`<${Lines} label=${label} items=${pairs} onChange=${onChange} line=${line} />
    <${Add} label=${`Add to ${label}`} onClick=${() => onChange([...pairs, [""]])}>Add<//>`;
}

const CONTROLS = {
  ticks: Ticks,
  list: List,
  keyed: Keyed,
  record: ({ shape, value, onChange }) =>
    html`<div class="record">
      <${Fields} fields=${shape.fields} value=${value} onChange=${onChange} />
    </div>`,
  choice: ({ shape, label, initial, value, ...rest }) =>
    html`<${Select}
      aria-label=${label}
      ...${rest}
      value=${value ?? undefined}
      choices=${initial === undefined ? [[undefined, "—"], ...shape.choices] : shape.choices}
    />`,
  boolean: ({ shape, label, initial, value, onChange, ...rest }) =>
    html`<input
      type="checkbox"
      aria-label=${label}
      ...${rest}
      checked=${Boolean(value)}
      onChange=${({ target }) => onChange(target.checked)}
    />`,
  number: ({ shape, label, initial, ...rest }) =>
    html`<${NumberBox}
      aria-label=${label}
      whole=${shape.whole}
      placeholder=${initial}
      ...${rest}
    />`,
  text: ({ shape, label, initial, ...rest }) => html`<${TextBox} aria-label=${label} ...${rest} />`,
};
CONTROLS.label = CONTROLS.text;

const Control = (props) => html`<${CONTROLS[props.shape.type]} ...${props} />`;

function Field({ field: { name, shape, help, initial, required, nullable }, value, onChange }) {
  const [id, label] = [useId(), titleOf(name)];
  const own = { shape, label, initial, onChange, value: value === undefined ? initial : value };
  const helping = help && html`<small id=${`${id}-help`}><${Prose} text=${help} /></small>`;
  const title = html`${label}${required && html` <span class="muted">(needed)</span>`}`;
  if (["ticks", "list", "keyed", "record"].includes(shape.type))
    return html`<fieldset class="field">
      <legend>${title}</legend>
      <${Control} ...${own} />${helping}
    </fieldset>`;
  const unlimited = html`<label class="inline">
    <input
      type="checkbox"
      checked=${value === null}
      onChange=${({ target }) => onChange(target.checked ? null : undefined)}
    />
    None
  </label>`;
  return html`<div class="field">
    <label for=${id}>${title}</label>
    <${Control}
      ...${own}
      id=${id}
      disabled=${value === null}
      aria-describedby=${help && `${id}-help`}
    />
    ${nullable && initial !== undefined && unlimited} ${helping}
  </div>`;
}

/** A field with nothing to choose from does not apply, and is left out. */
export const Fields = ({ fields, value, onChange }) =>
  fields
    .filter(({ shape }) => (shape.choices ?? shape.keys)?.length !== 0)
    .map(
      (field) =>
        html`<${Field}
          key=${field.name}
          field=${field}
          value=${value?.[field.name] ?? (field.initial === undefined ? undefined : value?.[field.name])}
          onChange=${(changed) => onChange({ ...value, [field.name]: changed })}
        />`,
    );

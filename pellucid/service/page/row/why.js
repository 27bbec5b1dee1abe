// Why this prediction: Shapley values as a waterfall from the usual score to this row's.

import { useAnswer } from "../core/answers.js";
import { entryOf } from "../core/api.js";
import { html } from "../core/html.js";
import { alike, number } from "../core/numbers.js";
import { go, linkTo, state } from "../core/state.js";
import { count, labelOf, typed } from "../core/words.js";
import { Bars, useLargest } from "../parts/bars.js";
import { Answered, Name, Select } from "../parts/basics.js";
import { Downloads } from "../parts/figure.js";
import { subjectOf } from "./question.js";

const MOST_REASONS = 4;
const SCALES = [
  [undefined, "the model's own"],
  ["log_odds", "log-odds"],
];

const formatOf = ({ contributions, score, base }) => alike([score - base, ...contributions]);

export function Waterfall({
  reply: {
    columns,
    explanations: [one],
  },
  children,
}) {
  const { shown, rest, toggle } = useLargest(
    columns.map((name, index) => ({
      name,
      value: one.values[index],
      mark: entryOf(one.marks, name),
      amount: one.contributions[index],
    })),
  );
  const others = {
    name: `${rest.length} other columns`,
    amount: rest.reduce((sum, { amount }) => sum + amount, 0),
  };
  const format = formatOf(one);
  const total = (name, at) => ({ name, from: at, to: at, text: format(at), total: true });
  const error = Math.max(...one.errors);
  let level = one.base;
  const steps = [...shown, ...(rest.length ? [others] : [])].map(({ amount, ...part }) => ({
    ...part,
    from: level,
    to: (level += amount),
    text: format(amount, true),
  }));
  const lines = [
    total("Reference rows, on average", one.base),
    ...steps,
    total("This row", one.score),
  ];
  return html`<${Bars}
      lines=${lines}
      axis=${one.base}
      measure=${`Contributions to ${one.score_name}`}
    />
    <div class="toolbar foot">
      ${toggle}<small class="grow"
        >${error ? `Standard errors up to ${number(error, 1)}` : "Exact values"}</small
      >${children}
    </div>`;
}

function Reasons({ one }) {
  const format = formatOf(one);
  const line = ({ name, value, contribution, code, text }) =>
    html`<li>
      ${code && html`<span class="chip">${code}</span> `}${text && `${text}: `}
      <${Name} text=${name} /> <span class="value">${typed(value)}</span>
      <span class="muted">${format(contribution, true)}</span>
    </li>`;
  return html`<p>
      ${one.reasons.length ? "What raised" : "No column clearly raised"}
      ${one.score_name}${one.reasons.length ? " most:" : "."}
    </p>
    <ol id="reasons">
      ${one.reasons.slice(0, MOST_REASONS).map(line)}
    </ol>`;
}

/** `body` is undefined while the row is awaited. */
export function Why({ world: { model, dataset }, body }) {
  const answer = useAnswer(body && { path: "explain/shapley", body });
  const draw = (reply) => {
    const [one] = reply.explanations;
    const source = body.reference ? `in ${labelOf(dataset)}` : "that came with the model";
    return html`<${Reasons} one=${one} />
      <p class="muted">
        From the ${count(reply.reference_rows, "reference row")} ${source} to this row: blue raises
        it, and orange lowers it.
      </p>
      <${Waterfall} reply=${reply}>
        <${Downloads}
          request=${{ path: "explain/shapley/figures/waterfall", body }}
          title="Why this prediction"
        />
      <//>`;
  };
  const possible = model.reference_rows || dataset;
  return html`<section class="card" id="why" aria-labelledby="why-heading">
    <div class="toolbar">
      <h2 id="why-heading" class="grow">Why this prediction</h2>
      ${
        possible &&
        subjectOf(model).head.classes &&
        html`<label class="small"
          >Scale
          <${Select}
            choices=${SCALES}
            value=${state.address.scale}
            onChange=${(scale) => go({ scale })}
        /></label>`
      }
    </div>
    ${
      possible
        ? html`<${Answered} answer=${answer}>${draw}<//>`
        : html`<p class="muted">
            Reasons compare a row with typical ones. Choose a data set, or
            <a href=${linkTo({ view: "model" })}>give the model reference rows</a>.
          </p>`
    }
  </section>`;
}

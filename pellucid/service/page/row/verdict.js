// The prediction, the scores behind it, and the rule that joins them.

import { html } from "../core/html.js";
import { number } from "../core/numbers.js";
import { go, linkTo, state } from "../core/state.js";
import { listed } from "../core/words.js";
import { axesOf, plain, takesThreshold, targetsOf } from "../forms/offers.js";
import { Answered, NumberBox, Select } from "../parts/basics.js";
import { rowTitle, subjectOf } from "./question.js";

const MOST_SCORES = 5;
/** A network computes in about seven digits. */
const DIGITS = 7;
const SCALES = {
  probability: "Probability",
  "log-probability": "Log-probability",
  score: "Raw score (logit), not a probability",
};

function spelled(model, head, prediction) {
  if (head.task === "multilabel")
    return listed(head.classes.filter((_, index) => prediction[index])) || "no label";
  if (head.classes) return String(prediction);
  const named = (value, index) =>
    `${model.output_names[head.neurons[index]]} ${number(value, DIGITS)}`;
  return Array.isArray(prediction) ? listed(prediction.map(named)) : number(prediction, DIGITS);
}

/** A probability that is nearly certain is not rounded to certainty. */
function scoreText(score, { scale }) {
  if (scale !== "probability") return number(score);
  return score < 0.0001 ? "< 0.0001" : score > 0.9999 ? "> 0.9999" : number(score);
}

/** Of this head alone. A lone neuron stands for the last class. */
function Scores({ head, scores }) {
  const names =
    head.neurons.length > 1
      ? head.classes
      : head.classes.length > 2
        ? ["Score"]
        : head.classes.slice(-1);
  const all = head.neurons.map((neuron, index) => ({ index, score: scores[neuron] }));
  const highest = all.toSorted((a, b) => b.score - a.score).slice(0, MOST_SCORES);
  return html`<ul class="chips" id="scores">
    <li class="muted">${SCALES[head.scale]}</li>
    ${all.filter((each) => highest.includes(each)).map(({ index, score }) => html`<li class="chip">${String(names[index])} <b>${scoreText(score, head)}</b></li>`)}
    ${all.length > MOST_SCORES && html`<li class="muted">the highest of ${all.length}</li>`}
  </ul>`;
}

export function Verdict({ model, row, answer }) {
  const { head } = subjectOf(model);
  const draw = ({ rule, left_out, explanations: [{ prediction, scores }] }) =>
    html`<div class="toolbar headline">
        <p role="status">
          <span class="muted">${rowTitle(row)}: prediction</span>
          <strong id="prediction">${spelled(model, head, prediction)}</strong>
        </p>
        ${head.classes && html`<${Scores} head=${head} scores=${scores} />`}
      </div>
      <p class="muted" id="rule">
        ${rule}${Object.entries(left_out).map(([name, why]) => ` The output “${name}” is left out. ${why}`)}
      </p>`;
  return html`<${Answered} answer=${answer}>${draw}<//>`;
}

/** The choices that hold for every row. */
export function Choices({ model, hasAnswer }) {
  const { head, target } = subjectOf(model);
  const targets = targetsOf(model, head);
  const usual = {
    classification: "the predicted class",
    multilabel: "the highest label",
    regression: "the first number",
  };
  const heads = plain(model.heads.map(({ name }) => name));
  return html`<div class="toolbar choices">
    ${
      heads.length > 1 &&
      html`<label
        >Output
        <${Select}
          id="head"
          choices=${heads}
          value=${head.name}
          onChange=${(name) => go({ head: name })}
      /></label>`
    }
    ${
      targets.length > 1 &&
      html`<label
        >Explain
        <${Select}
          id="target"
          choices=${[[undefined, usual[head.task]], ...targets]}
          value=${target}
          onChange=${(value) => go({ target: value?.toString() })}
      /></label>`
    }
    ${
      takesThreshold(head) &&
      html`<label
        >Threshold
        <${NumberBox}
          id="threshold"
          placeholder=${head.threshold ?? "the file's"}
          value=${state.address.threshold}
          onChange=${(text) => go({ threshold: text || undefined })}
      /></label>`
    }
    ${model.grid && html`<label>Sum by <${Select} choices=${[[undefined, "nothing"], ...axesOf(model)]} value=${state.address.by} onChange=${(by) => go({ by })} /></label>`}
    <span class="grow"></span>
    <a class="button" aria-disabled=${!hasAnswer} href=${hasAnswer && linkTo({ report: "row" })}
      >Open report</a
    >
  </div>`;
}

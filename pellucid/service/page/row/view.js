// The view "Explain a row".

import { useAnswer } from "../core/answers.js";
import { html } from "../core/html.js";
import { linkTo } from "../core/state.js";
import { Alert } from "../parts/basics.js";
import { SetUpForm } from "../setup/form.js";
import { Editor } from "./editor.js";
import { Inside, MadeOf, everyFeature } from "./neurons.js";
import { questionOf } from "./question.js";
import { useRow } from "./rows.js";
import { Choices, Verdict } from "./verdict.js";
import { Why } from "./why.js";

export function ExplainRow({ world }) {
  const { model, dataset } = world;
  const row = useRow(model, dataset);
  const question = row.value ? questionOf(world, row.value) : {};
  const answer = useAnswer(everyFeature(model, question.fcp));

  const misfit = row.error?.status === 422;
  if (misfit && world.mayManage && model.columns.some(({ named }) => !named))
    return html`<${SetUpForm}
      world=${world}
      lead="The model does not name its inputs, and the data set does not fit them by position. Say which columns it takes."
    />`;
  const trouble = row.error ?? question.problem ?? answer.error;
  return html`<div class="columns">
    <${Editor} row=${row} dataset=${dataset} />
    <div class="stack" id="explanation">
      <div class="card stack verdict">
        <${Alert} error=${trouble} retry=${row.retry ?? (answer.error && answer.retry)}>
          ${misfit && html`<a class="button" href=${linkTo({ view: "model" })}>Match the columns</a>`}
        <//>
        ${!trouble && html`<${Verdict} model=${model} row=${row.value} answer=${answer} />`}
        <${Choices} model=${model} hasAnswer=${Boolean(answer.value)} />
      </div>
      ${
        !trouble &&
        html`<div class="halves">
          <${Why} world=${world} body=${question.shapley} />
          <${MadeOf} model=${model} body=${question.fcp} answer=${answer} />
        </div>`
      }
    </div>
    ${!trouble && html`<${Inside} model=${model} question=${question} />`}
  </div>`;
}

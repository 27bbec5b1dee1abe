// The view "Analyses": a form, and the team's jobs.

import { useAnswer } from "../core/answers.js";
import { html, useEffect, useRef } from "../core/html.js";
import { go, state, storeChanged } from "../core/state.js";
import { plain } from "../forms/offers.js";
import { Answered, Empty, Select } from "../parts/basics.js";
import { JobCard, isUnfinished } from "./card.js";
import { kindsOf } from "./kinds.js";
import { Start } from "./start.js";

const PAGE_JOBS = 20;
const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];

export function Analyses({ world }) {
  const kinds = kindsOf(world.api);
  const allowed = kinds.filter(({ path }) => world.mayManage || !path.startsWith("repair/"));
  const { status, only, skip = "0", job: opened } = state.address;
  const query = new URLSearchParams({
    limit: PAGE_JOBS,
    offset: skip,
    ...(status && { status }),
    ...(only && { kind: only }),
  });
  const answer = useAnswer(
    { path: `jobs?${query}` },
    { live: true, poll: ({ jobs }) => jobs.some(isUnfinished) },
  );

  const made = answer.value?.jobs.find((job) => job.new_model_id)?.new_model_id;
  useEffect(() => void (made && storeChanged()), [made]);
  const list = useRef();
  const isFirst = opened && answer.value?.jobs[0]?.job_id === opened;
  useEffect(
    () => void (isFirst && list.current.scrollIntoView({ block: "nearest" })),
    [isFirst && opened],
  );

  const filter = (name, label, choices) =>
    html`<${Select}
      aria-label=${label}
      choices=${choices}
      value=${state.address[name]}
      onChange=${(value) => go({ [name]: value, skip: undefined })}
    />`;
  const draw = ({ jobs, next_offset }) =>
    html`<ul class="stack" aria-label="Jobs">
        ${jobs.map((job) => html`<${JobCard} key=${job.job_id} job=${job} world=${world} kind=${kinds.find(({ name }) => name === job.kind)} />`)}
      </ul>
      ${
        !jobs.length &&
        html`<${Empty} title=${status || only ? "No such analyses" : "No analyses yet"}>
          <p>
            Each one runs as a job over a whole data set, and leaves a report that you can file.
          </p>
        <//>`
      }
      <div class="toolbar picker">
        ${skip > 0 && html`<button onClick=${() => go({ skip: String(Math.max(skip - PAGE_JOBS, 0)) })}>Newer</button>`}
        ${next_offset !== null && html`<button onClick=${() => go({ skip: String(next_offset) })}>Older</button>`}
      </div>`;
  return html`<div class="columns wide">
    <${Start} kinds=${allowed} world=${world} />
    <div class="stack">
      <div class="toolbar" ref=${list}>
        ${filter("only", "Show the kind", [[undefined, "Every kind"], ...kinds.map(({ name, title }) => [name, title])])}
        ${filter("status", "Show the status", [[undefined, "Every status"], ...plain(STATUSES)])}
      </div>
      <${Answered} answer=${answer}>${draw}<//>
    </div>
  </div>`;
}

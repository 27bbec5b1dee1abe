// One job: what was asked, how far it has come, and what it found.

import { useAnswer } from "../core/answers.js";
import { change, download, route } from "../core/api.js";
import { html } from "../core/html.js";
import { go, linkTo, state } from "../core/state.js";
import { count, expiryOf, labelOf, moment } from "../core/words.js";
import { titleOf } from "../forms/shapes.js";
import { Action, Alert, Answered, Select } from "../parts/basics.js";
import { Delete } from "../parts/delete.js";
import { Figure } from "../parts/figure.js";

export const isUnfinished = ({ status }) => status === "queued" || status === "running";

function worded(value, joint = ", ") {
  if (Array.isArray(value)) return value.map((each) => worded(each, " & ")).join(joint);
  if (value === null || typeof value !== "object") return String(value ?? "none");
  return Object.entries(value)
    .map(([key, each]) => `${key}: ${worded(each)}`)
    .join("; ");
}

/** The options that are not the defaults, and the other stored things that the job used. */
function chosenOptions(job, kind, { models, datasets }) {
  const isDefault = (name, value) =>
    JSON.stringify(value) === JSON.stringify(kind?.schema.properties[name]?.default ?? null);
  const label = (id) => {
    const stored = [...models, ...datasets].find(
      (each) => (each.model_id ?? each.dataset_id) === id,
    );
    return stored ? labelOf(stored) : id.slice(0, 8);
  };
  const others = Object.values(job.against ?? {}).filter(
    (id) => id && ![job.model_id, job.dataset_id].includes(id),
  );
  return [
    ...(others.length ? [["against", others.map(label)]] : []),
    ...(job.reference_id ? [["reference", label(job.reference_id)]] : []),
    ...Object.entries(job.options).filter(([name, value]) => !isDefault(name, value)),
  ];
}

function Findings({ path }) {
  const draw = ({ findings, topics, cautions, figures }) => {
    const figure = figures.find(({ name }) => name === state.address.figure) ?? figures[0];
    const list = (lines) => lines.map((line) => html`<li>${line}</li>`);
    const topical = new Set(Object.values(topics).flat());
    return html`<ul class="findings">
        ${list(findings.filter((line) => !topical.has(line)))}
      </ul>
      ${Object.entries(topics).map(
        ([title, lines]) =>
          html`<h3>${title}</h3>
            <ul class="findings">
              ${list(lines)}
            </ul>`,
      )}
      ${
        cautions.length > 0 &&
        html`<details>
          <summary>Bear in mind</summary>
          <ul class="findings muted">
            ${list(cautions)}
          </ul>
        </details>`
      }
      ${
        figure &&
        html`<label class="toolbar picker"
            >Figure
            <${Select}
              choices=${figures.map(({ name, title }) => [name, title])}
              value=${figure.name}
              onChange=${(name) => go({ figure: name })}
            />
          </label>
          <${Figure} request=${{ path: `${path}/figures/${figure.name}` }} title=${figure.title} />`
      }`;
  };
  return html`<${Answered} answer=${useAnswer({ path: `${path}/figures` })}>${draw}<//>`;
}

export function JobCard({ job, kind, world }) {
  const path = route`jobs/${job.job_id}`;
  const [done, open] = [job.status === "succeeded", state.address.job === job.job_id];
  const title = kind?.title ?? job.kind;
  const about = [
    job.model_label,
    job.dataset_name,
    count(job.rows, "row"),
    moment(job.created_at),
    job.submitted_by && `by ${job.submitted_by}`,
    job.expires_at && expiryOf(job),
  ];
  const options = chosenOptions(job, kind, world);
  const save = (ending, text) =>
    html`<${Action} work=${() => download({ path: `${path}/${ending}` })}>${text}<//>`;
  return html`<li class="card stack job">
    <div class="toolbar">
      <h2>${title}</h2>
      <span role="status" class=${`chip ${job.status}`}>${job.status}</span>
      ${isUnfinished(job) && html`<progress aria-label="Progress" value=${job.progress}></progress>`}
      <span class="grow"></span>
      ${
        isUnfinished(job)
          ? html`<${Action} work=${() => change({ path: `${path}/cancel`, method: "POST" })}
              >Cancel<//
            >`
          : world.mayManage && html`<${Delete} path=${path} what=${`this ${title} job`} />`
      }
    </div>
    <p class="muted">${about.filter(Boolean).join(" · ")}</p>
    <ul class="chips" aria-label="Options">
      ${options.map(([name, value]) => html`<li class="chip">${titleOf(name)} <b>${worded(value)}</b></li>`)}
      ${!options.length && html`<li class="chip">Default options</li>`}
    </ul>
    <${Alert} error=${job.error} />
    ${
      done &&
      html`<div class="toolbar">
        <a class="button primary" href=${linkTo({ report: job.job_id })}>Open report</a>
        ${save("report", "Download report")}
        ${job.has_rows && [save("rows?format=csv", "Rows as CSV"), save("rows?format=parquet", "Rows as Parquet")]}
        ${
          job.new_model_id &&
          html`<a class="button" href=${linkTo({ model: job.new_model_id, view: undefined })}
            >Use the new model</a
          >`
        }
        <span class="grow"></span>
        <button
          type="button"
          class="quiet"
          aria-expanded=${open}
          onClick=${() => go({ job: open ? undefined : job.job_id })}
        >
          Findings and figures
        </button>
      </div>`
    }
    ${done && open && html`<${Findings} path=${path} />`}
  </li>`;
}

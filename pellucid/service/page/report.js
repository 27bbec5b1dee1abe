// A report, shown in place of the page. The address names it, so it survives a reload.

import { useAnswer } from "./core/answers.js";
import { download, route } from "./core/api.js";
import { html, useEffect, useRef } from "./core/html.js";
import { linkTo } from "./core/state.js";
import { Action, Alert } from "./parts/basics.js";
import { questionOf } from "./row/question.js";
import { useRow } from "./row/rows.js";

/** The report brings its own style sheet, and is then printed as its file would be. */
function Shown({ text }) {
  const frame = useRef();
  useEffect(() => {
    const report = new DOMParser().parseFromString(text, "text/html");
    const [pageStyle, title] = [document.getElementById("page-style"), document.title];
    frame.current.replaceChildren(report.querySelector("style"), ...report.body.children);
    [pageStyle.media, document.title] = ["not all", report.title];
    scrollTo(0, 0);
    return () => ([pageStyle.media, document.title] = ["all", title]);
  }, [text]);
  return html`<div ref=${frame}></div>`;
}

export function Report({ request, trouble }) {
  const { value, error, retry } = useAnswer(request);
  return html`<nav class="report-bar" aria-label="Report">
      <a href=${linkTo({ report: undefined })}>‹ Back</a>
      ${value && html`<button onClick=${() => print()}>Print</button><${Action} work=${() => download(request)}>Download<//>`}
    </nav>
    <${Alert} error=${trouble ?? error} retry=${retry} />
    ${value ? html`<${Shown} text=${value} />` : !(trouble ?? error) && html`<p role="status" class="empty">Drawing the report…</p>`}`;
}

export const JobReport = ({ id }) =>
  html`<${Report} request=${{ path: route`jobs/${id}/report` }} />`;

export function RowReport({ world }) {
  const row = useRow(world.model, world.dataset);
  const { fcp, shapley, problem } = row.value ? questionOf(world, row.value) : {};
  const request = fcp && {
    path: `explain/${shapley ? "shapley" : "fcp"}/report`,
    body: shapley || fcp,
  };
  return html`<${Report} request=${request} trouble=${row.error ?? problem} />`;
}

// The list of jobs: their progress while they run, and their findings once they end.

import { download, json, openReport } from "./api.js";
import { $, button, count, el, reporting } from "./dom.js";
import { fetchFigure } from "./figure.js";
import { labelOf } from "./sources.js";

export const KINDS = {
  cvt: { title: "CVT", question: "Which paths tell the outputs apart?" },
  importance: { title: "Importance", question: "Which features make up the predictions?" },
  fairness: { title: "Fairness", question: "Are protected groups treated alike?" },
  faithfulness: { title: "Faithfulness", question: "Can the rankings be trusted?" },
};

const PAGE_JOBS = 20;
const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [150, 1500];

const isRunning = ({ status }) => status === "queued" || status === "running";
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The findings, and one figure at a time. They are fetched when they are first opened. */
function findingsOf(path, alert) {
  const details = el("details", {}, el("summary", {}, "Findings and figures"));
  const load = async () => {
    const { findings, cautions, figures } = await json(`${path}/figures`);
    const list = (lines, className) =>
      el("ul", { className }, ...lines.map((line) => el("li", {}, line)));
    const options = figures.map(({ title, name }) => new Option(title, name));
    const [select, frame] = [el("select", {}, ...options), el("figure")];
    const show = async () => {
      const { value } = select;
      const figure = await fetchFigure(`${path}/figures/${value}`);
      if (value === select.value) frame.replaceChildren(...figure);
    };
    select.oninput = () => reporting(alert, show);
    const picker = el("label", { className: "toolbar" }, "Figure", select);
    details.append(list(findings, "findings"), list(cautions, "findings muted"), picker, frame);
    await show();
  };
  details.ontoggle = async () => {
    if (!details.open || details.childElementCount > 1 || details.ariaBusy === "true") return;
    details.ariaBusy = true;
    await reporting(alert, load);
    details.ariaBusy = false;
  };
  return details;
}

function headingOf(job) {
  const data = job.dataset_id ? `${labelOf(job.dataset_id)}, ` : "";
  const when = new Date(job.created_at).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const about = `${labelOf(job.model_id, job.model_name)} · ${data}${count(job.rows, "row")} · ${when}`;
  const title = el("h2", {}, KINDS[job.kind]?.title ?? job.kind);
  return el("div", { className: "grow" }, title, el("p", { className: "muted" }, about));
}

function cardOf(job, unfold) {
  const path = `jobs/${job.job_id}`;
  const alert = el("p", { className: "error", role: "alert" });
  const act = (label, work, className) => button(label, () => reporting(alert, work), className);
  const [status, progress] = [
    el("span", { role: "status" }),
    el("progress", { ariaLabel: "Progress" }),
  ];
  const cancel = act("Cancel", () => json(`${path}/cancel`, {}));
  const bar = el("div", { className: "toolbar" }, headingOf(job), progress, status, cancel);
  const card = el("li", { className: "card job" }, bar, alert);

  async function follow() {
    for (let wait = FIRST_WAIT_MS; ; wait = Math.min(wait * 1.3, LONGEST_WAIT_MS)) {
      if (status.textContent !== job.status) status.textContent = job.status;
      status.className = `chip ${job.status}`;
      progress.value = job.progress;
      if (!isRunning(job)) break;
      await sleep(wait);
      try {
        job = await json(path);
        alert.textContent = "";
      } catch (error) {
        if (error.cause === 404) job = { ...job, status: "deleted" };
        alert.textContent = error.message;
      }
    }
    progress.remove();
    cancel.remove();
    alert.textContent = job.error ?? "";
    if (job.status !== "succeeded") return;
    const report = `${path}/report`;
    bar.append(
      act("Open report", () => openReport(report), "primary"),
      act("Download", () => download(report)),
    );
    card.append(Object.assign(findingsOf(path, alert), { open: unfold }));
  }

  card.dataset.job = job.job_id;
  follow();
  return card;
}

export function addJob(job) {
  $("#job-list").prepend(cardOf(job, true));
  $("#job-list").firstChild.scrollIntoView({ block: "nearest" });
}

async function listOlder() {
  const list = $("#job-list");
  const { jobs, next_offset } = await json(
    `jobs?limit=${PAGE_JOBS}&offset=${list.childElementCount}`,
  );
  const unlisted = jobs.filter(({ job_id }) => !$(`[data-job="${job_id}"]`));
  list.append(...unlisted.map((job) => cardOf(job, false)));
  $("#older-jobs").hidden = next_offset === null;
}

export function setUpJobs() {
  const list = () => reporting($("#jobs-error"), listOlder);
  $("#older-jobs").onclick = list;
  list();
}

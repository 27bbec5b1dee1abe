// Joins the page's parts. All that they share is the chosen model and data set.

import { askForKey } from "./api.js";
import { $, setUpTabs } from "./dom.js";
import { setUpExplanation, showExplanation } from "./explain.js";
import { showGraph } from "./graph.js";
import { setUpJobs } from "./jobs.js";
import { setUpSources } from "./sources.js";
import { setUpJobForm, showJobForm } from "./start.js";

const chosen = { model: null, dataset: null };

function choose(change) {
  const { model, dataset } = Object.assign(chosen, change);
  showExplanation(model, dataset);
  showJobForm(model, dataset);
  showGraph(model);
}

setUpTabs();
setUpExplanation();
setUpJobForm();
setUpJobs();
choose({});
setUpSources(
  (model) => choose({ model }),
  (dataset) => choose({ dataset }),
);
$("#change-key").onclick = async () => {
  if (await askForKey()) location.reload();
};

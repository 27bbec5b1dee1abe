// What is asked of the service about a row. The page, its figures and its report all ask this.

import { readNumber } from "../core/numbers.js";
import { state } from "../core/state.js";
import { listed } from "../core/words.js";
import { headNamed, takesThreshold, targetsOf } from "../forms/offers.js";

/** The head, and the class or number of it, that the address names. */
export function subjectOf(model) {
  const head = headNamed(model, state.address.head);
  const target = targetsOf(model, head).find(
    ([value]) => String(value) === state.address.target,
  )?.[0];
  return { head, target };
}

export const rowTitle = ({ number, edited }) =>
  number ? `Row ${number}${edited ? ", edited" : ""}` : "The typed row";

/** The bodies for `fcp` and, if there are reference rows, `shapley`; or else the `problem`. */
export function questionOf({ model, dataset }, row) {
  const bad = row.cells.filter(({ problem }) => problem).map(({ name }) => `“${name}”`);
  if (bad.length)
    return { problem: `${rowTitle(row)} has no prediction until you correct ${listed(bad)}.` };
  const { head, target } = subjectOf(model);
  const { threshold } = state.address;
  const cut = threshold && takesThreshold(head) ? readNumber(threshold) : {};
  if (cut.problem) return { problem: `Threshold: ${cut.problem}` };

  const unnamed = model.columns.some(({ name }, index) => name !== row.names[index]);
  const fcp = {
    model: model.model_id,
    instance: row.cells.map(({ value }) => value),
    origin: dataset && {
      dataset: dataset.dataset_id,
      row: row.number,
      edited: row.edited,
      header: unnamed ? row.names : undefined,
    },
    head: head.name,
    threshold: cut.value,
    target,
    by: state.address.by,
  };
  const reference = model.reference_rows ? undefined : dataset?.dataset_id;
  const hasReference = model.reference_rows || reference;
  return { fcp, shapley: hasReference && { ...fcp, reference, scale: state.address.scale } };
}

// Which row is meant: the address names one of the data set's, and any edits to it.

import { useAnswer } from "../core/answers.js";
import { entryOf, route } from "../core/api.js";
import { readNumber } from "../core/numbers.js";
import { state } from "../core/state.js";
import { count } from "../core/words.js";

const PAGE_ROWS = 20;

export const previewOf = (model, dataset, offset = 0) => ({
  path: route`datasets/${dataset.dataset_id}/instances?model=${model.model_id}&offset=${offset}&limit=${PAGE_ROWS}`,
});

/** What was typed over the row's own values, by column index. */
export function editsIn(address) {
  try {
    return { ...JSON.parse(address.edits ?? "{}") };
  } catch {
    return {};
  }
}

/** A cell's `value`, or the `problem` with it. */
function readCell(column, typed) {
  if (column.kind === "text" || typeof typed !== "string") return { value: typed };
  if (!typed.trim() && column.accepts_missing) return { value: null };
  return readNumber(typed, { whole: column.kind === "integer" });
}

function rowOf(model, { names, values, bad = [], marks = {}, ...rest }) {
  const edits = editsIn(state.address);
  const cells = model.columns.map((column, index) => {
    const [name, own] = [names[index], values[index]];
    const edited = index in edits;
    const problem = bad.find((cell) => cell.column === index)?.error;
    const read = edited
      ? readCell(column, edits[index])
      : { value: own, problem, mark: entryOf(marks, name) };
    return { column, name, index, own, edited, shown: edited ? edits[index] : own, ...read };
  });
  return { ...rest, names, cells, edited: cells.some((cell) => cell.edited) };
}

const BLANKS = { text: "", boolean: false };

/** An answer whose value is the row. Without a data set, it is one to type over. */
export function useRow(model, dataset) {
  const text = state.address.row ?? "1";
  const number = /^\s*\d{1,9}\s*$/.test(text) ? Number(text) : 0;
  const offset = number - 1 - ((number - 1) % PAGE_ROWS);
  const page = useAnswer(dataset && number && previewOf(model, dataset, offset));
  if (!dataset) {
    const values = model.columns.map(
      ({ kind, categories }) => categories?.[0] ?? BLANKS[kind] ?? 0,
    );
    return {
      value: rowOf(model, { names: model.columns.map(({ name }) => name), values, others: [] }),
    };
  }
  const absent = (message) => ({ error: { message, status: 404 }, total: page.value?.total });
  if (!number) return absent("Type the number of a row, from 1.");
  if (!page.value) return { ...page, total: page.earlier?.total };

  const [at, { total, columns, instances, bad_cells, marks, unused, unused_columns }] = [
    number - 1 - offset,
    page.value,
  ];
  if (number > total)
    return absent(`There is no row ${number}: the data set has ${count(total, "row")}.`);
  const others = unused_columns.map((name, index) => [name, unused[at][index]]);
  const own = { names: columns, values: instances[at], bad: bad_cells[at], marks: marks[at] };
  return { total, value: rowOf(model, { ...own, number, others }) };
}

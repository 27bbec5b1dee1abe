// What a schema cannot know: the columns, classes and stored things that an option may name.
// An option that is not listed here still gets the control of its type.

import { labelOf, moment } from "../core/words.js";

export const plain = (values) => [...new Set(values)].map((value) => [value, String(value)]);

/** Stored models or data sets. The date tells those of one file name apart, or else the id. */
export function storedChoices(stored) {
  const texts = stored.map((each) => `${labelOf(each)} · ${moment(each.created_at)}`);
  const alike = Map.groupBy(texts, (text) => text);
  return stored.map(({ model_id, dataset_id: id = model_id }, index) => [
    id,
    alike.get(texts[index]).length > 1 ? `${texts[index]} · ${id.slice(0, 8)}` : texts[index],
  ]);
}

export const headNamed = ({ heads }, name) =>
  heads.find((head) => head.name === name || head.parts.includes(name)) ?? heads[0];

/** What can be explained of a head: its classes, or the numbers of a regression. */
export const targetsOf = (model, { classes, neurons }) =>
  classes ? plain(classes) : neurons.map((neuron, index) => [index, model.output_names[neuron]]);

export const axesOf = ({ grid }) => plain(grid?.axes.map(({ name }) => name) ?? []);

export const takesThreshold = ({ task, classes }) => task === "multilabel" || classes?.length === 2;

/** For the options of a job. `draft` is what has been chosen so far. */
export function jobOffers({ model, dataset, models, datasets }, draft) {
  const head = headNamed(model, draft.head);
  const ofOneLabel = head.task === "multilabel";
  const named = model.columns.every((column) => column.named);
  const inputs = named ? [...model.groups, ...model.columns].map(({ name }) => name) : [];
  const heads = model.heads.flatMap(({ name, parts }) => [name, ...parts]);
  const columns = plain(dataset.columns);
  const targets = head.parts.includes(draft.head)
    ? plain(ofOneLabel ? [0, 1] : [])
    : targetsOf(model, head);
  const choices = {
    protected: plain([...dataset.columns, ...inputs]),
    by: axesOf(model),
    label: columns,
    weight: columns,
    keep: columns,
    head: heads.length > 1 ? plain(heads) : [],
    favourable: plain(ofOneLabel ? [0, 1] : (head.classes ?? [])),
    target: targets.length > 1 ? targets : [],
    threshold: takesThreshold(head) ? undefined : [],
    model: storedChoices(models),
    dataset: storedChoices(datasets),
    reference: storedChoices(datasets),
  };
  return (name, branches) => {
    const has = (type) => branches.some((each) => each.type === type);
    if (branches.some((each) => each.additionalProperties))
      return ["cuts", "reference"].includes(name)
        ? { keys: [...new Set(draft.protected?.flat())] }
        : {};
    const isNumber = !has("string") && !has("array") && name !== "threshold";
    return isNumber ? {} : { choices: choices[name] };
  };
}

/** For a model's metadata. */
export const metadataOffers = (columns) => (name) =>
  columns && ["columns", "sparse", "groups"].includes(name) ? { choices: plain(columns) } : {};

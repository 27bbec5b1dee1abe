// Sending files. A model's wait in the tray until the service has taken them, so that one which
// is missing can be added to those that are there.

import { change } from "../core/api.js";
import { go, state, update } from "../core/state.js";
import { isOnnx, sortFiles } from "./files.js";

/** The last model that this tab stored: further files are taken to be meant for it. */
let latest;

/** A stored model never changes: with other metadata or files, it is a new one. It does not take the old one's name unasked. */
export const inherited = (model) => ({ ...model?.metadata, name: undefined });

export async function storeModel(files, metadata, { base, reference } = {}) {
  const body = new FormData();
  for (const { file, role } of files) if (role !== "metadata") body.append(role, file);
  body.append("metadata", JSON.stringify(metadata));
  const query = new URLSearchParams({
    ...(base && { base: base.model_id }),
    ...(reference && { reference }),
  });
  const model = await change({ path: `models?${query}`, body });
  latest = model.model_id;
  return model;
}

export function chooseStored(model, base) {
  const replaced =
    base && base.model_id !== model.model_id ? { by: model.model_id, model: base } : undefined;
  update({ tray: { files: [], replaced } });
  go({ model: model.model_id, report: undefined });
}

async function metadataIn(files) {
  const file = files.find(({ role }) => role === "metadata")?.file;
  try {
    return file ? JSON.parse(await file.text()) : {};
  } catch {
    throw new Error(`${file.name} is not valid JSON.`);
  }
}

export const hasModel = (files) => files.some(({ role }) => role === "model");

/** Put these files in the tray, and send them if they hold a model or are meant for `base`. */
export async function fillTray(files, { base, metadata } = {}) {
  if (hasModel(files)) base = undefined;
  const tray = { files, busy: hasModel(files) || Boolean(base && files.length) };
  update({ tray });
  if (!tray.busy) return;
  try {
    if (files.filter(({ role }) => role === "model").length > 1)
      throw new Error("Keep one of these files as the model.");
    const model = await storeModel(
      files,
      { ...inherited(base), ...(await metadataIn(files)), ...metadata },
      { base },
    );
    if (state.tray === tray) chooseStored(model, base);
  } catch (error) {
    if (state.tray === tray) update({ tray: { files, error } });
  }
}

function addToTray(added, model) {
  const supersedes = (old) =>
    added.some(
      ({ file, role }) =>
        file.name === old.file.name || (role === old.role && role !== "external_data"),
    );
  const files = [...state.tray.files.filter((old) => !supersedes(old)), ...added];
  const isForLatest =
    model?.model_id === latest && files.every(({ role }) => role !== "external_data");
  return fillTray(files, { base: isForLatest ? model : undefined });
}

export async function sendData(files) {
  const sending = { name: files[0].name };
  update({ sending });
  try {
    if (files.length > 1) throw new Error("Add one data file at a time.");
    const body = new FormData();
    body.append("data", files[0]);
    const { dataset_id } = await change({ path: "datasets", body });
    if (state.sending !== sending) return;
    update({ sending: {} });
    go({ data: dataset_id, report: undefined });
  } catch (error) {
    if (state.sending === sending)
      update({ sending: { error: `${sending.name}: ${error.message}` } });
  }
}

/** Files from anywhere. With `forModel`, a lone file of no known kind is taken for the graph. */
export async function takeFiles(files, { api, model }, forModel = false) {
  const sorted = await sortFiles(files, api, state.tray.error?.file);
  const [first] = sorted;
  if (
    forModel &&
    sorted.length === 1 &&
    !isOnnx(first.file) &&
    !first.file.name.includes(".") &&
    !state.tray.error?.file
  )
    first.role = "model";
  const [data, own] = [true, false].map((wanted) =>
    sorted.filter(({ role }) => (role === "data") === wanted),
  );
  if (data.length) sendData(data.map(({ file }) => file));
  if (own.length) addToTray(own, model);
}

// The page's one state. Everything on the screen is drawn from it, and from the service's answers
// to the questions that it implies. Its `address` is the part that a reload or a link keeps.

import { redraw } from "./html.js";

/** The entries of the address that mean nothing once another has changed. */
const DEPENDENT = {
  model: ["edits", "head", "target", "threshold", "scale", "by", "neuron", "pin"],
  data: ["row", "edits"],
  row: ["edits"],
  head: ["target", "threshold", "scale"],
  job: ["figure"],
};
/** A change in one of these is a step that the browser's Back button undoes. */
const STEPS = ["view", "model", "data", "report"];

const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const state = {
  address: readAddress(),
  /** Rises whenever the page changes what the service stores. */
  changes: 0,
  /** The files of a model that the service has not taken yet, and what came of the last try. */
  tray: { files: [] },
  /** The upload of a data set. */
  sending: {},
};

export function update(change) {
  Object.assign(state, change);
  redraw();
}

/** Have every list and description read again. */
export const storeChanged = () => update({ changes: state.changes + 1 });

function addressWith(change) {
  const moved = Object.keys(change).filter((name) => change[name] !== state.address[name]);
  const dropped = moved.flatMap((name) => DEPENDENT[name] ?? []);
  const kept = Object.entries(state.address).filter(([name]) => !dropped.includes(name));
  const entries = Object.entries({ ...Object.fromEntries(kept), ...change });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

export const linkTo = (change) => `#${new URLSearchParams(addressWith(change))}`;

/** Change the address. Values are text; `undefined` removes an entry. */
export function go(change) {
  const [address, link] = [addressWith(change), linkTo(change)];
  const isStep = STEPS.some((name) => address[name] !== state.address[name]);
  update({ address });
  history[isStep ? "pushState" : "replaceState"](null, "", link);
}

addEventListener("popstate", () => update({ address: readAddress() }));

// The public API, which is all that the page knows of the service.

import { storeChanged } from "./state.js";

const KEY = "pellucid.key";

export const apiKey = () => sessionStorage.getItem(KEY);

export function setApiKey(key) {
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
}

/** The path of a route: each value is escaped. */
export const route = (parts, ...values) =>
  String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** GET, or POST if there is a body. An error has the service's sentence, `status` and `code`. */
export async function send({ path, body, method = body ? "POST" : "GET", headers, signal }) {
  const isJson = body && !(body instanceof FormData);
  const reply = await fetch(path, {
    method,
    signal,
    body: isJson ? JSON.stringify(body) : body,
    headers: {
      ...headers,
      ...(isJson && { "Content-Type": "application/json" }),
      ...(apiKey() && { Authorization: `Bearer ${apiKey()}` }),
    },
  }).catch(() => {
    throw new Error("The service does not answer.");
  });
  if (reply.ok) return reply;

  const { error, code, file } = await reply.json().catch(() => ({}));
  if (reply.status === 401 && path !== "me") storeChanged(); // the key was withdrawn: ask again
  const message = error ?? `The service answered with status ${reply.status}.`;
  throw Object.assign(new Error(message), { status: reply.status, code, file });
}

/** The reply as a value if it is JSON, and otherwise as text. */
export async function ask(request) {
  const reply = await send(request);
  return reply.headers.get("Content-Type")?.includes("json") ? reply.json() : reply.text();
}

/** An entry of a reply's object that is keyed by users' names, of which one may be "constructor". */
export const entryOf = (object, name) => (Object.hasOwn(object, name) ? object[name] : undefined);

/** A request that alters what the service stores. */
export async function change(request) {
  const answer = await ask(request);
  storeChanged();
  return answer;
}

/** A plain link cannot carry the key, so the file is fetched first. */
export async function download(request) {
  const reply = await send(request);
  const link = document.createElement("a");
  link.download = /filename="?([^";]+)/.exec(reply.headers.get("Content-Disposition"))[1];
  link.href = URL.createObjectURL(await reply.blob());
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}

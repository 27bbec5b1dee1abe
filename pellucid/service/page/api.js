// The public API. A refused key opens the dialog, and the request is then sent again.

import { $ } from "./dom.js";

const KEY = "pellucid.key";
let asking = null;

/** Resolves to whether a key was given. Requests that fail together share one dialog. */
export function askForKey(problem = "") {
  const dialog = $("#key-dialog");
  asking ??= new Promise((resolve) => {
    $("#key-error").textContent = problem;
    $("#key").value = dialog.returnValue = "";
    dialog.onclose = () => {
      if (dialog.returnValue) sessionStorage.setItem(KEY, $("#key").value.trim());
      asking = null;
      resolve(Boolean(dialog.returnValue));
    };
    dialog.showModal();
  });
  return asking;
}

/** GET, or POST if there is a body: a form or a value for JSON. Throws the service's message. */
export async function request(path, body) {
  const key = sessionStorage.getItem(KEY);
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const isJson = body !== undefined && !(body instanceof FormData);
  if (isJson) headers["Content-Type"] = "application/json";
  const method = body === undefined ? "GET" : "POST";
  const reply = await fetch(path, {
    method,
    headers,
    body: isJson ? JSON.stringify(body) : body,
  }).catch(() => {
    throw new Error("The service does not answer. Check that it is running.");
  });
  if (key || reply.status === 401) $("#change-key").hidden = false;
  if (reply.ok) return reply;

  const refusal = await reply.json().catch(() => ({}));
  const message = refusal.error ?? `The service answered with status ${reply.status}.`;
  if (reply.status === 401) {
    const replaced = sessionStorage.getItem(KEY) !== key;
    if (replaced || (await askForKey(key ? message : ""))) return request(path, body);
  }
  throw new Error(message, { cause: reply.status });
}

export const json = async (path, body) => (await request(path, body)).json();

// A plain link cannot carry the key, so files are fetched first.

export async function download(path, body) {
  const reply = await request(path, body);
  const link = document.createElement("a");
  link.download = reply.headers.get("Content-Disposition").split("filename=")[1];
  link.href = URL.createObjectURL(await reply.blob());
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}

export async function openReport(path, body) {
  const tab = window.open(); // at once, while the browser still counts it as the user's click
  if (!tab) return download(path, body);
  try {
    tab.location = URL.createObjectURL(await (await request(path, body)).blob());
  } catch (error) {
    tab.close();
    throw error;
  }
}

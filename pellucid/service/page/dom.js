// Small helpers for the document. Users' text only ever enters it as text nodes.

export const $ = (selector, root = document) => root.querySelector(selector);

/** A new element. Strings among the children become text. */
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child || child === 0));
  return element;
}

export const button = (label, onclick, className = "") =>
  el("button", { type: "button", onclick, className }, label);

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Do some work, and show in `alert` why it failed, if it does. */
export async function reporting(alert, work) {
  try {
    await work();
    alert.textContent = "";
  } catch (error) {
    alert.textContent = error.message;
  }
}

/** Runs one call at a time. Calls made meanwhile become a single further call. */
export function coalesced(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };

export function setUpTabs() {
  const tabs = [...document.querySelectorAll("[role=tab]")];
  const choose = (chosen) => {
    for (const tab of tabs) {
      tab.ariaSelected = tab === chosen;
      tab.tabIndex = tab === chosen ? 0 : -1;
      $(`#${tab.getAttribute("aria-controls")}`).hidden = tab !== chosen;
    }
  };
  tabs.forEach((tab, index) => {
    tab.onclick = () => choose(tab);
    tab.onkeydown = ({ key }) => {
      if (!STEPS[key]) return;
      const next = tabs.at((index + STEPS[key]) % tabs.length);
      choose(next);
      next.focus();
    };
  });
  choose(tabs[0]);
}

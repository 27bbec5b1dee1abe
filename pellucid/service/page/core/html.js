// Keeps the document equal to what a function of the state returns. Every change draws the whole
// page again, and only the differences reach the document, so focus and scrolling stay.
// A part is a function of its props; its hooks keep what it needs from one drawing to the next.

import { NODE } from "./template.js";

export { html } from "./template.js";

const TEXT = Symbol();
const Group = ({ children }) => children;
const LIVE_PROPERTIES = ["value", "checked"];

let root, current, cursor;
let [due, effects, ids] = [false, [], 0];

export function mount(container, Page) {
  root = { Page, dom: container, children: [] };
  redraw();
}

export function redraw() {
  if (due || !root) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    try {
      fillElement(root, { type: root.Page, props: {}, [NODE]: true });
      for (const effect of effects.splice(0)) effect();
    } catch (error) {
      // Half a drawing would mix two states.
      root.dom.textContent = "The page could not be drawn. Go back, or reload it.";
      root.children.splice(0).forEach(discard);
      effects = [];
      throw error;
    }
  });
}

function asNode(child) {
  if (Array.isArray(child)) return { type: Group, props: { children: child } };
  if (child?.[NODE]) return child;
  const isNothing = child === undefined || child === null || typeof child === "boolean";
  return isNothing ? { type: Group, props: {} } : { type: TEXT, props: { text: String(child) } };
}

/** A child carries on from the last drawing if it has the same type, and the same key or place. */
function drawChildren(owner, content) {
  const nodes =
    content === undefined ? [] : (Array.isArray(content) ? content : [content]).map(asNode);
  const left = new Map(owner.children.map((child) => [child.key, child]));
  owner.children = nodes.map(({ type, props }, index) => {
    const key = props.key ?? index;
    const old = left.get(key)?.type === type && left.get(key);
    if (old) left.delete(key);
    return draw(old || { type, key, props: {}, children: [], hooks: [] }, props);
  });
  left.forEach(discard);
}

function draw(part, props) {
  if (part.type === TEXT) {
    part.dom ??= new Text();
    if (part.dom.data !== props.text) part.dom.data = props.text;
  } else if (typeof part.type === "function") {
    [current, cursor] = [part, 0];
    drawChildren(part, part.type(props));
  } else {
    part.dom ??= document.createElement(part.type);
    fillElement(part, props.children); // first, since a select's value needs its options
    for (const name of Object.keys({ ...part.props, ...props }))
      if (props[name] !== part.props[name] || LIVE_PROPERTIES.includes(name))
        setProperty(part.dom, name, props[name]);
  }
  return Object.assign(part, { props });
}

const nodesOf = (part) => (part.dom ? [part.dom] : part.children.flatMap(nodesOf));

function fillElement(part, content) {
  drawChildren(part, content);
  let next = part.dom.firstChild;
  for (const node of part.children.flatMap(nodesOf))
    if (node === next) next = next.nextSibling;
    else part.dom.insertBefore(node, next);
}

function discard(part) {
  part.dom?.remove();
  for (const hook of part.hooks) hook.undo?.();
  part.children.forEach(discard);
}

function setProperty(element, name, value) {
  if (name === "children" || name === "key") return;
  if (name === "ref") value.current = element;
  else if (name === "style") Object.assign(element.style, value);
  else if (name.startsWith("on")) element[name.toLowerCase()] = value;
  else if (LIVE_PROPERTIES.includes(name)) {
    if (String(element[name]) !== String(value)) element[name] = value;
  } else if (value === undefined || (value === false && !name.startsWith("aria-")))
    element.removeAttribute(name);
  else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
}

export const useRef = (initial) => (current.hooks[cursor++] ??= { current: initial });

export const useId = () => (useRef().current ??= `id-${ids++}`);

export function useState(initial) {
  const hook = useRef(initial);
  const set = (value) => {
    hook.current = value;
    redraw();
  };
  return [hook.current, set];
}

/** Whether the causes differ from the last drawing's. Without any, they always do. */
function moved(hook, causes) {
  const same = causes && hook.causes?.every((cause, index) => cause === causes[index]);
  hook.causes = causes;
  return !same;
}

export function useMemo(make, causes) {
  const hook = useRef();
  if (moved(hook, causes)) hook.current = make();
  return hook.current;
}

/** Runs once the document is drawn. It may return a function that undoes it. */
export function useEffect(effect, causes) {
  const hook = useRef();
  if (moved(hook, causes))
    effects.push(() => {
      hook.undo?.();
      hook.undo = effect();
    });
}

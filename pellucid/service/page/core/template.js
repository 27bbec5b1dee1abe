// html`<p class="a" title=${b} ...${more}>text <${Part} c=${d}>children<//></p>` gives a tree of
// {type, props}. Values are never parsed, so users' text can only become text.

const HOLE = "\0";
const TAG = /<(\/?)([^\s>/]*)((?:"[^"]*"|[^">])*?)(\/?)>/g;
const ATTRIBUTE = /\.\.\.\0|([\w-]+)(?:=(?:"([^"]*)"|(\0)))?/g;
const parsed = new WeakMap();

/** A line break is a space, and at either end of an element it is nothing. */
function tidy(element) {
  const tidied = (text, index, { length }) =>
    text.replace(/\s*\n\s*/g, (found, at) =>
      (!index && !at) || (index === length - 1 && at + found.length === text.length) ? "" : " ",
    );
  element.children = element.children
    .map((child, ...place) => (typeof child === "string" ? tidied(child, ...place) : child))
    .filter((child) => child !== "");
  return element;
}

/** In the outline that this gives, a number stands for the value with that index. */
function parse(pieces) {
  const source = pieces.join(HOLE);
  const open = [{ children: [] }];
  let [holes, read] = [0, 0];
  const addText = (text) =>
    text.split(HOLE).forEach((piece, index) => {
      if (index) open.at(-1).children.push(holes++);
      if (piece) open.at(-1).children.push(piece);
    });
  for (const found of source.matchAll(TAG)) {
    const [whole, closing, name, attributes, empty] = found;
    addText(source.slice(read, found.index));
    read = found.index + whole.length;
    if (closing) {
      tidy(open.pop());
      continue;
    }
    const type = name === HOLE ? holes++ : name;
    const pairs = [...attributes.matchAll(ATTRIBUTE)].map(([, key, text, hole]) => [
      key,
      !key || hole ? holes++ : (text ?? true),
    ]);
    const element = { type, pairs, children: [] };
    open.at(-1).children.push(element);
    if (!empty) open.push(element);
  }
  addText(source.slice(read));
  return tidy(open[0]).children;
}

function fill(part, values) {
  if (typeof part === "number") return values[part];
  if (typeof part !== "object") return part;
  const props = {};
  for (const [key, value] of part.pairs)
    Object.assign(props, key ? { [key]: fill(value, values) } : values[value]);
  if (part.children.length) props.children = fillAll(part.children, values);
  return { type: fill(part.type, values), props, [NODE]: true };
}

const fillAll = (parts, values) =>
  parts.length === 1 ? fill(parts[0], values) : parts.map((part) => fill(part, values));

/** Marks what a template made, which no JSON can imitate. */
export const NODE = Symbol();

export function html(pieces, ...values) {
  if (!parsed.has(pieces)) parsed.set(pieces, parse(pieces));
  return fillAll(parsed.get(pieces), values);
}

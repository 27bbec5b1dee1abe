// Numbers, as people type them and as they read them.

const PLAIN = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
/** The ways to write a number with a comma or with groups: a pattern and its decimal mark. */
const WRITINGS = [
  [/^[+-]?\d*,\d+(e[+-]?\d+)?$/i, ","],
  [/^[+-]?[1-9]\d{0,2}([,\s'’]\d{3})+(\.\d*)?$/, "."],
  [/^[+-]?[1-9]\d{0,2}([.\s'’]\d{3})+(,\d*)?$/, ","],
];

/** `{value}`, or `{problem}` if the text is no number or could be either of two. */
export function readNumber(typed, { whole = false } = {}) {
  const text = String(typed).trim().replace("−", "-");
  const readings = PLAIN.test(text)
    ? [Number(text)]
    : WRITINGS.filter(([pattern]) => pattern.test(text)).map(([, mark]) =>
        Number(text.replace(/[.,\s'’]/g, (found) => (found === mark ? "." : ""))),
      );
  const [value, other] = new Set(readings);
  if (other !== undefined)
    return { problem: `“${text}” could be ${value} or ${other}. Type one of those.` };
  if (!Number.isFinite(value))
    return { problem: text ? `“${text}” is not a number.` : "Give it a number." };
  if (whole && !Number.isInteger(value)) return { problem: `“${text}” is not a whole number.` };
  return { value, reworded: !PLAIN.test(text) };
}

/** With this many significant digits, but every digit before the point. */
export function number(value, digits = 4) {
  if (value === null) return "not a number";
  const size = Math.abs(value);
  const style =
    size && (size < 1e-4 || size >= 1e15)
      ? { notation: "scientific", maximumSignificantDigits: digits }
      : { maximumSignificantDigits: Math.max(digits, Math.floor(Math.log10(size)) + 1) };
  return (value + 0).toLocaleString("en", style).replaceAll("-", "−").replace("E", "e");
}

/** A formatter for numbers that are read side by side: the largest decides the decimals. */
export function alike(values, digits = 3) {
  const largest = Math.max(...values.map(Math.abs)) || 1;
  const decimals = Math.min(Math.max(digits - 1 - Math.floor(Math.log10(largest)), 0), 12);
  const style = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return (value, signed = false) =>
    value
      .toLocaleString("en", { ...style, signDisplay: signed ? "exceptZero" : "negative" })
      .replace("-", "−");
}

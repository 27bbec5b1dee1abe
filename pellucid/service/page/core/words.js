// Phrases that several views use.

const MOST_LISTED = 12;

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export function listed(items) {
  const more = items.length > MOST_LISTED ? ` and ${items.length - MOST_LISTED} more` : "";
  return items.slice(0, MOST_LISTED).join(", ") + more;
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const MOMENT = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });
export const moment = (time) => MOMENT.format(new Date(time));

/** A cell as it was typed, or the cells of columns that count as one. */
export const typed = (value) =>
  Array.isArray(value) ? listed(value.map(typed)) : String(value ?? "missing");

/** A stored model or data set. Where it goes by its name, the version tells it from the others. */
export const labelOf = ({ label, name, version }) =>
  label === name && version > 1 ? `${label} (version ${version})` : label;

export const expiryOf = ({ expires_at }) =>
  expires_at ? `expires ${moment(expires_at)}` : "kept until deleted";

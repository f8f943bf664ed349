// Numbers and times, in the browser's own conventions.

/** A formatter is slow to make, so each is made when it is first used. */
function lazily(Formatter, options, read) {
  let formatter;
  return (value) => (formatter ??= new Formatter(undefined, options)).format(read(value));
}

const numbers = (options) => lazily(Intl.NumberFormat, options, Number);
const dates = (options) => lazily(Intl.DateTimeFormat, options, (moment) => new Date(moment));

export const number = numbers();
export const compact = numbers({ notation: "compact", maximumFractionDigits: 1 });
export const percent = numbers({ style: "percent" });
export const signed = numbers({ signDisplay: "always", minimumFractionDigits: 2, maximumFractionDigits: 2 });
const currency = numbers({ style: "currency", currency: "USD" });

export const date = dates({ dateStyle: "medium" });
export const dateTime = dates({ dateStyle: "medium", timeStyle: "short" });
export const clock = dates({ timeStyle: "short" });
export const exactTime = dates({ dateStyle: "medium", timeStyle: "medium" });

// These take a day such as "2026-03-01", which is parsed as a moment in UTC.
export const shortDay = dates({ month: "short", day: "numeric", timeZone: "UTC" });
export const mediumDay = dates({ dateStyle: "medium", timeZone: "UTC" });
export const longDay = dates({ dateStyle: "full", timeZone: "UTC" });
export const monthName = dates({ month: "long", year: "numeric", timeZone: "UTC" });

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const duration = (ms) => (ms < 1000 ? `${number(Math.round(ms))} ms` : `${compact(ms / 1000)} s`);
export const shortened = (text, length) => (text.length > length ? `${text.slice(0, length).trimEnd()}…` : text);
export const shortId = (id) => (/^[\da-f]{8}-[\da-f-]{27}$/.test(id) ? id.slice(0, 8) : shortened(id, 24));
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** `graph_digest` and `graphDigest` as "graph digest". */
export const words = (name) =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[_-]/g, " ")
    .toLowerCase();

export function dollars(amount) {
  if (amount === null) return "Unknown";
  return amount > 0 && amount < 0.005 ? `< ${currency(0.01)}` : currency(amount);
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), 4);
  return `${compact(size / 1000 ** power)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

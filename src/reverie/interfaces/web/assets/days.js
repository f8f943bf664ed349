// Days such as "2026-03-01", in the browser's zone.

const two = (part) => String(part).padStart(2, "0");

export function localDay(moment = Date.now()) {
  const at = new Date(moment);
  return `${String(at.getFullYear()).padStart(4, "0")}-${two(at.getMonth() + 1)}-${two(at.getDate())}`;
}

export function localTime(moment) {
  const at = new Date(moment);
  return [at.getHours(), at.getMinutes(), at.getSeconds()].map(two).join(":");
}

// Days are counted on the calendar, where none has 23 or 25 hours.
const DAY = 86_400_000;
export const dayNumber = (day) => Date.parse(day) / DAY;
export const numberedDay = (number) => new Date(number * DAY).toISOString().slice(0, 10);
export const daysLater = (day, count) => numberedDay(dayNumber(day) + count);

/** The month, such as "2026-03", that is `count` months after another. */
export function monthsLater(month, count) {
  const first = new Date(`${month}-01`);
  first.setUTCMonth(first.getUTCMonth() + count);
  return first.toISOString().slice(0, 7);
}

export const isDay = (written) => /^\d{4}-\d\d-\d\d$/.test(written) && !Number.isNaN(Date.parse(written));

/** The end of a day, or of one of its seconds. */
export const endOf = (day, time = "23:59:59") => new Date(`${day}T${time.padEnd(8, ":00")}.999`);

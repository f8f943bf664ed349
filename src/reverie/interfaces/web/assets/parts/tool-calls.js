// A tool call's arguments, as a person would read them.
import { capitalised, words } from "../format.js";
import { html } from "../ui.js";
import { marked, spansFor } from "./marks.js";

const TELLING = ["command", "cmd", "file_path", "filePath", "path", "pattern", "query", "url", "description", "prompt"];

export function argumentsOf(event) {
  try {
    const parsed = event.type === "tool_call" && JSON.parse(event.text);
    return parsed instanceof Object ? parsed : null;
  } catch {
    return null;
  }
}

const isText = (value) => typeof value === "string";

/** Pairs of a label and a text. A command's words are joined, and a list of edits is numbered. */
function fields(value, label) {
  if (!(value instanceof Object)) return [[label, String(value)]];
  if (Array.isArray(value) && value.every(isText)) return [[label, value.join(" ")]];
  return Object.entries(value).flatMap(([name, member]) =>
    fields(member, `${label} ${Array.isArray(value) ? Number(name) + 1 : words(name)}`.trim()),
  );
}

export function gistOf(named) {
  const telling = TELLING.map((name) => named[name]).find(Boolean);
  return telling ? (fields(telling, "")[0]?.[1] ?? "") : "";
}

/** The telling arguments come first, so that a file's path stands above its text. */
export function Arguments({ named, marks }) {
  const telling = TELLING.filter((name) => name in named).map((name) => [name, named[name]]);
  const shown = fields({ ...Object.fromEntries(telling), ...named }, "");
  return html`<dl class="arguments">
    ${shown.map(
      ([label, text]) => html`<dt>${capitalised(label)}</dt><dd><pre>${marked(text, spansFor(text, marks))}</pre></dd>`,
    )}
  </dl>`;
}

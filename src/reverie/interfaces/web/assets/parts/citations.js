// Where a statement was said: the passage, marked, with a little on each side.
import { call, useAnswer } from "../api.js";
import { counted, dateTime, shortened } from "../format.js";
import { sessionLink, useKept } from "../route.js";
import { html } from "../ui.js";
import { Answer, Badge, Facts, When, withCode } from "./basics.js";
import { Excerpt } from "./excerpts.js";
import { passageSpans } from "./marks.js";

const NOTES_SESSION = "reverie:notes"; // What is cited when a statement was stored with no session.
const AT_ONCE = 5;
const CONTEXT = 160;
export const LONGEST_MARK = 400; // Of a passage, this much goes into a link.

export const isQuotable = (citation) =>
  Boolean(citation.sequence) && !citation.source_removed && citation.session !== NOTES_SESSION;

/** The cited message's `text`, its session's `title`, and the `span` of the statement's words if it has them. */
export async function readCited(node, { session, sequence }, signal) {
  const place = { project: node.project, session, around: sequence, limit: 1 };
  const { title, events } = await call("show_session", place, signal);
  const text = events[0]?.text ?? "";
  const wordings = [node.details?.quote, node.text].filter(Boolean);
  const [span] = wordings.flatMap((wording) => passageSpans(text, wording));
  return { title, text, span };
}

function Quotation({ text, span: [start, end] = [0, 0] }) {
  const before = start > CONTEXT ? text.slice(start - CONTEXT, start).replace(/^\S{0,30}/, "…") : text.slice(0, start);
  const passage = text.slice(start, end);
  const [first, length] = [[...before].length, [...passage].length];
  const shown = before + passage + shortened(text.slice(end), length ? CONTEXT : 3 * CONTEXT);
  return html`<blockquote dir="auto">
    <${Excerpt} text=${shown} matches=${length ? [[first, first + length]] : []} />
  </blockquote>`;
}

function Citation({ node, citation }) {
  const { session, sequence, at } = citation;
  const quotes = isQuotable(citation) && node.retired_for !== "erased";
  const read = useAnswer(quotes ? [node.id, session, sequence] : null, (signal) => readCited(node, citation, signal));
  const { title, text, span } = read.data ?? {};
  const href = sessionLink(node.project, session, sequence, span && text.slice(...span).slice(0, LONGEST_MARK));
  const source = session && html`<a href=${href}>${withCode(shortened(title ?? "Its session", 70))}</a>`;
  const when = html`<${When} at=${at} format=${dateTime} />`;
  return html`<li>
    <${Answer} to=${read}>${(cited) => html`<${Quotation} ...${cited} />`}<//>
    <div class="meta">
      ${citation.source_removed && html`<${Badge} tone="warn">source removed<//>`}
      ${read.data && !span && html`<${Badge}>background<//>`}
      <${Facts} of=${[when, session === NOTES_SESSION ? "Stored directly" : source]} />
    </div>
  </li>`;
}

export function Citations({ node, atOnce = AT_ONCE }) {
  const [shown, setShown] = useKept(`citations ${node.id}`, atOnce);
  const cited = (citation) => html`<${Citation} node=${node} citation=${citation} />`;
  const rest = node.citations.length - shown;
  const more = html`<li>
    <button class="plain link" onClick=${() => setShown(shown + AT_ONCE)}>${counted(rest, "more source")}</button>
  </li>`;
  return html`<ul class="citations">${node.citations.slice(0, shown).map(cited)}${rest > 0 && more}</ul>`;
}

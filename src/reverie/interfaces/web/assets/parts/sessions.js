// Sessions in lists.
import { localDay } from "../days.js";
import { clock, counted, dateTime } from "../format.js";
import { link, sessionLink } from "../route.js";
import { html } from "../ui.js";
import { Badge, Facts, Heading, Tabs, When, withCode } from "./basics.js";
import { Excerpt } from "./excerpts.js";

export const isReduced = (session) => session.content === "metadata_only";

export const factsOf = (session) => [
  session.project,
  session.source,
  session.branch,
  counted(session.messages, "message"),
];

const startOn = (day, { created_at: at }) =>
  html`<${When} at=${at} format=${localDay(at) === day ? clock : (earlier) => `Began ${dateTime(earlier)}`} />`;

/** Each has its last activity or, in the list of one `day`, its start. */
export const SessionList = ({ sessions, day }) =>
  html`<ul class="rows">
    ${sessions.map(
      (session) => html`<li class="row session">
        <a class="title" dir="auto" href=${sessionLink(session.project, session.id)}>
          ${withCode(session.title ?? session.id)}
        </a>
        ${session.summary && html`<p class="summary" dir="auto"><${Excerpt} text=${session.summary} /></p>`}
        <div class="meta">
          ${isReduced(session) && html`<${Badge} tone="warn">text removed<//>`}<${Facts} of=${factsOf(session)} />
          ${day ? startOn(day, session) : html`<${When} at=${session.updated_at} format=${dateTime} />`}
        </div>
      </li>`,
    )}
  </ul>`;

export function SessionsHeading({ path: [, part] }) {
  const tabs = [
    ["Latest", link(["sessions"]), !part],
    ["Timeline", link(["sessions", "timeline"]), part],
  ];
  return html`<${Heading} title="Sessions" /><${Tabs} label="Sessions" tabs=${tabs} />`;
}

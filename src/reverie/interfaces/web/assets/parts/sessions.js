// Sessions in lists.
import { counted, dateTime } from "../format.js";
import { link, sessionLink } from "../route.js";
import { html } from "../ui.js";
import { Badge, Facts, Heading, Tabs, When } from "./basics.js";
import { Excerpt } from "./excerpts.js";

export const isReduced = (session) => session.content === "metadata_only";

export const factsOf = (session) => [
  session.project,
  session.source,
  session.branch,
  counted(session.messages, "message"),
];

/** `when` formats a session's last activity. */
export const SessionList = ({ sessions, when = dateTime }) =>
  html`<ul class="rows">
    ${sessions.map(
      (session) => html`<li class="row session">
        <a class="title" dir="auto" href=${sessionLink(session.project, session.id)}>${session.title ?? session.id}</a>
        ${session.summary && html`<p class="summary" dir="auto"><${Excerpt} text=${session.summary} /></p>`}
        <div class="meta">
          ${isReduced(session) && html`<${Badge} tone="warn">text removed<//>`}<${Facts} of=${factsOf(session)} />
          <${When} at=${session.updated_at} format=${when} />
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

// What the next pass of retention removes, what it holds back, and what falls due after it.
import { useCall } from "../api.js";
import { bytes, counted, number, shortId } from "../format.js";
import { sessionLink, useKept } from "../route.js";
import { html } from "../ui.js";
import { Answer, Facts, Table, When } from "./basics.js";
import { More } from "./controls.js";

const AT_ONCE = 200;
const MOST_UPCOMING = 10_000;
const ACTIONS = { reduce: "Remove its text", retire: "Remove the session" };

export const isOn = (plan) => Boolean(plan.metadata_only_after || plan.retire_after);

/** What the next pass does, in a sentence. */
export function nextPass({ reduced, retired, bytes_freed: freed }) {
  const removals = [
    retired.length && counted(retired.length, "session"),
    reduced.length && `the text of ${counted(reduced.length, "session")}`,
  ].filter(Boolean);
  if (!removals.length) return "The next pass removes nothing.";
  return `The next pass removes ${removals.join(" and ")}, and frees about ${bytes(freed)}.`;
}

function Plan({ plan, shown, showMore }) {
  const { reduced, retired, held, upcoming, upcoming_total: ahead } = plan;
  const marked = (removals, state) => removals.map((removal) => ({ ...removal, state }));
  const due = [...marked([...retired, ...reduced], "Next pass"), ...marked(held, "Once it is digested")];
  const rows = [...due, ...upcoming].slice(0, shown);
  const columns = {
    Session: (row) => html`<a href=${sessionLink(row.project, row.session)}>${shortId(row.session)}</a>`,
    Project: (row) => row.project,
    Action: (row) => ACTIONS[row.action],
    When: (row) => row.state ?? html`<${When} at=${row.due_at} />`,
    Size: (row) => bytes(row.bytes),
  };
  const facts = [
    plan.metadata_only_after && `Text goes after ${plan.metadata_only_after} idle`,
    plan.retire_after && `Sessions go after ${plan.retire_after} idle`,
    held.length && `${number(held.length)} held until digested`,
    ahead && `${number(ahead)} due later`,
  ];
  return html`
    <p><b>${nextPass(plan)}</b> It learns from a session before it removes it, and what was learnt stays.</p>
    <p class="meta"><${Facts} of=${facts} /></p>
    ${rows.length > 0 && html`<${Table} label="Removals" columns=${columns} numeric=${["Size"]} rows=${rows} />`}
    <${More} run=${rows.length < due.length + Math.min(ahead, MOST_UPCOMING) && showMore} />
  `;
}

export function Retention({ project, settingsPath = "reverie.toml" }) {
  const [shown, setShown] = useKept("removals", AT_ONCE);
  const answer = useCall("retention_plan", { project, upcoming: Math.min(shown, MOST_UPCOMING) });
  const showMore = () => setShown(5 * shown);
  const off = html`<p class="muted">
    Retention is off, so nothing is removed. To turn it on, add <code>[storage.retention]</code> to${" "}
    <code>${settingsPath}</code>, and reload this page.
  </p>`;
  return html`<${Answer} to=${answer}>
    ${(plan) => (isOn(plan) ? html`<${Plan} plan=${plan} shown=${shown} showMore=${showMore} />` : off)}
  <//>`;
}

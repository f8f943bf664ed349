import { may } from "../account.js";
import { change, useSnapshot } from "../api.js";
import { dateTime, number } from "../format.js";
import { Answer, Badge, Empty, Facts, When, withCode } from "../parts/basics.js";
import { Action } from "../parts/controls.js";
import { KnowledgeHeading, originOf } from "../parts/nodes.js";
import { link, nodeLink, sessionLink } from "../route.js";
import { html, useState } from "../ui.js";

const SHOWN = 50;

function Side({ label, side, project, keep, outcome }) {
  const { kind = "node", id, text, at, session, sequence } = side;
  const source = session && sessionLink(project, session, sequence);
  const href = { node: nodeLink(id), item: link(["board"], { project }), message: source }[kind];
  const facts = [at && html`<${When} at=${at} format=${dateTime} />`, originOf(side)];
  return html`<div class="side ${outcome ?? ""}" role="group" aria-label=${label}>
    <span class="label">${label}</span>
    <a class="title" dir="auto" href=${href}>${withCode(text ?? "Text removed")}</a>
    <div class="meta"><${Facts} of=${facts} /></div>
    ${outcome && html`<span class="outcome">${outcome === "kept" ? "Kept" : "No longer holds"}</span>`}
    ${!outcome && keep && html`<${Action} run=${keep}>Keep this<//>`}
  </div>`;
}

/** A settled pair keeps its place, with Undo, so that no other moves under the pointer.
 * `settle` and `reopen` get `keep_old`, `keep_new` or `keep_both`. */
function Pair({ project, note, earlier, later, allowed, settle, reopen }) {
  const [settled, setSettled] = useState(null);
  const choice = (name) => allowed.includes(name) && (() => settle(name).then(() => setSettled(name)));
  const outcome = (name) => settled && ([name, "keep_both"].includes(settled) ? "kept" : "lost");
  const side = (label, given, name) =>
    html`<${Side} label=${label} side=${given} project=${project} keep=${choice(name)} outcome=${outcome(name)} />`;
  const undo = () => reopen(settled).then(() => setSettled(null));
  return html`<li class="panel">
    <div class="panel-head">
      <div class="meta" role="status">
        <${Badge} tone=${settled ? "good" : "warn"}>${settled ? "Settled" : "These disagree"}<//>
        <${Facts} of=${[project, note]} />
      </div>
      ${settled && html`<${Action} run=${undo}>Undo<//>`}
      ${!settled && choice("keep_both") && html`<${Action} run=${choice("keep_both")}>Keep both<//>`}
    </div>
    <div class="sides">
      ${side(earlier.kind === "item" ? "Work item" : "Earlier", earlier, "keep_old")}${side("Later", later, "keep_new")}
    </div>
  </li>`;
}

const Conflict = ({ conflict: { id, project, session, old, new: later } }) =>
  html`<${Pair} project=${project} earlier=${old} later=${{ session, ...later }}
    note=${old.kind === "item" && "Settling leaves the item for you to archive"}
    allowed=${may("kg.session.commit", project) ? ["keep_old", "keep_new", "keep_both"] : []}
    settle=${(resolution) => change("settle_conflict", { id, resolution })}
    reopen=${() => change("reopen_conflict", { id })} />`;

/** Two statements that an agent marked as contradicting each other. */
function Contradiction({ pair: { a, b } }) {
  const sides = [a, b].map((node) => ({ ...node, at: node.said_at }));
  const [earlier, later] = sides.sort((one, other) => new Date(one.at) - new Date(other.at));
  const loser = (choice) => ({ id: (choice === "keep_old" ? later : earlier).id });
  return html`<${Pair} project=${a.project} earlier=${earlier} later=${later} note="Keeping one drops the other"
    allowed=${may("memory.retract", a.project) ? ["keep_old", "keep_new"] : []}
    settle=${(choice) => change("retract", { ...loser(choice), reason: "A statement that contradicts it was kept." })}
    reopen=${(choice) => change("kg_reinstate_node", loser(choice))} />`;
}

export default function Conflicts(given) {
  const { project } = given.query;
  const found = useSnapshot("list_conflicts", { project, limit: SHOWN });
  const marked = useSnapshot("kg_find_contradictions", { project, max_rows: 2 * SHOWN });
  const draw = ({ conflicts, total }, pairs) => {
    const listed = new Set(conflicts.map((conflict) => String([conflict.old.id, conflict.new.id].sort())));
    const others = total > SHOWN ? [] : pairs.filter(({ a, b }) => !listed.has(String([a.id, b.id].sort())));
    if (!total && !others.length) {
      return html`<${Empty} title="No open conflicts">
        When a session disagrees with what is stored, both sides wait here for you.
      <//>`;
    }
    const next = () => [found, marked].forEach((answer) => answer.retry());
    const more = html`<p class="more muted">
      These are the newest ${SHOWN} of ${number(total)}. <button onClick=${next}>Clear the settled ones</button>
    </p>`;
    return html`
      <ul class="stack">
        ${conflicts.map((conflict) => html`<${Conflict} key=${conflict.id} conflict=${conflict} />`)}
        ${others.map((pair) => html`<${Contradiction} key=${pair.a.id + pair.b.id} pair=${pair} />`)}
      </ul>
      ${total > SHOWN && more}
    `;
  };
  const both = (data) =>
    html`<${Answer} to=${marked}>${({ pairs }) => draw(data, found.busy || marked.busy ? [] : pairs)}<//>`;
  return html`<div class="narrow"><${KnowledgeHeading} ...${given} /><${Answer} to=${found}>${both}<//></div>`;
}

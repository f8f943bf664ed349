import { change, may, mayVouch, useCall } from "../api.js";
import { capitalised, dateTime, isoDay, percent, shortened } from "../format.js";
import { Answer, Badge, Empty, Facts, Panel, When, withCode } from "../parts/basics.js";
import { Action, announce, Dialog, Field, More, openDialog, Select } from "../parts/controls.js";
import { EraseButton } from "../parts/erasing.js";
import { Excerpt } from "../parts/excerpts.js";
import { Neighbourhood } from "../parts/graph.js";
import { AUTHORITIES, momentOf, Standing, TimeControl, TypeBadge } from "../parts/nodes.js";
import { link, nodeLink, refine, sessionLink } from "../route.js";
import { html, useState } from "../ui.js";

const MOST_NEIGHBOURS = 30;
const CITATIONS_AT_ONCE = 5;
const NOTES_SESSION = "reverie:notes"; // What is cited when a node was stored with no session.
const DEPTHS = [
  ["2", "Two steps"],
  ["3", "Three steps"],
];

function Supersede({ node }) {
  const submit = async ({ text }) => {
    const { id } = await change("remember", { text, supersedes: node.id });
    announce(id === node.id ? "That is what it says already, so it is reinforced." : "Superseded.");
    location.hash = nodeLink(id);
  };
  return html`<${Dialog} title="Supersede this node" verb="Supersede" submit=${submit}>
    <${Field} label="What holds now"><textarea name="text" rows="5" required defaultValue=${node.text} /><//>
    <p class="muted">The old statement stays in the chain as history.</p>
  <//>`;
}

const Retract = ({ node: { id } }) =>
  html`<${Dialog} title="Retract this node" verb="Retract" submit=${(fields) => change("retract", { id, ...fields })}>
    <p>It is no longer recalled or briefed, and is not extracted again. It can be reinstated.</p>
    <${Field} label="Reason (optional)"><input name="reason" /><//>
  <//>`;

function Corrections({ node }) {
  const { id, status } = node;
  if (node.retired_for === "erased" || !node.authority) return null;
  const atOnce = (verb, operation, done) =>
    html`<${Action} key=${verb} run=${() => change(operation, { id })} done=${done}>${verb}<//>`;
  const asking = (verb, Form) =>
    html`<button onClick=${() => openDialog(html`<${Form} node=${node} />`)}>${verb}</button>`;
  const isVouchedFor = node.authority === "user" && node.confidence === 1;
  return html`<div class="actions">
    ${
      status === "active" &&
      !isVouchedFor &&
      mayVouch("memory.confirm") &&
      atOnce("Confirm", "kg_confirm_node", "Confirmed.")
    }
    ${status === "active" && may("memory.remember") && asking("Supersede", Supersede)}
    ${status === "active" && may("memory.retract") && asking("Retract", Retract)}
    ${status === "retired" && mayVouch("memory.reinstate") && atOnce("Reinstate", "kg_reinstate_node", "Reinstated.")}
    ${
      status === "superseded" &&
      may("kg.session.commit") &&
      atOnce("Undo supersedence", "kg_undo_supersedence", "Both are live.")
    }
    <${EraseButton} noun="node" target=${{ node: id }} next=${link(["knowledge"])} />
  </div>`;
}

function Citation({ project, citation: { session, sequence, at, source_removed: removed }, isNote }) {
  const place = { project, session, around: sequence, limit: 1, max_chars: 500 };
  const read = useCall("show_session", !removed && !isNote && sequence && place);
  const source = html`<a href=${sessionLink(project, session, sequence)}>
    ${shortened(read.data?.title ?? session ?? "", 70)}</a>`;
  const quotation = ({ events: [event] }) =>
    event &&
    html`<blockquote dir="auto"><${Excerpt} text=${event.text ?? ""} />${event.truncated && "…"}</blockquote>`;
  return html`<li>
    <${Answer} to=${read}>${quotation}<//>
    <div class="meta">
      ${removed && html`<${Badge} tone="warn">source removed<//>`}
      <${Facts} of=${[isNote ? "Stored directly" : session && source, html`<${When} at=${at} format=${dateTime} />`]} />
    </div>
  </li>`;
}

function Citations({ node: { citations, project } }) {
  const [shown, setShown] = useState(CITATIONS_AT_ONCE);
  const cited = (citation) =>
    html`<${Citation} project=${project} citation=${citation} isNote=${citation.session === NOTES_SESSION} />`;
  return html`
    <ul class="citations">${citations.slice(0, shown).map(cited)}</ul>
    <${More} run=${shown < citations.length && (async () => setShown(shown + CITATIONS_AT_ONCE))} />
  `;
}

function Chain({ chain, id }) {
  if (chain.length < 2) return html`<p class="muted">It has replaced nothing, and nothing has replaced it.</p>`;
  return html`<ol class="chain">
    ${chain.map(
      (node) => html`<li class=${node.status}>
        <a dir="auto" href=${nodeLink(node.id)} aria-current=${node.id === id ? "true" : null}>
          ${withCode(shortened(node.text, 240))}</a>
        <div class="meta"><${When} at=${node.said_at} /><${Standing} node=${node} /></div>
      </li>`,
    )}
  </ol>`;
}

function Statement({ node, isPast }) {
  const facts = [
    html`<${When} at=${node.said_at} />`,
    node.project,
    AUTHORITIES[node.authority],
    `Confidence ${percent(node.confidence)}`,
    `Relevance ${percent(node.relevance_score)}`,
  ];
  const details = Object.entries({ ...node.details, ...(node.reason && { "why it was retracted": node.reason }) });
  return html`<div class="panel statement">
    <h1 dir="auto">${withCode(node.text || node.type)}</h1>
    <div class="meta"><${TypeBadge} type=${node.type} /><${Standing} node=${node} /><${Facts} of=${facts} /></div>
    ${details.map(([name, text]) => html`<p><b>${capitalised(name)}:</b> ${text}</p>`)}
    ${!isPast && html`<${Corrections} node=${node} />`}
  </div>`;
}

export default function Node({ path: [, , id], query }) {
  const { on, clock, depth } = query;
  const moment = momentOf(query);
  const history = useCall("kg_get_supersedence_chain", { decision_id: id });
  const chain = history.data?.chain ?? [];
  const startOf = (node) => node && (clock === "known" ? node.created_at : node.said_at);
  const start = startOf(chain.find((node) => node.id === id));
  const existed = !on || (start && isoDay(start) <= on);
  const around = useCall(
    "kg_get_neighbourhood",
    existed && { id, depth: Number(depth) || 1, limit: MOST_NEIGHBOURS, ...moment },
  );
  const depths = html`<${Select} label="Reach" any="One step" options=${DEPTHS} value=${depth}
    onChange=${(chosen) => refine({ depth: chosen })} />`;
  const node = around.data?.nodes[0];
  return html`
    <a class="back" href=${link(["knowledge"], { on, clock })}>Knowledge</a>
    <${TimeControl} query=${query} earliest=${start && chain.map(startOf).sort()[0]} />
    ${
      !existed &&
      start &&
      html`<${Empty} title="Not yet there on that date">This node dates from <${When} at=${start} />.<//>`
    }
    <${Answer} to=${existed ? around : history}>
      ${({ nodes, edges, truncated }) =>
        node &&
        html`
        <${Statement} node=${node} isPast=${on} />
        <${Panel} title="Neighbourhood" aside=${depths}>
          <${Neighbourhood} nodes=${nodes} edges=${edges} time=${{ on, clock, depth }} />
          ${truncated && html`<p class="muted small">Only the nearest ${MOST_NEIGHBOURS} are drawn.</p>`}
          ${!edges.length && html`<p class="muted small">No other node is linked to this one.</p>`}
        <//>
        <div class="columns">
          <${Panel} title="Citations"><${Citations} node=${node} /><//>
          <${Panel} title="Supersedence chain" aside=${on && html`<span class="muted small">As it is now</span>`}>
            <${Answer} to=${history}>${() => html`<${Chain} chain=${chain} id=${id} />`}<//>
          <//>
        </div>
      `}
    <//>
  `;
}

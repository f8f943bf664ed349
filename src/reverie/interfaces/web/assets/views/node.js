import { may, mayVouch } from "../account.js";
import { change, useCall } from "../api.js";
import { capitalised, exactTime, percent, shortened } from "../format.js";
import { Answer, Empty, Facts, Panel, When, withCode } from "../parts/basics.js";
import { Citations } from "../parts/citations.js";
import { Action, announce, Dialog, Field, openDialog, Select } from "../parts/controls.js";
import { reword } from "../parts/editor.js";
import { EraseButton } from "../parts/erasing.js";
import { Neighbourhood } from "../parts/graph.js";
import { originOf, Standing, TypeBadge } from "../parts/nodes.js";
import { lastMomentOf, momentOf, TimeControl } from "../parts/time-control.js";
import { filterOf, link, nodeLink } from "../route.js";
import { html } from "../ui.js";

const MOST_NEIGHBOURS = 30;
const DEPTHS = [
  ["2", "Two steps"],
  ["3", "Three steps"],
];

function Supersede({ node }) {
  const submit = async ({ text }) => (location.hash = nodeLink(await reword(node.id, text)));
  return html`<${Dialog} title="Supersede this statement" verb="Supersede" submit=${submit}>
    <${Field} label="What holds now"><textarea name="text" rows="5" required defaultValue=${node.text} /><//>
    <p class="muted">The earlier wording is kept as history.</p>
  <//>`;
}

const Drop = ({ node: { id } }) =>
  html`<${Dialog} title="Drop this statement" verb="Drop" submit=${(fields) => change("retract", { id, ...fields })}>
    <p>Agents are no longer told it, and it is not learnt again. You can bring it back.</p>
    <${Field} label="Reason (optional)"><input name="reason" /><//>
  <//>`;

function Corrections({ node }) {
  const { id, status, project, pinned } = node;
  if (node.retired_for === "erased" || !node.authority) return null;
  const atOnce = (verb, operation, more) => {
    const run = async () => {
      const changed = await change(operation, { id, ...more });
      if (status !== "active") announce(changed.status === "active" ? "It holds again." : "It still does not hold.");
    };
    return html`<${Action} key=${verb} run=${run}>${verb}<//>`;
  };
  const asking = (verb, Form) =>
    html`<button onClick=${() => openDialog(html`<${Form} node=${node} />`)}>${verb}</button>`;
  const isPerson = mayVouch("memory.confirm", project);
  const isVouchedFor = node.authority === "user" && node.confidence === 1;
  const offers = {
    active: [
      isPerson && !isVouchedFor && atOnce("Confirm", "kg_confirm_node"),
      isPerson && atOnce(pinned ? "Unpin" : "Pin", "pin_node", { pinned: !pinned }),
      may("memory.remember", project) && asking("Supersede", Supersede),
      may("memory.retract", project) && asking("Drop", Drop),
    ],
    retired: [mayVouch("memory.reinstate", project) && atOnce("Bring back", "kg_reinstate_node")],
    superseded: [may("kg.session.commit", project) && atOnce("Bring back", "kg_undo_supersedence")],
  };
  return html`<div class="actions">
    ${offers[status]}
    <${EraseButton} noun="statement" project=${project} target=${{ node: id }} node=${node}
      next=${link(["knowledge"])} />
  </div>`;
}

function Chain({ chain, id }) {
  if (chain.length < 2) return html`<p class="muted">It has replaced nothing, and nothing has replaced it.</p>`;
  const then = (node) =>
    node.status === "superseded" && html`<a href=${nodeLink(node.id, { on: node.said_at })}>See it as it held</a>`;
  return html`<ol class="chain">
    ${chain.map(
      (node) => html`<li class=${node.status}>
        <a class="wording" dir="auto" href=${nodeLink(node.id)} aria-current=${node.id === id ? "true" : null}>
          ${withCode(shortened(node.text, 240))}</a>
        <div class="meta">
          <${Standing} node=${node} />
          <${Facts} of=${[html`<${When} at=${node.said_at} format=${exactTime} />`, then(node)]} />
        </div>
      </li>`,
    )}
  </ol>`;
}

function Statement({ node, isPast }) {
  const facts = [
    html`<${When} at=${node.said_at} />`,
    node.project,
    originOf(node),
    `Confidence ${percent(node.confidence)}`,
    `Relevance ${percent(node.relevance_score)}`,
  ];
  const details = Object.entries({ ...node.details, ...(node.reason && { "why it was dropped": node.reason }) });
  return html`<div class="panel statement">
    <h1 dir="auto">${withCode(node.text || node.type)}</h1>
    <div class="meta"><${TypeBadge} node=${node} /><${Standing} node=${node} /><${Facts} of=${facts} /></div>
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
  const existed = !on || (start && new Date(start) <= lastMomentOf(on));
  const around = useCall(
    "kg_get_neighbourhood",
    existed && { id, depth: Number(depth) || 1, limit: MOST_NEIGHBOURS, ...moment },
  );
  const depths = html`<${Select} label="Reach" any="One step" options=${DEPTHS} ...${filterOf("depth")} />`;
  const node = around.data?.nodes[0];
  return html`
    <a class="back" href=${link(["knowledge"], { on, clock })}>Knowledge</a>
    <${TimeControl} query=${query} earliest=${start && chain.map(startOf).sort()[0]} />
    ${
      !existed &&
      start &&
      html`<${Empty} title="Not yet there at that time">It dates from <${When} at=${start} format=${exactTime} />.<//>`
    }
    <${Answer} to=${existed ? around : history}>
      ${({ nodes, edges, truncated }) =>
        node &&
        html`
        <${Statement} node=${node} isPast=${on} />
        <div class="columns">
          <${Panel} title="Sources"><${Citations} node=${node} /><//>
          <${Panel} title="History" aside=${on && html`<span class="muted small">As it is now</span>`}>
            <${Answer} to=${history}>${() => html`<${Chain} chain=${chain} id=${id} />`}<//>
          <//>
        </div>
        <${Panel} title="Linked to it" aside=${depths}>
          <${Neighbourhood} nodes=${nodes} edges=${edges} time=${{ on, clock, depth }} />
          ${truncated && html`<p class="muted small">Only the nearest ${MOST_NEIGHBOURS} are drawn.</p>`}
          ${!edges.length && html`<p class="muted small">Nothing else is linked to it.</p>`}
        <//>
      `}
    <//>
  `;
}

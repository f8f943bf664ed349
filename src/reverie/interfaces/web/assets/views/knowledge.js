import { usePages } from "../api.js";
import { Answer, Empty } from "../parts/basics.js";
import { LiveInput, More, Select } from "../parts/controls.js";
import { KnowledgeHeading, NodeList, TYPE_OPTIONS } from "../parts/nodes.js";
import { momentOf, TimeControl } from "../parts/time-control.js";
import { filterOf } from "../route.js";
import { html } from "../ui.js";

const STATUSES = [
  ["active", "Holds"],
  ["superseded", "Replaced"],
  ["retired", "Dropped or faded"],
];

function Nothing({ filtered }) {
  if (filtered) return html`<${Empty} title="No statement fits">Loosen a filter, or choose a later date.<//>`;
  return html`<${Empty} title="No knowledge yet">
    Run <code>reverie maintain</code> to digest your sessions, or <code>reverie remember</code> to store something now.
  <//>`;
}

export default function Knowledge(given) {
  const { q, project, type, status, on, clock } = given.query;
  const listed = usePages(
    "kg_browse_nodes",
    { containing: q, project, type, status, ...momentOf(given.query) },
    "nodes",
  );
  return html`<div class="narrow">
    <${KnowledgeHeading} ...${given} />
    <div class="toolbar">
      <${LiveInput} class="grows" type="search" aria-label="Filter by text" placeholder="Filter by text"
        ...${filterOf("q")} />
      <${Select} label="Type" any="All statements" options=${TYPE_OPTIONS} ...${filterOf("type")} />
      <${Select} label="Status" any="Every status" options=${STATUSES} ...${filterOf("status")} />
    </div>
    <${TimeControl} query=${given.query} />
    <${Answer} to=${listed}>
      ${({ nodes }) =>
        nodes.length
          ? html`<${NodeList} nodes=${nodes} time=${{ on, clock }} />`
          : html`<${Nothing} filtered=${q || type || status || on} />`}
    <//>
    <${More} run=${listed.more} />
  </div>`;
}

import { may, mayVouch } from "../account.js";
import { useCall } from "../api.js";
import { counted, number } from "../format.js";
import { Answer, Empty, Heading, NoHistory, Tabs } from "../parts/basics.js";
import { BriefingLine } from "../parts/briefing-line.js";
import { openDialog, Select } from "../parts/controls.js";
import { AddNode } from "../parts/nodes.js";
import { byActivity } from "../parts/projects.js";
import { link, refine } from "../route.js";
import { html } from "../ui.js";

const PERSONAL = "personal"; // It joins every briefing, so it is not what anyone is working on.

const chosenBranches = new Map(); // By project. Links from other views do not carry the branch.

const Sections = ({ lines }) =>
  [...Map.groupBy(lines, (line) => line.section)].map(
    ([heading, own]) => html`<section key=${heading} class="briefed" aria-label=${heading}>
      <h2 class="label">${heading}</h2>
      <ul class="rows">${own.map((line) => html`<${BriefingLine} key=${line.node ?? line.text} line=${line} />`)}</ul>
    </section>`,
  );

function LeftOut({ lines, total }) {
  if (!total) return html`<${Empty} title="Everything fits">Nothing is left out for lack of room.<//>`;
  const listed = total > lines.length ? ` The best ${number(lines.length)} are listed.` : "";
  return html`
    <p class="muted">These do not fit, so an agent has to search for them. Pin one to bring it in.${listed}</p>
    <${Sections} lines=${lines} />
  `;
}

function Contents({ briefing: { text, lines = [], left_out: leftOut = [], left_out_counts: counts = {} }, query }) {
  const total = Object.values(counts).reduce((sum, count) => sum + count, 0);
  if (!text) {
    return html`<${Empty} title="Nothing to tell yet">
      Add a rule here, or run <code>reverie maintain</code> to learn from your sessions.
    <//>`;
  }
  const tab = (label, show) => [label, link(["briefing"], { ...query, show }), query.show === show];
  const tabs = [
    tab(counted(lines.length, "line")),
    tab(`${number(total)} left out`, "rest"),
    tab("Exact text", "text"),
  ];
  const contents = {
    rest: () => html`<${LeftOut} lines=${leftOut} total=${total} />`,
    text: () => html`<pre class="panel" dir="auto">${text}</pre>`,
  };
  return html`
    <${Tabs} label="Briefing" tabs=${tabs} />
    ${contents[query.show]?.() ?? html`<${Sections} lines=${lines} />`}
  `;
}

function ForProject({ project, names, query }) {
  const known = useCall("list_branches", may("sessions.read", project) && { project });
  const branches = known.data?.branches.map(({ name }) => name) ?? [];
  if (query.branch) chosenBranches.set(project, query.branch);
  const branch = chosenBranches.get(project) ?? branches[0];
  const isKnown = known.data || !known.busy;
  const briefing = useCall("briefing", isKnown && { project, branch, as_hook: true });
  const choice = (label, value, options, onChange) =>
    html`<${Select} label=${label} value=${value} options=${[...new Set([...options, value])]} onChange=${onChange} />`;
  return html`
    <div class="toolbar lead">
      What an agent is told when it starts in
      ${choice("Briefing for", project, names, (chosen) => refine({ project: chosen, branch: "" }))}
      ${branch && html`on ${choice("Branch", branch, branches, (chosen) => refine({ project, branch: chosen }))}`}
    </div>
    <${Answer} to=${isKnown ? briefing : { busy: true }}>
      ${(data) => html`<${Contents} briefing=${data} query=${query} />`}
    <//>
  `;
}

export default function Briefing({ query, projects }) {
  const names = byActivity(projects);
  const project = query.project ?? names.find((name) => name !== PERSONAL) ?? names[0];
  const add = () =>
    openDialog(html`<${AddNode} title="Add a rule" type="Rule" projects=${projects} project=${project} />`);
  return html`<div class="narrow">
    <${Heading} title="Briefing">
      ${mayVouch("memory.remember", project) && html`<button class="primary" onClick=${add}>Add a rule</button>`}
    <//>
    ${
      project
        ? html`<${ForProject} key=${project} project=${project} names=${names} query=${query} />`
        : html`<${Answer} to=${projects}>${() => html`<${NoHistory} />`}<//>`
    }
  </div>`;
}

// Statements in lists, and what the knowledge views share.
import { may } from "../account.js";
import { change, useCall } from "../api.js";
import { capitalised, counted, shortened, words } from "../format.js";
import { link, nodeLink } from "../route.js";
import { html } from "../ui.js";
import { Badge, Facts, Heading, Tabs, When, withCode } from "./basics.js";
import { announce, Dialog, Field, openDialog, Select } from "./controls.js";
import { byActivity } from "./projects.js";

export const RULE_TYPES = ["Constraint", "Preference"];
const TYPES = [
  ...["Rule", "Decision", "Fact", "Learning", "Bug", "Alternative", "Assumption", "Preference", "Constraint"],
  ...["Requirement", "Criterion", "APIContract", "TestScenario", "Entity"],
];
const SPEAKERS = { user: "the user", assistant: "an assistant" };
const ENDINGS = { superseded: "replaced", retracted: "dropped", decayed: "faded", outdated: "outdated" };
const PROVISIONAL_BELOW = 0.55;

const typeName = (type) => (type === "APIContract" ? "API contract" : capitalised(words(type)));
export const TYPE_OPTIONS = TYPES.map((type) => [type, typeName(type)]);

/** Who a statement comes from. In a team, `author` is whose token brought it. */
export function originOf({ authority, author }) {
  if (authority === "user" && author) return `From ${author}`;
  const origin = authority === "agent" ? "Stored by an agent" : SPEAKERS[authority] && `From ${SPEAKERS[authority]}`;
  return origin && author ? `${origin}, for ${author}` : origin;
}

/** What an agent is told as a rule is called one. */
export const TypeBadge = ({ node: { type, rule } }) =>
  html`<${Badge} tone="type type-${rule ? "Rule" : type}">${rule ? "Rule" : typeName(type)}<//>`;

export function Standing({ node }) {
  const ending = node.retired_for ?? node.status;
  if (node.status !== "active") return html`<${Badge} tone="warn">${ENDINGS[ending] ?? ending}<//>`;
  if (node.pinned) return html`<${Badge} tone="accent">pinned<//>`;
  return node.confidence < PROVISIONAL_BELOW && html`<${Badge}>a guess<//>`;
}

/** `brief` leaves out what the page around the list already says. `time` is the query that links carry on. */
export const NodeList = ({ nodes, brief, time }) =>
  html`<ul class="rows ${brief ? "brief" : ""}">
    ${nodes.map((node) => {
      const more = brief ? [] : [node.project, originOf(node), counted(node.citations.length, "source")];
      return html`<li key=${node.id} class="row ${node.status}">
        <a class="title" dir="auto" href=${nodeLink(node.id, time)}>${withCode(shortened(node.text, 300))}</a>
        <div class="meta">
          <${TypeBadge} node=${node} /><${Standing} node=${node} />
          <${Facts} of=${[html`<${When} at=${node.said_at} />`, ...more]} />
        </div>
      </li>`;
    })}
  </ul>`;

/** `then` gets the statement's id. With no `type`, the person chooses one. */
export function AddNode({ title, type, projects, project, then }) {
  const names = byActivity(projects);
  const submit = async ({ type: chosen = type, ...fields }) => {
    const { id, outcome } = await change("remember", { ...fields, type: chosen === "Rule" ? RULE_TYPES[0] : chosen });
    announce(outcome === "added" ? "Added." : "That was known already.");
    then?.(id);
  };
  const types = html`<${Select} name="type" options=${TYPE_OPTIONS} />`;
  return html`<${Dialog} title=${title} verb="Add" submit=${submit}>
    <${Field} label="One statement that reads well by itself"><textarea name="text" rows="4" required /><//>
    ${!type && html`<${Field} label="Type">${types}<//>`}
    <${Field} label="Project">
      <input name="project" list="projects" required defaultValue=${project ?? names[0] ?? "default"} />
    <//>
    <datalist id="projects">${names.map((name) => html`<option value=${name} />`)}</datalist>
  <//>`;
}

export const useOpenConflicts = (project) =>
  useCall("list_conflicts", may("kg.query.contradictions", project) && { project, limit: 1 }).data?.total;

export function KnowledgeHeading({ path, query: { project }, projects }) {
  const open = useOpenConflicts(project);
  const show = (id) => (location.hash = nodeLink(id));
  const add = () =>
    openDialog(html`<${AddNode} title="Add knowledge" projects=${projects} project=${project} then=${show} />`);
  const conflicts = html`Conflicts ${open > 0 && html`<${Badge} tone="warn">${open}<//>`}`;
  const tabs = [
    ["Statements", link(["knowledge"]), !path[1]],
    [conflicts, link(["knowledge", "conflicts"]), path[1]],
  ];
  return html`
    <${Heading} title="Knowledge">
      ${may("memory.remember", project) && html`<button class="primary" onClick=${add}>Add knowledge</button>`}
    <//>
    <${Tabs} label="Knowledge" tabs=${tabs} />
  `;
}

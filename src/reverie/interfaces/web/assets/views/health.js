import { account, may, reachesAll, sharedProjects } from "../account.js";
import { change, useCall } from "../api.js";
import { bytes, capitalised, compact, counted, number, shortDay } from "../format.js";
import { Answer, Facts, Heading, Notice, Panel, Stat, withCode } from "../parts/basics.js";
import { Chart } from "../parts/chart.js";
import { Action, announce } from "../parts/controls.js";
import { DeadLetters, Runs, Spend } from "../parts/digestion.js";
import { byActivity } from "../parts/projects.js";
import { isOn, nextPass, Retention } from "../parts/retention.js";
import { link } from "../route.js";
import { html } from "../ui.js";

const GRAPH = { measures: { Entries: "nodes", Links: "edges" }, format: compact };
const STORAGE = { measures: { Database: "store_bytes", Transcripts: "record_bytes" }, format: bytes };
const RUN_ENDINGS = { completed: "Digested.", skipped: "There was nothing to digest." };

// Each axis, how to read it from `status`, and the divergences that mark it.
const AXES = [
  ["Sessions", (status) => status.undigested + status.digested, []],
  ["Digested", (status) => status.digested, ["backlog", "llm_backlog", "dead_letters"]],
  ["Linked to knowledge", (status) => status.sessionNodes, ["missing_anchors", "miscounted_anchors"]],
  ["Statements and names", (status) => status.entityCount, ["no_yield"]],
  ["Open conflicts", (status) => status.topologyConflicts, ["conflicts"]],
];

// The problem and the remedy of each divergence that the server words for an operator at a terminal.
const PLAIN = {
  backlog: ["Idle sessions are not digested yet", "Choose Digest now, or run `reverie maintain`."],
  llm_backlog: ["Idle sessions wait for the model", "They are tried again at the next pass."],
  dead_letters: ["Some sessions could not be digested", "They are listed under Could not be digested."],
  missing_anchors: ["Digested sessions are not linked to their knowledge", "Run `reverie rem run --again`."],
  miscounted_anchors: ["The count of linked sessions is off", "Run `reverie verify`."],
  no_yield: ["Nothing was learnt from these sessions", "A model finds more: `reverie setup --digest-with agent`"],
  last_cycle: ["The last digestion failed or was interrupted", "The next pass tries again."],
  retention_held: ["Sessions are due for removal, and not digested yet", "They go once they are digested."],
};

function Divergence({ divergence: { code, count, problem, remedy }, project }) {
  const [plainProblem, plainRemedy] = PLAIN[code] ?? [capitalised(problem), `\`${remedy}\``];
  const review = html`<a href=${link(["knowledge", "conflicts"], { project })}>Review them</a>`;
  return html`<li class="notice warn">
    <span><b>${plainProblem}</b> (${number(count)})</span>
    <span>${code === "conflicts" ? review : withCode(plainRemedy)}</span>
  </li>`;
}

const Divergences = ({ status: { divergences }, project }) =>
  divergences.length
    ? html`<ul aria-label="What needs attention">
        ${divergences.map((each) => html`<${Divergence} divergence=${each} project=${project} />`)}
      </ul>`
    : html`<p class="notice good">Everything adds up, and nothing is overdue.</p>`;

function Axes({ status }) {
  const axis = ([label, read, codes]) => {
    const marked = status.divergences.some(({ code }) => codes.includes(code));
    return html`<${Stat} label=${label} value=${number(read(status))} marked=${marked}
      note=${marked && "Needs attention"} />`;
  };
  return html`<dl class="stats">${AXES.map(axis)}</dl>`;
}

function Growth({ samples, measures, format, label }) {
  if (!samples.length)
    return html`<p class="muted">A sample is taken on each day that <code>reverie maintain</code> runs.</p>`;
  const latest = samples.at(-1);
  const known = Object.entries(measures).filter(([, key]) => latest[key] !== null);
  const series = known.map(([name, key]) => ({ label: name, data: samples.map((sample) => sample[key]) }));
  return html`
    <p class="meta"><${Facts} of=${known.map(([name, key]) => `${name} ${format(latest[key])}`)} /></p>
    <${Chart} type="line" label=${label} labels=${samples.map(({ day }) => shortDay(day))} series=${series}
      format=${format} />
  `;
}

function DigestNow({ project }) {
  const digest = async () => {
    const run = await change("rem_run", { project });
    if (!RUN_ENDINGS[run.outcome]) throw new Error(run.failureReason ?? "It did not finish.");
    announce(RUN_ENDINGS[run.outcome]);
  };
  return may("rem.run", project) && html`<${Action} run=${digest}>Digest now<//>`;
}

function OneStore({ project }) {
  const status = useCall("status", { project });
  const runs = useCall("list_rem_runs", { project, limit: 8 });
  const letters = useCall("kg_dead_letter_list", { project, limit: 10 });
  const growth = useCall("growth", { project });
  const isHere = !sharedProjects.value.has(project);
  const ownsSettings = isHere && may("maintenance.run") && reachesAll(project);
  const settings = useCall("check_settings", ownsSettings && {}).data;
  const panel = (title, answer, Content, more = {}) =>
    html`<${Panel} title=${title}>
      <${Answer} to=${answer}>${(data) => html`<${Content} ...${data} ...${more} label=${title} />`}<//>
    <//>`;
  return html`
    <${Heading} title="Health"><${DigestNow} project=${project} /><//>
    ${settings?.notices.map((text) => html`<${Notice} tone="warn" text=${text} />`)}
    <${Answer} to=${status}>
      ${(data) => html`<${Axes} status=${data} /><${Divergences} status=${data} project=${project} />`}
    <//>
    <${Panel} title="Digestion">
      <${Spend} llm=${status.data?.llm} />
      <${Answer} to=${runs}>${(data) => html`<${Runs} ...${data} />`}<//>
    <//>
    ${panel("Could not be digested", letters, DeadLetters)}
    <div class="columns">
      ${panel("Knowledge growth", growth, Growth, GRAPH)}${panel("Storage growth", growth, Growth, STORAGE)}
    </div>
    <${Panel} title="What retention removes next">
      <${Retention} project=${project} settingsPath=${isHere ? settings?.path : "the team server's reverie.toml"} />
    <//>
  `;
}

function ProjectHealth({ project }) {
  const status = useCall("status", { project });
  const plan = useCall("retention_plan", status.data && { project, upcoming: 1 });
  const details = html`<div class="actions">
    <a href=${link(["health"], { project })}>Details</a><${DigestNow} project=${project} />
  </div>`;
  const facts = (data) => html`
    <${Divergences} status=${data} project=${project} />
    <p>${counted(data.digested + data.undigested, "session")}.</p>
  `;
  return html`<${Panel} title=${project} aside=${details}>
    <${Answer} to=${status}>${facts}<//>
    <${Answer} to=${plan}>${(data) => html`<p>${isOn(data) ? nextPass(data) : "Retention is off."}</p>`}<//>
  <//>`;
}

/** A joined laptop has two stores, each with its own settings, so their figures are never added up. */
function TwoStores({ projects }) {
  const storeOf = (name) => (sharedProjects.value.has(name) ? "On the team server" : "On this machine");
  const store = ([title, names]) => html`<section aria-label=${title}>
    <h2 class="label">${title}</h2>
    ${names.map((name) => html`<${ProjectHealth} key=${name} project=${name} />`)}
  </section>`;
  return html`<div class="narrow">
    <${Heading} title="Health" />
    <${Answer} to=${projects}>${() => [...Map.groupBy(byActivity(projects), storeOf)].map(store)}<//>
  </div>`;
}

export default function Health({ query: { project }, projects }) {
  if (account.value.identity.server && !project) return html`<${TwoStores} projects=${projects} />`;
  return html`<${OneStore} project=${project} />`;
}

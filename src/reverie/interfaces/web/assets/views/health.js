import { change, may, useCall } from "../api.js";
import {
  bytes,
  capitalised,
  compact,
  counted,
  dateTime,
  duration,
  number,
  shortDay,
  shortId,
  words,
} from "../format.js";
import { Answer, Badge, Facts, Heading, Panel, Stat, Table, When } from "../parts/basics.js";
import { Chart } from "../parts/chart.js";
import { Action, announce } from "../parts/controls.js";
import { link, sessionLink } from "../route.js";
import { html } from "../ui.js";

const LISTED = 10;
const PHASES = {
  sessionQuery: "Find due sessions",
  memorySessionIngest: "Anchor messages",
  triVector: "Extract knowledge",
  topology: "Find conflicts",
  gapSession: "Find gaps",
};
const GRAPH = { measures: { Nodes: "nodes", Edges: "edges" }, format: compact };
const STORAGE = { measures: { Database: "store_bytes", Transcripts: "record_bytes" }, format: bytes };
const TONES = { completed: "good", failed: "bad", interrupted: "bad", running: "warn" };

// Each axis, how to read it from `status`, and the divergences that mark it.
const AXES = [
  ["Sessions", (status) => status.undigested + status.digested, []],
  ["Digested", (status) => status.digested, ["backlog", "llm_backlog", "dead_letters"]],
  ["Session nodes", (status) => status.sessionNodes, ["missing_anchors", "miscounted_anchors"]],
  ["Knowledge nodes", (status) => status.entityCount, ["no_yield"]],
  ["Open conflicts", (status) => status.topologyConflicts, ["conflicts"]],
];

function Axes({ status }) {
  const { divergences } = status;
  const axis = ([label, read, codes]) => {
    const marked = divergences.some(({ code }) => codes.includes(code));
    return html`<${Stat} label=${label} value=${number(read(status))} marked=${marked}
      note=${marked && "Needs attention"} />`;
  };
  const divergence = ({ code, count, problem, remedy }) => html`<li class="notice warn">
    <span><b>${capitalised(problem)}</b> (${number(count)})</span>
    ${
      code === "conflicts"
        ? html`<a href=${link(["knowledge", "conflicts"])}>Review them</a>`
        : html`<code>${remedy}</code>`
    }
  </li>`;
  return html`
    <dl class="stats">${AXES.map(axis)}</dl>
    ${
      divergences.length
        ? html`<ul aria-label="Divergences">${divergences.map(divergence)}</ul>`
        : html`<p class="notice good">Everything adds up, and nothing is overdue.</p>`
    }
  `;
}

function Run({ run }) {
  const phases = {
    Phase: ({ phase }) => PHASES[phase] ?? phase,
    Status: ({ status }) => html`<${Badge} tone=${TONES[status]}>${status}<//>`,
    Details: ({ details }) =>
      html`<${Facts} of=${Object.entries(details ?? {}).map(([name, count]) => `${words(name)} ${number(count)}`)} />`,
    Time: ({ wallClockMs }) => duration(wallClockMs),
  };
  const reasons = [run.reason, run.reasonCode].filter((reason) => reason && reason !== "ok");
  const failures = run.perSessionStates.filter((state) => state.failureReasons.length);
  return html`<details class="fold run">
    <summary>
      <${Badge} tone=${TONES[run.outcome]}>${run.outcome}<//><b>${dateTime(run.startedAt)}</b>
      <span class="gist">${reasons.map(words).join(", ")}</span>
      <span class="phases" aria-hidden="true">
        ${run.perPhaseStates.map(({ phase, status }) => html`<span class=${TONES[status]} title=${PHASES[phase]} />`)}
      </span>
      <span class="numeric">${duration(run.wallClockMs ?? 0)}</span>
    </summary>
    ${run.failureReason && html`<p class="notice bad">${run.failureReason}</p>`}
    <${Table} label="Phases" columns=${phases} numeric=${["Time"]} rows=${run.perPhaseStates} />
    ${failures.map((state) => html`<p class="small"><b>${state.sessionId}</b>: ${state.failureReasons.join("; ")}</p>`)}
  </details>`;
}

const Runs = ({ runs }) =>
  runs.length
    ? runs.map((run) => html`<${Run} key=${run.runId} run=${run} />`)
    : html`<p class="muted">No cycle has run yet. <code>reverie maintain</code> runs one.</p>`;

function DeadLetters({ dead_letters: letters, total }) {
  if (!total) return html`<p class="muted">None. A session lands here when digestion has used up its attempts.</p>`;
  const letter = ({ id, project, artifact_id: session, attempts, dead_lettered_at: at, errors }) => {
    const reprocess = async () => {
      const { run } = await change("kg_dead_letter_reprocess", { dead_letter_ids: [id], process_now: true });
      if (run?.outcome === "failed") throw new Error(`It failed again: ${run.failureReason}`);
    };
    return html`<li key=${id} class="letter">
      <div>
        ${session ? html`<a href=${sessionLink(project, session)}>${session}</a>` : id}
        <p class="small">${errors.at(-1)?.error_type}: ${errors.at(-1)?.message}</p>
        <div class="meta"><${Facts} of=${[project, counted(attempts, "attempt"), html`<${When} at=${at} />`]} /></div>
      </div>
      ${
        may("kg.admin.historical_consolidation") &&
        html`<${Action} run=${reprocess} done="Back in the queue.">Reprocess<//>`
      }
    </li>`;
  };
  return html`<ul>${letters.map(letter)}</ul>
    ${total > letters.length && html`<p class="muted small">The oldest ${letters.length} of ${number(total)}.</p>`}`;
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

function Retention({ metadata_only_after: reduceAfter, retire_after: retireAfter, reduced, retired, held, upcoming }) {
  if (!reduceAfter && !retireAfter) {
    return html`<p class="muted">
      Retention is off, so nothing is removed. <code>[storage.retention]</code> in <code>reverie.toml</code> turns
      it on.
    </p>`;
  }
  const marked = (removals, state) => removals.map((removal) => ({ ...removal, state }));
  const rows = [...marked([...retired, ...reduced], "Due now"), ...marked(held, "Held until digested"), ...upcoming];
  const columns = {
    Session: ({ project, session }) => html`<a href=${sessionLink(project, session)}>${shortId(session)}</a>`,
    Project: (row) => row.project,
    Action: (row) => (row.action === "reduce" ? "Reduce to metadata" : "Retire"),
    When: (row) => row.state ?? html`<${When} at=${row.due_at} />`,
    Size: (row) => bytes(row.bytes),
  };
  const rules = [
    reduceAfter && `Reduced after ${reduceAfter} idle`,
    retireAfter && `Retired after ${retireAfter} idle`,
  ];
  return html`
    <p class="meta"><${Facts} of=${[...rules, rows.length > LISTED && `The first ${LISTED}`]} /></p>
    ${
      rows.length
        ? html`<${Table} label="Removals" columns=${columns} numeric=${["Size"]} rows=${rows.slice(0, LISTED)} />`
        : html`<p class="muted">Nothing is due.</p>`
    }
  `;
}

export default function Health({ query: { project } }) {
  const status = useCall("status", { project });
  const runs = useCall("list_rem_runs", { project, limit: 8 });
  const letters = useCall("kg_dead_letter_list", { project, limit: LISTED });
  const growth = useCall("growth", { project });
  const plan = useCall("retention_plan", { project });
  const digest = async () => {
    const run = await change("rem_run", { project });
    announce(run.failureReason ?? `The cycle was ${run.outcome}.`, run.outcome === "failed");
  };
  const panel = (title, answer, Content, more = {}) =>
    html`<${Panel} title=${title}>
      <${Answer} to=${answer}>${(data) => html`<${Content} ...${data} ...${more} label=${title} />`}<//>
    <//>`;
  return html`
    <${Heading} title="Health">${may("rem.run") && html`<${Action} run=${digest}>Digest now<//>`}<//>
    <${Answer} to=${status}>${(data) => html`<${Axes} status=${data} />`}<//>
    ${panel("REM runs", runs, Runs)}${panel("Dead letters", letters, DeadLetters)}
    <div class="columns">
      ${panel("Graph growth", growth, Growth, GRAPH)}
      ${panel("Storage growth", growth, Growth, STORAGE)}
    </div>
    ${panel("What retention removes next", plan, Retention)}
  `;
}

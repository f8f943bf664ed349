// Digestion's latest runs, the sessions that it gave up on, and what its model has cost today.
import { may } from "../account.js";
import { change } from "../api.js";
import { compact, counted, dateTime, dollars, duration, number, words } from "../format.js";
import { sessionLink } from "../route.js";
import { html } from "../ui.js";
import { Badge, Facts, Notice, Table, When, withCode } from "./basics.js";
import { Action } from "./controls.js";

const PHASES = {
  sessionQuery: "Find due sessions",
  memorySessionIngest: "Link messages",
  triVector: "Extract knowledge",
  topology: "Find conflicts",
  gapSession: "Find gaps",
};
const TONES = { completed: "good", failed: "bad", interrupted: "bad", running: "warn" };

function Run({ run }) {
  const phases = {
    Phase: ({ phase }) => PHASES[phase] ?? phase,
    Status: ({ status }) => html`<${Badge} tone=${TONES[status]}>${status}<//>`,
    Details: ({ details }) =>
      html`<${Facts} of=${Object.entries(details ?? {}).map(([name, count]) => `${words(name)} ${number(count)}`)} />`,
    Time: ({ wallClockMs }) => duration(wallClockMs),
  };
  const failures = run.perSessionStates.filter((state) => state.failureReasons.length);
  return html`<details class="fold run">
    <summary>
      <${Badge} tone=${TONES[run.outcome]}>${run.outcome}<//><b>${dateTime(run.startedAt)}</b>
      <span class="phases" aria-hidden="true">
        ${run.perPhaseStates.map(({ phase, status }) => html`<span class=${TONES[status]} title=${PHASES[phase]} />`)}
      </span>
      <span class="numeric">${duration(run.wallClockMs ?? 0)}</span>
    </summary>
    ${run.failureReason && html`<p class="notice bad">${withCode(run.failureReason)}</p>`}
    <${Table} label="Phases" columns=${phases} numeric=${["Time"]} rows=${run.perPhaseStates} />
    ${failures.map((state) => html`<p class="small"><b>${state.sessionId}</b>: ${state.failureReasons.join("; ")}</p>`)}
  </details>`;
}

export const Runs = ({ runs }) =>
  runs.length
    ? runs.map((run) => html`<${Run} key=${run.runId} run=${run} />`)
    : html`<p class="muted">Nothing has been digested yet. <code>reverie maintain</code> does it.</p>`;

export function DeadLetters({ dead_letters: letters, total }) {
  if (!total) return html`<p class="muted">None. A session lands here when digestion has used up its attempts.</p>`;
  const letter = ({ id, project, artifact_id: session, attempts, dead_lettered_at: at, errors }) => {
    const reprocess = async () => {
      const { run } = await change("kg_dead_letter_reprocess", { dead_letter_ids: [id], process_now: true });
      if (run?.outcome === "failed") throw new Error(`It failed again: ${run.failureReason}`);
    };
    return html`<li key=${id} class="letter">
      <div>
        ${session ? html`<a href=${sessionLink(project, session)}>${session}</a>` : id}
        <p class="small">${withCode(errors.at(-1)?.message ?? "")}</p>
        <div class="meta"><${Facts} of=${[project, counted(attempts, "attempt"), html`<${When} at=${at} />`]} /></div>
      </div>
      ${
        may("kg.admin.historical_consolidation", project) &&
        html`<${Action} run=${reprocess} done="Back in the queue.">Try again<//>`
      }
    </li>`;
  };
  return html`<ul>${letters.map(letter)}</ul>
    ${total > letters.length && html`<p class="muted small">The oldest ${letters.length} of ${number(total)}.</p>`}`;
}

export function Spend({ llm }) {
  if (!llm) return null;
  const { provider, model, calls, tokens, daily_token_budget: budget, cost_usd: cost, pauses } = llm;
  const facts = [
    `Digests with ${model ?? (provider === "agent" ? "your agent" : provider)}`,
    `${counted(calls, "call")} today`,
    `${compact(tokens)}${budget ? ` of ${compact(budget)}` : ""} tokens`,
    cost > 0 && dollars(cost),
  ];
  const paused = (pause) => `${pause.provider} is paused until ${dateTime(pause.until)}. ${pause.message}`;
  return html`
    <p class="meta"><${Facts} of=${facts} /></p>
    ${pauses.map((pause) => html`<${Notice} tone="warn" text=${paused(pause)} />`)}
  `;
}

// A session's events as a chat. Messages stand in the open; tool calls, thinking and subagents are folded.
import { useSnapshot } from "../api.js";
import { capitalised, clock, counted, date, shortened } from "../format.js";
import { sessionLink, useKept } from "../route.js";
import { html, useLayoutEffect } from "../ui.js";
import { Badge, Problem, When } from "./basics.js";
import { Markdown } from "./markdown.js";
import { marked, spansFor } from "./marks.js";
import { Arguments, argumentsOf, gistOf } from "./tool-calls.js";

const STEP_NAMES = { thinking: "Thinking", injected: "Injected context", tool_result: "Result", tool_call: "Tool" };

/** Neighbouring events with the same key, as lists. An event whose key is null stands alone. */
function runs(events, keyOf) {
  const found = [];
  for (const event of events) {
    const key = keyOf(event);
    if (key !== null && found.length && key === keyOf(found.at(-1)[0])) found.at(-1).push(event);
    else found.push([event]);
  }
  return found;
}

const holds = (events, at) => events.some((event) => event.sequence === at);
const marking = (event, at) => (event.sequence === at ? { "aria-current": "true", tabindex: -1 } : {});

/** Its content is built only while it is open. A marked event inside opens it. */
function Fold({ events, at, summary, kind, children: content }) {
  const [open, setOpen] = useKept(`${kind} ${events[0].sequence}`, holds(events, at));
  useLayoutEffect(() => void (holds(events, at) && setOpen(true)), [at, holds(events, at)]);
  return html`<details class="fold ${kind}" open=${open} onToggle=${(event) => setOpen(event.target.open)}>
    <summary>${summary}</summary>
    ${open && html`<div class="folded">${content()}</div>`}
  </details>`;
}

function Content({ event, marks }) {
  const named = argumentsOf(event);
  if (named) return html`<${Arguments} named=${named} marks=${marks} />`;
  if (event.type === "message") return html`<${Markdown} text=${event.text} marks=${marks} />`;
  return html`<pre>${event.text ? marked(event.text, spansFor(event.text, marks)) : "(empty)"}</pre>`;
}

/** The marked event is read whole, since what was looked for may lie past the cut. */
function Text({ event, session, at, find, passage }) {
  const isMarked = event.sequence === at;
  const [isWhole, setWhole] = useKept(`whole ${event.sequence}`, isMarked);
  const place = { session: session.id, project: session.project, around: event.sequence, limit: 1 };
  const whole = useSnapshot("show_session", event.truncated && isWhole && place);
  if (event.text === null) return html`<p class="removed">Text removed</p>`;
  const shown = whole.data?.events[0] ?? event;
  const rest = html`<button class="plain link" onClick=${() => setWhole(true)}>Show the rest</button>`;
  return html`<div aria-busy=${Boolean(whole.busy)}>
    <${Content} event=${shown} marks=${{ find, passage: isMarked && passage }} />
    ${whole.error && html`<${Problem} error=${whole.error} retry=${whole.retry} />`}
    ${shown.truncated && !isWhole && rest}
  </div>`;
}

const Message = ({ event, ...place }) =>
  html`<article class="message ${event.actor === "user" ? "user" : ""}" ...${marking(event, place.at)}>
    <div class="meta">
      <b>${event.speaker ?? capitalised(event.actor)}</b>
      <a class="muted" href=${sessionLink(place.session.project, place.session.id, event.sequence)}>
        <${When} at=${event.at} format=${clock} />
      </a>
    </div>
    <${Text} event=${event} ...${place} />
  </article>`;

/** A tool call with its result, or another event that is not a message. */
function Step({ events, ...place }) {
  const [first] = events;
  const named = argumentsOf(first);
  const gist = named ? gistOf(named) : (first.text ?? "");
  const summary = html`
    <b>${first.tool ?? STEP_NAMES[first.type] ?? first.type}</b>
    <span class="gist">${shortened(gist, 200)}</span>
    ${events.some((event) => event.failed) && html`<${Badge} tone="bad">failed<//>`}
  `;
  const part = (event) =>
    html`<div key=${event.sequence} ...${marking(event, place.at)}><${Text} event=${event} ...${place} /></div>`;
  return html`<${Fold} kind="step" summary=${summary} events=${events} at=${place.at}>${() => events.map(part)}<//>`;
}

function Steps({ events, ...place }) {
  const steps = [...Map.groupBy(events, (event) => event.call_id ?? event.sequence).values()];
  const drawn = () => steps.map((step) => html`<${Step} key=${step[0].sequence} events=${step} ...${place} />`);
  if (steps.length === 1) return drawn();
  const calls = events.filter((event) => event.type === "tool_call");
  const failures = events.filter((event) => event.failed).length;
  const summary = html`
    <b>${calls.length ? counted(calls.length, "tool call") : counted(steps.length, "step")}</b>
    <span class="gist">${[...new Set(calls.map((event) => event.tool))].join(", ")}</span>
    ${failures > 0 && html`<${Badge} tone="bad">${failures} failed<//>`}
  `;
  return html`<${Fold} kind="steps" summary=${summary} events=${events} at=${place.at}>${drawn}<//>`;
}

function Subagent({ events, ...place }) {
  const task = events.find((event) => event.type === "message")?.text ?? events[0].stream;
  const summary = html`<b>Subagent</b><span class="gist">${shortened(task, 200)}</span>
    <span>${counted(events.length, "event")}</span>`;
  return html`<${Fold} kind="subagent" summary=${summary} events=${events} at=${place.at}>
    ${() => html`<${Chat} events=${events} stream=${events[0].stream} ...${place} />`}
  <//>`;
}

/** `at` is the event to mark, `passage` what to mark in it, and `find` what to mark everywhere.
 * `stream` is the subagent whose own chat this is. */
export function Chat({ events, stream, ...place }) {
  const isAside = (event) => event.stream !== stream;
  const keyOf = (event) => (isAside(event) ? `of ${event.stream}` : event.type === "message" ? null : "steps");
  let lastDay;
  return runs(events, keyOf).flatMap((run) => {
    const [first] = run;
    const key = first.sequence;
    if (isAside(first)) return html`<${Subagent} key=${key} events=${run} ...${place} />`;
    if (first.type !== "message") return html`<${Steps} key=${key} events=${run} ...${place} />`;
    const day = date(first.at);
    const divider = day !== lastDay && !stream ? [html`<p key="day ${key}" class="day">${day}</p>`] : [];
    lastDay = day;
    return [...divider, html`<${Message} key=${key} event=${first} ...${place} />`];
  });
}

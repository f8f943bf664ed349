import { counted, number } from "../format.js";
import { Answer, Badge, Empty, Facts, Heading, When, withCode } from "../parts/basics.js";
import { Citations, isQuotable } from "../parts/citations.js";
import { Action } from "../parts/controls.js";
import { Editor } from "../parts/editor.js";
import { originOf, TypeBadge, useOpenConflicts } from "../parts/nodes.js";
import { keyOf, mayJudge, useReviewQueue } from "../parts/review-queue.js";
import { link, nodeLink } from "../route.js";
import { html, useLayoutEffect, useRef, useState } from "../ui.js";

// For each kind of item: its name, and what accepting and rejecting it do.
const KINDS = {
  note: { name: "New", accept: "Accept", drop: "Reject" },
  change: { name: "Change of mind", accept: "Accept", drop: "Bring back the earlier" },
  withdrawal: { name: "An agent would drop this", accept: "Drop it", drop: "Keep it" },
};
const KEYS = { "J K": "Move", X: "Select", A: "Accept", R: "Reject", E: "Edit", U: "Undo" };

function Item({ item, queue, index, isEditing, setEditing }) {
  const { kind, node, replacement, reason } = item;
  const latest = replacement ?? node;
  const isCurrent = index === queue.cursor();
  const showsSource = isCurrent && latest.citations.some(isQuotable);
  const verdict = (name) =>
    html`<${Action} class="plain ${name}" run=${async () => queue.judge(name, [item])}>${KINDS[kind][name]}<//>`;
  // Moving the cursor shifts the rows, which must not happen between two ticks.
  const onClick = (event) => event.target.closest("a, button, input, textarea") || queue.moveTo(index);
  const tools = html`<span class="tools">
    ${verdict("accept")}<button class="plain" onClick=${() => setEditing(keyOf(item))}>Edit</button>${verdict("drop")}
  </span>`;
  return html`<li class="line reviewed" aria-current=${isCurrent ? "true" : null} onClick=${onClick}>
    <input type="checkbox" aria-label="Select: ${latest.text}" disabled=${!mayJudge(item)}
      checked=${queue.isTicked(item)} onChange=${() => queue.tick([item])} />
    ${replacement && html`<p class="earlier" dir="auto"><span class="unseen">Before: </span>${withCode(node.text)}</p>`}
    <a class="said title" dir="auto" href=${nodeLink(latest.id)}>${withCode(latest.text)}</a>
    ${reason && html`<p class="aside-line" dir="auto">Why: ${withCode(reason)}</p>`}
    <div class="meta">
      ${kind !== "note" && html`<${Badge} tone="warn">${KINDS[kind].name}<//>`}<${TypeBadge} node=${latest} />
      <${Facts} of=${[html`<${When} at=${latest.said_at} />`, node.project, originOf(latest)]} />
      ${mayJudge(item) && !isEditing && tools}
    </div>
    ${isEditing && html`<${Editor} id=${latest.id} text=${latest.text} onClose=${() => setEditing(null)} />`}
    ${showsSource && html`<div class="source"><${Citations} node=${latest} atOnce=${1} /></div>`}
  </li>`;
}

function useKeys(queue, setEditing) {
  const current = () => queue.items()[queue.cursor()];
  const move = (by) => () => queue.moveTo(queue.cursor() + by);
  const commands = useRef();
  commands.current = {
    j: move(1),
    arrowdown: move(1),
    k: move(-1),
    arrowup: move(-1),
    x: () => current() && queue.tick([current()]),
    a: () => queue.judge("accept"),
    r: () => queue.judge("drop"),
    e: () => current() && mayJudge(current()) && setEditing(keyOf(current())),
    u: queue.undo,
  };
  useLayoutEffect(() => {
    const onKeyDown = (event) => {
      const key = event.key.toLowerCase();
      const isTyping = event.target.closest("textarea, select, dialog");
      if (!commands.current[key] || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      if (!(event.repeat && "aru".includes(key))) commands.current[key](); // A held key must not empty the queue.
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}

function Selection({ queue }) {
  const open = queue.items().filter(mayJudge);
  const count = open.filter(queue.isTicked).length;
  const key = ([keys, meaning]) =>
    html`<span>${keys.split(" ").map((each) => html`<kbd>${each}</kbd>`)} ${meaning}</span>`;
  if (!open.length) return html`<p class="notice">Your token cannot review these. An admin's can.</p>`;
  return html`<div class="toolbar selection">
    <label class="inline">
      <input type="checkbox" checked=${count === open.length} onChange=${() => queue.tick(open)} />Select all
    </label>
    <button disabled=${!count} onClick=${() => queue.judge("accept")}>Accept ${count || ""}</button>
    <button disabled=${!count} onClick=${() => queue.judge("drop")}>Reject ${count || ""}</button>
    <span class="keys">${Object.entries(KEYS).map(key)}</span>
  </div>`;
}

export default function Review({ query: { project } }) {
  const queue = useReviewQueue(project);
  const [editing, setEditing] = useState(null);
  const conflicts = useOpenConflicts(project);
  const conflictsLink = link(["knowledge", "conflicts"]);
  const items = queue.items();
  const frame = useRef();
  useKeys(queue, setEditing);
  useLayoutEffect(() => {
    frame.current.querySelector(".reviewed[aria-current]")?.scrollIntoView({ block: "nearest" });
  }, [queue.cursor()]);
  const row = (item, index) => html`<${Item} key=${keyOf(item)} item=${item} queue=${queue} index=${index}
    isEditing=${editing === keyOf(item)} setEditing=${setEditing} />`;
  const list = ({ total, items: read }) => {
    if (!items.length) {
      return html`<${Empty} title="Nothing to review">New notes and changes of mind wait here for a look.<//>`;
    }
    return html`
      <${Selection} queue=${queue} />
      <ul class="rows">${items.map(row)}</ul>
      ${total > read.length && html`<p class="more muted">${number(total - read.length)} more follow as you go.</p>`}
    `;
  };
  return html`<div class="narrow" ref=${frame}>
    <${Heading} title="Review">
      ${conflicts > 0 && html`<a class="button" href=${conflictsLink}>${counted(conflicts, "conflict")}</a>`}
    <//>
    <p class="muted under-heading">What was learnt without your say. What you accept counts as your own word.</p>
    <${Answer} to=${queue.answer}>${list}<//>
  </div>`;
}

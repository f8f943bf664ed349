// Erasing cannot be undone, so the dialog first shows what a dry run would take.
import { may } from "../account.js";
import { call, refresh, useAnswer } from "../api.js";
import { counted, number } from "../format.js";
import { html, useState } from "../ui.js";
import { Answer, Table, withCode } from "./basics.js";
import { isQuotable, readCited } from "./citations.js";
import { announce, Check, Dialog, openDialog } from "./controls.js";

const COUNTED = {
  sessions: "Sessions",
  messages: "Messages",
  lines: "Lines of transcript",
  nodes: "Statements",
  items: "Work items",
  other: "Titles and other texts",
};

function Counts({ plan }) {
  const columns = { "To be erased": ([key]) => COUNTED[key], Count: ([, count]) => number(count) };
  const rows = Object.entries(plan).filter(([key, count]) => key in COUNTED && count > 0);
  const titles = (plan.touched ?? []).map((session) => `“${session.title ?? session.id}”`);
  return html`
    <${Table} label="What goes" columns=${columns} numeric=${["Count"]} rows=${rows} />
    ${titles.length > 1 && html`<p dir="auto">These sessions change: ${withCode(titles.join(", "))}</p>`}
  `;
}

/** The passages that a statement was learnt from, each with the number of the project's messages that hold it. */
async function readPassages(node, signal) {
  const texts = new Set();
  for (const citation of node.citations.filter(isQuotable)) {
    const { text, span } = await readCited(node, citation, signal);
    if (span) texts.add(text.slice(...span));
  }
  const passages = [];
  for (const text of texts) {
    const { messages } = await call("erase", { text, project: node.project, dry_run: true }, signal);
    passages.push({ text, messages });
  }
  return passages;
}

const Passages = ({ passages, ...choice }) =>
  passages.length > 0 &&
  html`
    <p>It was learnt from these words. They stay in their session, and can be found, unless you erase them too.</p>
    ${passages.map(
      ({ text, messages }) => html`<blockquote dir="auto">
        ${withCode(text)} <span class="muted small">In ${counted(messages, "message")} of this project</span>
      </blockquote>`,
    )}
    <${Check} label="Erase these words at the source too" ...${choice} />
  `;

/** The server's advice on a statement's sources is for a terminal. This dialog offers to erase them instead. */
async function readPlan(target, signal) {
  const plan = await call("erase", { ...target, dry_run: true }, signal);
  return { ...plan, notices: plan.notices.filter((notice) => !notice.startsWith("Its source messages remain")) };
}

function Erase({ noun, target, node, next }) {
  const plan = useAnswer(target, (signal) => readPlan(target, signal));
  const source = useAnswer(node?.id, (signal) => readPassages(node, signal));
  const [withSource, setWithSource] = useState(false);
  const submit = async () => {
    await call("erase", target);
    for (const { text } of withSource ? source.data : []) await call("erase", { text, project: node.project });
    announce("Erased.");
    location.replace(next);
    refresh();
  };
  return html`<${Dialog} title="Erase this ${noun}?" verb="Erase for good" danger
    disabled=${!plan.data || source.busy} submit=${submit}>
    <p>Its text is removed from the store, and importing again does not bring it back. This cannot be undone.</p>
    <${Answer} to=${plan}>${(found) => html`<${Counts} plan=${found} />`}<//>
    <${Answer} to=${source}>
      ${(passages) => html`<${Passages} passages=${passages} value=${withSource} onChange=${setWithSource} />`}
    <//>
  <//>`;
}

/** `target` is the arguments of `erase`, `node` the statement if it is one, and `next` where to go afterwards. */
export const EraseButton = (given) =>
  may("memory.erase", given.project) &&
  html`<button class="risky" onClick=${() => openDialog(html`<${Erase} ...${given} />`)}>Erase</button>`;

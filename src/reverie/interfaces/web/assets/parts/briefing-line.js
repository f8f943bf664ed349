// One line of the briefing, with its source and what can be done to it.
import { may, mayVouch } from "../account.js";
import { change, useSnapshot } from "../api.js";
import { isDay } from "../days.js";
import { date, mediumDay } from "../format.js";
import { nodeLink, sessionLink, useKept } from "../route.js";
import { html, useState } from "../ui.js";
import { Answer, Badge, Facts, withCode } from "./basics.js";
import { Citations, LONGEST_MARK } from "./citations.js";
import { Action, announce } from "./controls.js";
import { Editor } from "./editor.js";
import { Icon } from "./icons.js";

async function judge(id, verdict, said) {
  await change("review_node", { id, verdict });
  announce(said, { undo: () => change("review_node", { id, verdict: "undo" }).then(() => announce("Undone.")) });
}

function Tools({ line: { node: id, project, pinned, confirmed }, edit }) {
  const tool = (icon, verb, run) =>
    html`<${Action} key=${icon} class="plain ${icon}" run=${run}><${Icon} name=${icon} />${verb}<//>`;
  const isPerson = mayVouch("memory.confirm", project);
  const confirm = () => judge(id, "accept", "Confirmed. It now counts as your word.");
  const pin = () => change("pin_node", { id, pinned: !pinned });
  return html`<span class="tools">
    ${isPerson && !confirmed && tool("confirm", "Confirm", confirm)}
    ${isPerson && tool("pin", pinned ? "Unpin" : "Pin", pin)}
    ${may("memory.remember", project) && tool("edit", "Edit", async () => edit())}
    ${isPerson && tool("drop", "Drop", () => judge(id, "drop", "Dropped. Agents are no longer told it."))}
  </span>`;
}

function LaterWord({ word: { text, at, session, sequence }, project }) {
  const when = `Later, on ${date(at)}`;
  const href = session && sessionLink(project, session, sequence, text.slice(0, LONGEST_MARK));
  return html`<p class="aside-line" dir="auto">${href ? html`<a href=${href}>${when}</a>` : when}: “${withCode(text)}”</p>`;
}

const Source = ({ node }) =>
  html`<div class="source"><${Citations} node=${node} /><a href=${nodeLink(node.id)}>Its history</a></div>`;

export function BriefingLine({ line }) {
  const { node: id, project, session, sequence } = line;
  const [isEditing, setEditing] = useState(false);
  const [showsSource, setShowsSource] = useKept(`source ${id}`, false);
  // The line may hold only the start of a long statement, so an edit begins from the stored text.
  const stored = useSnapshot("kg_get_node", (isEditing || showsSource) && { id });
  const source = id
    ? html`<button class="plain link" aria-expanded=${showsSource} onClick=${() => setShowsSource(!showsSource)}>
        Source
      </button>`
    : session && html`<a href=${sessionLink(project, session, sequence)}>Source</a>`;
  const labels = line.source
    .split(", ")
    .filter((label) => label !== id && !label.startsWith("session "))
    .map((label) => (isDay(label) ? mediumDay(label) : label));
  const details = (node) => html`
    ${isEditing && html`<${Editor} id=${id} text=${node.text} onClose=${() => setEditing(false)} />`}
    ${showsSource && html`<${Source} node=${node} />`}
  `;
  return html`<li class="line ${id ? "" : "fixed"}">
    <p class="said" dir="auto">${withCode(line.text)}</p>
    ${line.quote && html`<p class="aside-line" dir="auto">Their words: “${withCode(line.quote)}”</p>`}
    ${line.later?.map((word) => html`<${LaterWord} word=${word} project=${project} />`)}
    <div class="meta">
      ${line.pinned && html`<${Badge} tone="accent">pinned<//>`}
      <${Facts} of=${[...labels, source]} />
      ${id && !isEditing && html`<${Tools} line=${line} edit=${() => setEditing(true)} />`}
    </div>
    ${(isEditing || showsSource) && html`<${Answer} to=${stored}>${details}<//>`}
  </li>`;
}

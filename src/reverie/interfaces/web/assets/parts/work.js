// What a session did: how it ended, what is open, and its files and commits.
import { counted } from "../format.js";
import { link, sessionLink, useKept } from "../route.js";
import { html } from "../ui.js";
import { Panel } from "./basics.js";
import { More } from "./controls.js";
import { Excerpt } from "./excerpts.js";

const AT_ONCE = 8;

export function Summary({ session: { summary }, work }) {
  const open = work?.open ?? [];
  if (!summary && !open.length) return null;
  return html`<${Panel} title="Summary">
    ${summary && html`<p dir="auto"><${Excerpt} text=${summary} /></p>`}
    ${open.length > 0 && html`<h3 class="label">Still open</h3>`}
    <ul class="bullets">${open.map((text) => html`<li dir="auto"><${Excerpt} text=${text} /></li>`)}</ul>
  <//>`;
}

function Listing({ title, rows, children: draw }) {
  const [isWhole, setWhole] = useKept(title, false);
  if (!rows?.length) return null;
  const shown = isWhole ? rows : rows.slice(0, AT_ONCE);
  return html`<${Panel} title=${title} aside=${html`<span class="muted small">${rows.length}</span>`}>
    <ul class="listing">${shown.map((row) => html`<li>${draw(row)}</li>`)}</ul>
    <${More} run=${shown.length < rows.length && (() => setWhole(true))} />
  <//>`;
}

export function Work({ session: { project, id }, work }) {
  const file = ({ path, edits, sequence }) => html`
    <a class="path" href=${sessionLink(project, id, sequence)}>${path}</a>
    <a class="muted small" href=${link(["sessions"], { project, file: path })} title="Every session that edited it">
      ${counted(edits, "edit")}
    </a>
  `;
  const commit = ({ hash, subject, sequence }) => html`
    <a href=${sessionLink(project, id, sequence)} dir="auto">${subject || "A commit"}</a>
    ${hash && html`<code>${hash.slice(0, 7)}</code>`}
  `;
  return html`
    <${Listing} title="Files edited" rows=${work.files}>${file}<//>
    <${Listing} title="Commits" rows=${work.commits}>${commit}<//>
    ${work.resume && html`<${Panel} title="To carry on"><pre>${work.resume}</pre><//>`}
  `;
}

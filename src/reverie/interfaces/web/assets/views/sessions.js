import { usePages } from "../api.js";
import { Answer, Empty, NoHistory } from "../parts/basics.js";
import { LiveInput, More } from "../parts/controls.js";
import { SessionList, SessionsHeading } from "../parts/sessions.js";
import { filterOf } from "../route.js";
import { html } from "../ui.js";

const FILTERS = { file: "Edited this file", branch: "On this branch", commit: "Made this commit" };
const HINTS = {
  file: "Write a file's whole path, from the root of its repository.",
  branch: "Write a branch's whole name.",
  commit: "Write a commit's hash, or the start of one.",
};

export default function Sessions({ path, query: { project, file, branch, commit } }) {
  const listed = usePages("list_sessions", { project, file, branch, commit }, "sessions");
  const filter = ([name, label]) =>
    html`<${LiveInput} class="shares" type="search" aria-label=${label} placeholder=${label} ...${filterOf(name)} />`;
  const hints = Object.entries({ file, branch, commit }).flatMap(([name, typed]) => (typed ? [HINTS[name]] : []));
  const nothing = hints.length ? html`<${Empty} title="No session fits">${hints.join(" ")}<//>` : html`<${NoHistory} />`;
  return html`<div class="narrow">
    <${SessionsHeading} path=${path} />
    <div class="toolbar">${Object.entries(FILTERS).map(filter)}</div>
    <${Answer} to=${listed}>
      ${({ sessions }) => (sessions.length ? html`<${SessionList} sessions=${sessions} />` : nothing)}
    <//>
    <${More} run=${listed.more} />
  </div>`;
}

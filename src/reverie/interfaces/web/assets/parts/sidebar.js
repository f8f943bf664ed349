// The choice of project and view, and who is signed in.
import { account, may, signOut } from "../account.js";
import { useCall } from "../api.js";
import { capitalised, compact } from "../format.js";
import { link, refine, route } from "../route.js";
import { chooseTheme, theme } from "../theme.js";
import { html } from "../ui.js";
import { Notice } from "./basics.js";
import { Select } from "./controls.js";
import { Icon, Logo } from "./icons.js";

export const SECTIONS = ["briefing", "review", "search", "sessions", "knowledge", "board", "health", "usage"];

const SERVER_TROUBLES = {
  unreachable: "The team server does not answer.",
  refused: "The team server no longer accepts this machine's token. Join again with a new one.",
};

export function ServerTrouble() {
  const trouble = SERVER_TROUBLES[account.value.identity.server?.state];
  return trouble && html`<${Notice} tone="warn" text="${trouble} Your private projects work as usual." />`;
}

export function Sidebar({ section, projects, project }) {
  const { name, role } = account.value.identity;
  const other = theme.use() === "dark" ? "light" : "dark";
  const names = new Set([...(projects.data?.projects ?? []).map((each) => each.name), ...(project ? [project] : [])]);
  const waiting = useCall("list_review", may("memory.recall", project) && { project, limit: 1 }).data?.total;
  const choose = (chosen) => {
    if (route.value.path.length > 2) location.hash = link([section], { project: chosen });
    else refine({ project: chosen, branch: "" });
  };
  const entry = (each) => html`<a href=${link([each])} aria-current=${each === section ? "page" : null}>
    <${Icon} name=${each} /><span class="name">${capitalised(each)}</span>
    ${each === "review" && waiting > 0 && html`<span class="count">${compact(waiting)}</span>`}
  </a>`;
  return html`<header class="sidebar">
    <a class="brand" href=${link([])}><${Logo} />Reverie</a>
    <${Select} label="Project" value=${project} any="All projects" options=${[...names]} onChange=${choose} />
    <nav aria-label="Views">${SECTIONS.map(entry)}</nav>
    <div class="account">
      <span class="who">${name}${role && role !== name && html` <span class="muted">${role}</span>`}</span>
      <button class="plain" aria-label="Use the ${other} theme" title="Use the ${other} theme"
        onClick=${() => chooseTheme(other)}><${Icon} name=${other} /></button>
      <button class="plain" aria-label="Sign out" title="Sign out" onClick=${signOut}><${Icon} name="leave" /></button>
    </div>
  </header>`;
}

// The frame around the views. A view's module, with its libraries, loads when it is first opened.
import { account, resume } from "./account.js";
import { capitalised } from "./format.js";
import { Empty, Problem } from "./parts/basics.js";
import { Dialogs, Toast } from "./parts/controls.js";
import { useProjects } from "./parts/projects.js";
import { SECTIONS, ServerTrouble, Sidebar } from "./parts/sidebar.js";
import { link, route, takeTicket, whenLoaded } from "./route.js";
import { html, render, useErrorBoundary, useLayoutEffect, useRef, useState } from "./ui.js";
import { SignIn } from "./views/sign-in.js";

const [HOME] = SECTIONS;

/** The module for an address, if there is one. */
function viewOf([section = HOME, part, id]) {
  if (section === "sessions" && id) return "transcript";
  if (section === "sessions" && part === "timeline") return "timeline";
  if (section === "knowledge" && part === "node" && id) return "node";
  if (section === "knowledge" && part === "conflicts") return "conflicts";
  return SECTIONS.includes(section) && !part ? section : null;
}

const load = (name) =>
  import(`./views/${name}.js`).catch(() => ({
    error: new Error("This view could not be loaded. Is the server still running?"),
  }));

function View({ name, ...given }) {
  const [module, setModule] = useState();
  const [failure] = useErrorBoundary();
  useLayoutEffect(() => void load(name).then(setModule), []);
  const error = failure ?? module?.error;
  if (error) return html`<${Problem} error=${error} retry=${() => location.reload()} />`;
  return module ? html`<${module.default} ...${given} />` : html`<div aria-busy="true" />`;
}

function Frame() {
  const { path, query, visit, scroll } = route.use();
  const projects = useProjects();
  const [section = HOME] = path;
  const [name, place, main] = [viewOf(path), JSON.stringify(path), useRef()];
  useLayoutEffect(() => {
    document.title = name ? `${capitalised(section)} · Reverie` : "Reverie";
    scrollTo(0, 0);
    main.current.focus({ preventScroll: true });
  }, [place]);
  useLayoutEffect(() => {
    if (scroll !== undefined) return whenLoaded(main.current, () => scrollTo(0, scroll));
  }, [visit]);
  return html`
    <button class="skip" onClick=${() => main.current.focus()}>Skip to the content</button>
    <${Sidebar} section=${section} projects=${projects} project=${query.project} />
    <main ref=${main} tabindex="-1">
      <${ServerTrouble} />
      ${
        name
          ? html`<${View} key=${place} name=${name} path=${path} query=${query} projects=${projects} />`
          : html`<${Empty} title="There is no such page"><a href=${link([])}>Go to the briefing</a><//>`
      }
    </main>
    <${Dialogs} />
    <${Toast} />
  `;
}

function App() {
  const state = account.use();
  return state?.identity ? html`<${Frame} />` : state && html`<${SignIn} problem=${state.problem} />`;
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.closest("input, textarea, select, dialog");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const box = document.querySelector(".search-box input");
  if (box) box.select();
  else location.hash = link(["search"]);
});
addEventListener("popstate", () => {
  const ticket = takeTicket();
  if (ticket) resume(ticket);
});

render(html`<${App} />`, document.body);
resume(takeTicket());
load(viewOf(route.value.path) ?? HOME); // While the token is being checked.

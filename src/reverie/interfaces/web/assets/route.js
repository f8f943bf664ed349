// Addresses such as `#/sessions/shop/s1?at=12`. They are fragments, so no server or proxy logs what they name.
import { Shared, useState } from "./ui.js";

const TICKET = /^#ticket=([\w-]+)$/;

/** For each step of the browser's history: how far it was scrolled, and what was unfolded or paged in. */
const visits = new Map();

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function currentVisit(kept) {
  if (!history.state?.visit) history.replaceState({ visit: Math.random() }, "");
  if (!visits.has(history.state.visit)) visits.set(history.state.visit, { kept: new Map(kept) });
  return visits.get(history.state.visit);
}

function current(visit) {
  const address = TICKET.test(location.hash) ? "#/" : location.hash;
  const [path, query] = address.replace(/^#\/?/, "").split(/\?(.*)/s);
  const parts = path.split("/").filter(Boolean).map(decoded);
  return { address, path: parts, query: Object.fromEntries(new URLSearchParams(query)), visit };
}

/** `{ address, path, query, visit }`, and `scroll` if Back or Forward has led here. */
export const route = new Shared(current(currentVisit()));

function arrive() {
  if (TICKET.test(location.hash)) return;
  const visit = currentVisit();
  if (visit === route.value.visit) return;
  route.value.visit.scroll = scrollY;
  route.set({ ...current(visit), scroll: visit.scroll });
}

history.scrollRestoration = "manual"; // The browser would scroll before the view has its data.
addEventListener("popstate", arrive);

/** The chosen project goes along with every link. */
export function link(path, query = {}) {
  const kept = Object.entries({ project: route.value.query.project, ...query }).filter(([, value]) => value);
  return `#/${path.map(encodeURIComponent).join("/")}${kept.length ? `?${new URLSearchParams(kept)}` : ""}`;
}

/** `mark` is a passage of the event `at`. */
export const sessionLink = (project, session, at, mark) => link(["sessions", project, session], { at, mark });
export const nodeLink = (id, query) => link(["knowledge", "node", id], query);

/** Show another address, with no step for the Back button. */
export function redirect(address) {
  history.replaceState(history.state, "", address);
  route.set(current(currentVisit()));
}

/** Change this view's filters. That is a step for the Back button, unless it `continues` the change before it. */
export function refine(changed, continues = false) {
  const { path, query, visit } = route.value;
  const address = link(path, { ...query, ...changed });
  if (continues || address === link(path, query)) return redirect(address);
  visit.scroll = scrollY;
  history.pushState(null, "", address);
  route.set(current(currentVisit(visit.kept)));
}

/** The `value` and `onChange` of a control whose value is in the address. `reset` changes with it. */
export const filterOf = (name, reset = {}) => ({
  value: route.value.query[name],
  onChange: (value, continues) => refine({ [name]: value, ...reset }, continues),
});

/** A hook, like `useState`, whose value is there again after Back. */
export function useKept(name, initial) {
  const { kept } = route.value.visit;
  const [, redraw] = useState();
  const keep = (value) => {
    kept.set(name, value);
    redraw({});
  };
  return [kept.get(name) ?? initial, keep];
}

/** The ticket of a link from `reverie ui`. The tab stays where it was before the link was opened. */
export function takeTicket() {
  const ticket = TICKET.exec(location.hash)?.[1];
  if (ticket) redirect(route.value.address || "#/");
  return ticket;
}

/** Run something once nothing in an element is loading. It returns a function that calls this off. */
export function whenLoaded(element, run) {
  let frame;
  const look = (calm) => {
    if (calm > 1) return run();
    frame = requestAnimationFrame(() => look(element.querySelector("[aria-busy=true]") ? 0 : calm + 1));
  };
  look(0);
  return () => cancelAnimationFrame(frame);
}

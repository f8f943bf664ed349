// The list of projects, which an import may add to while the page is open.
import { may, sharedProjects } from "../account.js";
import { useCall } from "../api.js";
import { route } from "../route.js";
import { useLayoutEffect, useRef } from "../ui.js";

const REREAD_MS = 10_000;

/** A hook, like `useCall`. Only its first reading is seen to load or to fail. */
export function useProjects() {
  const answer = useCall("list_projects", may("projects.read") && {});
  const known = useRef();
  known.current = answer.data ?? known.current;
  sharedProjects.value = new Set(known.current?.projects.filter((each) => each.shared).map((each) => each.name));
  const reread = () => known.current && !document.hidden && answer.retry();
  useLayoutEffect(() => {
    reread();
    const timer = setInterval(reread, REREAD_MS);
    addEventListener("focus", reread);
    return () => {
      clearInterval(timer);
      removeEventListener("focus", reread);
    };
  }, [String(route.value.path)]);
  return known.current ? { data: known.current } : answer;
}

/** The projects' names, the latest to be worked in first. */
export function byActivity(projects) {
  const latestFirst = (one, other) => (other.updated_at ?? "").localeCompare(one.updated_at ?? "");
  return (projects.data?.projects ?? []).toSorted(latestFirst).map(({ name }) => name);
}

/** When a project, or any, was last worked in. */
export function latestActivity(projects, project) {
  const within = (projects.data?.projects ?? []).filter(({ name }) => name === (project ?? name));
  const moments = within.map((each) => each.updated_at).filter(Boolean);
  return moments.sort().at(-1);
}

// Finding a word in a whole session, its folded and unloaded parts included.
import { useSnapshot } from "../api.js";
import { number } from "../format.js";
import { filterOf, refine, route } from "../route.js";
import { html, useLayoutEffect } from "../ui.js";
import { LiveInput } from "./controls.js";
import { Icon } from "./icons.js";

const MOST_EVENTS = 2000;

export function Find({ place, at }) {
  const { find } = route.value.query;
  const found = useSnapshot("find_in_session", find && { ...place, text: find, limit: MOST_EVENTS });
  const sequences = found.busy ? [] : (found.data?.events.map((event) => event.sequence) ?? []);
  const position = sequences.indexOf(at);
  const step = (by) => {
    if (sequences.length) refine({ at: sequences.at((position + by) % sequences.length) }, true);
  };
  useLayoutEffect(() => {
    if (sequences.length && position < 0) refine({ at: sequences.find((each) => each >= at) ?? sequences[0] }, true);
  }, [found.data]);
  const onKeyDown = (event) => event.key === "Enter" && step(event.shiftKey ? -1 : 1);
  const tally = () => (found.data.total ? `${position + 1} of ${number(found.data.total)}` : "Not found");
  return html`<div class="find" role="search" aria-busy=${Boolean(found.busy)} onKeyDown=${onKeyDown}>
    <${Icon} name="search" />
    <${LiveInput} type="search" aria-label="Find in session" placeholder="Find in session" maxlength="1000"
      ...${filterOf("find", { mark: "" })} />
    <span class="muted small" role="status">${found.error?.message ?? (found.data && !found.busy && tally())}</span>
    ${[-1, 1].map(
      (by) => html`<button class="plain" aria-label="${by < 0 ? "Previous" : "Next"} match"
        disabled=${!sequences.length} onKeyDown=${(event) => event.stopPropagation()} onClick=${() => step(by)}>
        <${Icon} name=${by < 0 ? "up" : "down"} />
      </button>`,
    )}
  </div>`;
}

// Looking at knowledge as it was. The address's `on` is a local day, which means its end, or an exact moment.
import { dayNumber, endOf, isDay, localDay, localTime, numberedDay } from "../days.js";
import { refine } from "../route.js";
import { html } from "../ui.js";
import { DateInput, LiveInput, Select } from "./controls.js";

const SLIDER_DAYS = 365;

export const lastMomentOf = (on) => (isDay(on) ? endOf(on) : new Date(on));

/** An address's time control, as the arguments of a read. */
export function momentOf({ on, clock }) {
  if (!on) return {};
  return { [clock === "known" ? "known_at" : "as_of"]: isDay(on) ? endOf(on).toISOString() : on };
}

/** The slider reaches back a year, or to `earliest` if that is given. The date reaches anywhere. */
export function TimeControl({ query: { on, clock }, earliest }) {
  const day = on && (isDay(on) ? on : localDay(on));
  const time = on && !isDay(on) ? localTime(on) : "";
  const today = dayNumber(localDay());
  const first = earliest ? Math.min(dayNumber(localDay(earliest)), today) - 1 : today - SLIDER_DAYS;
  const choose = (newDay, newTime, continues) =>
    refine({ on: newDay && newTime ? endOf(newDay, newTime).toISOString() : newDay }, continues);
  const slide = (number, continues) => choose(number < today ? numberedDay(Number(number)) : "", "", continues);
  return html`<div class="toolbar time ${on ? "past" : ""}" role="group" aria-label="Time">
    <${Select} label="Clock" value=${clock} any="What held" options=${[["known", "What Reverie knew"]]}
      onChange=${(chosen) => refine({ clock: chosen })} />
    <${DateInput} label="As of" value=${day} onChange=${(chosen, continues) => choose(chosen, time, continues)} />
    <${LiveInput} type="time" step="1" aria-label="Time of day" value=${time}
      onChange=${(chosen, continues) => choose(day ?? localDay(), chosen, continues)} />
    <${LiveInput} type="range" aria-label="Day" aria-valuetext=${day ?? "Now"} min=${first} max=${today}
      value=${String(day ? dayNumber(day) : today)} onChange=${slide} />
    <button disabled=${!on} onClick=${() => refine({ on: "" })}>Now</button>
  </div>`;
}

// A session is read a stretch at a time, so that its length does not decide how fast it opens.
import { call, useAnswer } from "../api.js";
import { useKept } from "../route.js";
import { useLayoutEffect, useMemo, useRef } from "../ui.js";

export const STRETCH = 120;
const CHARACTERS = 6000;
const MARGIN = 30; // The events that are loaded on each side of a marked one, at the least.

const stretchOf = (sequence) => Math.floor((Math.max(sequence, 1) - 1) / STRETCH);

async function readStretch(place, number, signal) {
  const last = (number + 1) * STRETCH;
  const read = (paging) => call("show_session", { ...place, max_chars: CHARACTERS, ...paging }, signal);
  let page = await read({ around: last + 1 - STRETCH / 2, limit: STRETCH });
  const events = [...page.events];
  while (page.next && events.at(-1).sequence < last) {
    // An agent's token gets short pages.
    page = await read({ cursor: page.next, limit: last - events.at(-1).sequence });
    events.push(...page.events);
  }
  return { ...page, events: events.filter((event) => event.sequence <= last) };
}

/** A hook: the session with its events around `at`. `earlier` and `later` add a stretch, while there is one. */
export function useStretches(place, at) {
  const loaded = useMemo(() => new Map(), []);
  const [kept, keep] = useKept("stretches");
  const shown = useRef();
  const holdsMark = (range) => range && range.first <= stretchOf(at) && stretchOf(at) <= range.last;
  shown.current = [kept, shown.current].find(holdsMark) ?? {
    first: stretchOf(at - MARGIN),
    last: stretchOf(at + MARGIN),
  };
  const { first, last } = shown.current;
  useLayoutEffect(() => void (kept !== shown.current && keep(shown.current)));
  const answer = useAnswer([first, last], async (signal) => {
    const events = [];
    for (let number = first; number <= last; number++) {
      if (!loaded.has(number)) loaded.set(number, await readStretch(place, number, signal));
      events.push(...loaded.get(number).events);
    }
    return { ...loaded.get(first), events };
  });
  return {
    ...answer,
    earlier: first > 0 && (() => keep({ first: first - 1, last })),
    later: last < stretchOf(answer.data?.last_sequence ?? 0) && (() => keep({ first, last: last + 1 })),
  };
}

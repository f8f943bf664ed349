import { may } from "../account.js";
import { useCall, usePages } from "../api.js";
import { compact, counted, dateTime, dollars, number } from "../format.js";
import { Answer, Facts, Heading, Notice, Panel, Stat, When, withCode } from "../parts/basics.js";
import { More } from "../parts/controls.js";
import { EraseButton } from "../parts/erasing.js";
import { Chat } from "../parts/events.js";
import { Find } from "../parts/find.js";
import { NodeList } from "../parts/nodes.js";
import { factsOf, isReduced } from "../parts/sessions.js";
import { STRETCH, useStretches } from "../parts/stretches.js";
import { Summary, Work } from "../parts/work.js";
import { link, route, sessionLink, whenLoaded } from "../route.js";
import { html, useLayoutEffect, useRef } from "../ui.js";

const REDUCED = "This session's text was removed with age. Its shape, its cost and what was learnt from it remain.";

/** A button that also presses itself when it is scrolled near. */
function Later({ run }) {
  const frame = useRef();
  useLayoutEffect(() => {
    const press = (seen) => seen.at(-1).isIntersecting && frame.current?.firstChild.click();
    const observer = new IntersectionObserver(press, { rootMargin: "400px" });
    observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  return html`<div class="more" ref=${frame}><button onClick=${run}>Show later events</button></div>`;
}

function showMarked(chat) {
  const event = chat.querySelector("[aria-current]");
  const target = event?.querySelector("mark") ?? event;
  target?.scrollIntoView({ block: target.offsetHeight < innerHeight / 2 ? "center" : "start" });
  if (!document.activeElement.closest(".find")) event?.focus({ preventScroll: true });
}

function Conversation({ read: { data: session, busy, earlier, later }, at, query: { find, mark } }) {
  const { events } = session;
  const frame = useRef();
  const fromEnd = useRef(null);
  useLayoutEffect(() => {
    if (route.value.scroll === undefined) return whenLoaded(frame.current, () => showMarked(frame.current));
  }, [at, find, mark]);
  useLayoutEffect(() => {
    // What was being read stays where it is when events are added above it.
    if (fromEnd.current !== null) scrollBy(0, frame.current.getBoundingClientRect().bottom - fromEnd.current);
    fromEnd.current = null;
  }, [events]);
  const showEarlier = () => {
    fromEnd.current = frame.current.getBoundingClientRect().bottom;
    earlier();
  };
  const start = html`<a href=${sessionLink(session.project, session.id)}>Go to the start</a>`;
  return html`<div class="chat" ref=${frame}>
    <div class="more" aria-busy=${busy}>
      ${earlier && html`<button onClick=${showEarlier}>Show earlier events</button>`}
    </div>
    <${Chat} events=${events} session=${session} at=${at} find=${find} passage=${mark} />
    ${later && !busy && html`<${Later} key=${events.length} run=${later} />`}
    ${!events.length && html`<p class="muted">No events here. ${start}</p>`}
  </div>`;
}

function Cost({ spent }) {
  if (!spent.responses) return html`<p class="muted">This session's source recorded no tokens.</p>`;
  return html`
    <dl class="stats bare">
      <${Stat} label="Cost" value=${dollars(spent.cost_usd)} />
      <${Stat} label="Responses" value=${number(spent.responses)} />
      <${Stat} label="Input" value=${compact(spent.input_tokens)} />
      <${Stat} label="Output" value=${compact(spent.output_tokens)} />
      <${Stat} label="Cache read" value=${compact(spent.cache_read_tokens)} />
      <${Stat} label="Cache write" value=${compact(spent.cache_write_tokens)} />
    </dl>
    <p class="muted small">${spent.rows.map((row) => row.model).join(", ")}</p>
  `;
}

function Yield({ nodes }) {
  const statements = nodes.filter((node) => node.type !== "Entity" && node.retired_for !== "erased");
  if (statements.length) return html`<${NodeList} brief nodes=${statements} />`;
  return html`<p class="muted">Nothing has been learnt from it.</p>`;
}

function Head({ session }) {
  const { project, id, last_sequence: last, off_the_record_since: hiddenSince } = session;
  const facts = [
    html`<${When} at=${session.created_at} format=${dateTime} />`,
    ...factsOf(session),
    counted(last, "event"),
  ];
  return html`
    <a class="back" href=${link(["sessions"])}>Sessions</a>
    <${Heading} title=${withCode(session.title ?? id)}>
      ${last > STRETCH && html`<a class="button" href=${sessionLink(project, id, last)}>Go to the end</a>`}
      <${EraseButton} noun="session" project=${project} target=${{ session: id, project }}
        next=${link(["sessions"])} />
    <//>
    <p class="meta under-heading"><${Facts} of=${facts} /></p>
    ${isReduced(session) && html`<${Notice} text=${REDUCED} />`}
    ${hiddenSince && html`<${Notice} text="Off the record since ${dateTime(hiddenSince)}." />`}
  `;
}

export default function Transcript({ path: [, project, session], query }) {
  const at = Math.max(parseInt(query.at, 10), 0) || 0;
  const place = { session, project };
  const read = useStretches(place, at);
  const work = useCall("handoff", read.data && place);
  const spent = useCall("usage", may("usage.read", project) && place);
  const learnt = usePages("kg_list_nodes", { ...place, limit: 50 }, "nodes");
  return html`<${Answer} to=${read}>
    ${(found) => html`
      <${Head} session=${found} />
      <div class="with-aside">
        <div>
          <${Find} place=${place} at=${at} />
          <${Conversation} read=${read} at=${at} query=${query} />
        </div>
        <div class="aside" tabindex="0" role="group" aria-label="About this session">
          <${Summary} session=${found} work=${work.data?.work} />
          <${Answer} to=${work}>${(data) => data.work && html`<${Work} session=${found} work=${data.work} />`}<//>
          <${Panel} title="Knowledge from this session">
            <${Answer} to=${learnt}>${({ nodes }) => html`<${Yield} nodes=${nodes} />`}<//>
            <${More} run=${learnt.more} />
          <//>
          <${Panel} title="Tokens and cost"><${Answer} to=${spent}>${(data) => html`<${Cost} spent=${data} />`}<//><//>
        </div>
      </div>
    `}
  <//>`;
}

import { useCall } from "../api.js";
import { capitalised, compact, counted, shortened, signed, words } from "../format.js";
import { Answer, Badge, Empty, Facts, NoHistory, When, withCode } from "../parts/basics.js";
import { LONGEST_MARK } from "../parts/citations.js";
import { Check, DateInput, LiveInput, More, Select } from "../parts/controls.js";
import { Excerpt } from "../parts/excerpts.js";
import { Icon } from "../parts/icons.js";
import { sentenceSpans } from "../parts/marks.js";
import { originOf, RULE_TYPES, TypeBadge } from "../parts/nodes.js";
import { SessionList } from "../parts/sessions.js";
import { filterOf, nodeLink, refine, sessionLink } from "../route.js";
import { html, useLayoutEffect, useRef } from "../ui.js";

const PAGE = 20;
const MOST_HITS = 200;
const KINDS = Object.entries({ message: "Messages", node: "Knowledge" });
const MODES = Object.entries({ fast: "Words only", deep: "Deep search" });
const STATUSES = { superseded: "replaced", retracted: "dropped", disputed: "disputed", stale: "no longer in the code" };

// The ranker's signals, gathered under what they mean. The first pattern that fits decides.
const REASONS = [
  [/^exact/, "Has exactly what was typed"],
  [/^(words|meaning)_session|^session|^agent_activity|^reply_length/, "How well its session matches"],
  [/^(words|meaning|coverage|similar).*_(previous|next|turn|near|around|prompt|answer)$/, "How well the messages around it match"],
  [/^coverage_(phrases|close)/, "How close together the words stand"],
  [/^words|^coverage/, "How many of the words it has"],
  [/^meaning|similar/, "How close it is in meaning"],
  [/date|^tells_time|^recency|^lateness/, "When it was said, or the time that it speaks of"],
  [/^like_|^belief|^raised_before|^rank_/, "How it stands to the other candidates"],
  [/^reading/, "How well it answers, on a second reading"],
  [/^standing_wish|^steers/, "Whether it gives an instruction"],
  [/^asks_/, "The kind of question"],
  [/^length|^short|^long/, "Its length"],
  [/speaker|^from_user|^tool$/, "Who said it"],
  [/^boost/, "Its standing as knowledge"],
  [/^(opens_session|asks|follows_question|ends_turn|tool_follows|turn_size)/, "Its place in the conversation"],
];

function Why({ hit }) {
  const reasonFor = ([signal]) => REASONS.find(([pattern]) => pattern.test(signal))?.[1] ?? capitalised(words(signal));
  const reasons = [...Map.groupBy(Object.entries(hit.why ?? {}), reasonFor)]
    .map(([reason, signals]) => [reason, signals.reduce((sum, [, share]) => sum + share, 0)])
    .sort((one, other) => other[1] - one[1]);
  const largest = Math.max(...reasons.map(([, share]) => Math.abs(share)), 0.01);
  const line = ([reason, share]) => html`<li>
    <span>${reason}</span>
    <span class="bar ${share < 0 ? "against" : ""}" style=${{ width: `${(Math.abs(share) / largest) * 100}%` }} />
    <span class="numeric">${signed(share)}</span>
  </li>`;
  return html`<details class="why">
    <summary>Why here?</summary>
    <ul>${reasons.map(line)}</ul>
    <p class="muted small">
      Score ${hit.score.toFixed(2)}. Each figure is its lead over the average candidate.
    </p>
  </details>`;
}

/** The sentence of a hit's excerpt that holds most of its matches, which the server counts in code points. */
function passageOf({ text, matches }) {
  const letters = [...text];
  const starts = matches.map(([start]) => letters.slice(0, start).join("").length);
  const held = ([start, end]) => starts.filter((each) => start <= each && each < end).length;
  const [best] = sentenceSpans(text).sort((one, other) => held(other) - held(one));
  return best && held(best) ? text.slice(...best) : "";
}

function Hit({ hit }) {
  const isNode = hit.kind === "node";
  const passage = isNode ? hit.text : passageOf(hit);
  const source = hit.session && sessionLink(hit.project, hit.session, hit.sequence, passage.slice(0, LONGEST_MARK));
  const isRule = RULE_TYPES.includes(hit.type) && hit.actor === "user" && !hit.provisional;
  const statement = { ...hit, authority: hit.actor, rule: isRule };
  const status = STATUSES[hit.status ?? (hit.superseded_at && "superseded")];
  const speaker = hit.type === "message" ? (hit.speaker ?? hit.actor) : words(hit.type);
  const facts = [
    html`<${When} at=${hit.at} />`,
    hit.project,
    isNode && originOf(statement),
    source && html`<a href=${source} dir="auto">${withCode(shortened(hit.title ?? "Untitled session", 60))}</a>`,
  ];
  return html`<li class="row hit">
    <a class="title" dir="auto" href=${isNode ? nodeLink(hit.id) : source}>
      <${Excerpt} text=${hit.text} matches=${hit.matches} />
    </a>
    <div class="meta">
      ${isNode ? html`<${TypeBadge} node=${statement} />` : html`<${Badge}>${capitalised(speaker)}<//>`}
      ${status && html`<${Badge} tone="warn">${status}<//>`}
      ${hit.provisional && html`<${Badge}>a guess<//>`}${hit.weak && html`<${Badge}>weak match<//>`}
      <${Facts} of=${facts} /><${Why} hit=${hit} />
    </div>
  </li>`;
}

function Results({ query: { q, project, kind, since, until, superseded, mode, limit: asked } }) {
  const limit = Math.min(Number(asked) || PAGE, MOST_HITS);
  const filters = { project, kinds: kind && [kind], since, until, include_superseded: Boolean(superseded), mode };
  const found = useCall("recall", { query: q, limit, explain: true, ...filters });
  const row = (hit) => html`<${Hit} key=${`${hit.session} ${hit.sequence} ${hit.id}`} hit=${hit} />`;
  const more = () => refine({ limit: limit + PAGE }, true);
  return html`<${Answer} to=${found}>
    ${({ hits }) => html`
      <p class="unseen" role="status">${counted(hits.length, "result")}</p>
      ${
        hits.length
          ? html`<ol class="rows">${hits.map(row)}</ol>`
          : html`<${Empty} title="Nothing found">Try other words, wider dates, or all projects.<//>`
      }
      <${More} run=${hits.length === limit && limit < MOST_HITS && more} />
    `}
  <//>`;
}

function Recent({ project }) {
  return html`<${Answer} to=${useCall("list_sessions", { project, limit: 8 })}>
    ${({ sessions }) =>
      sessions.length
        ? html`<h2 class="label">Recent sessions</h2><${SessionList} sessions=${sessions} />`
        : html`<${NoHistory} />`}
  <//>`;
}

/** The arrow keys lead from the box through the results. */
function step(event) {
  const stops = [...event.currentTarget.querySelectorAll(".search-box input, .row .title")];
  const [here, move] = [stops.indexOf(event.target), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
  if (!move || here < 0 || event.isComposing) return;
  event.preventDefault();
  stops[here + move]?.focus();
}

export default function Search({ query, projects }) {
  const box = useRef();
  useLayoutEffect(() => box.current.focus(), []);
  const setting = (name) => filterOf(name, { limit: "" });
  const within = (projects.data?.projects ?? []).filter(({ name }) => name === (query.project ?? name));
  const messages = within.reduce((sum, project) => sum + project.messages, 0);
  return html`<div class="narrow" onKeyDown=${step}>
    <h1 class="unseen">Search</h1>
    <div class="search-box" role="search">
      <${Icon} name="search" />
      <${LiveInput} type="search" aria-label="Search" inputRef=${box} autocomplete="off" ...${setting("q")}
        placeholder=${messages > 1 ? `Search ${compact(messages)} messages` : "Search your memory"} />
    </div>
    <div class="toolbar">
      <${Select} label="Kind" any="Everything" options=${KINDS} ...${setting("kind")} />
      <${Select} label="Depth" any="Normal search" options=${MODES} ...${setting("mode")} />
      <${DateInput} label="From" ...${setting("since")} />
      <${DateInput} label="To" ...${setting("until")} />
      <${Check} label="Replaced too" ...${setting("superseded")} />
    </div>
    ${query.q?.trim() ? html`<${Results} query=${query} />` : html`<${Recent} project=${query.project} />`}
  </div>`;
}

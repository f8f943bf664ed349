import { useCall } from "../api.js";
import { dayNumber, daysLater, isDay, localDay, monthsLater, numberedDay } from "../days.js";
import { compact, dollars, monthName, number, shortDay, shortened } from "../format.js";
import { Answer, Empty, Heading, Notice, Panel, Stat, Table } from "../parts/basics.js";
import { Chart, COLOURS } from "../parts/chart.js";
import { DateInput, Select } from "../parts/controls.js";
import { latestActivity } from "../parts/projects.js";
import { refine } from "../route.js";
import { html } from "../ui.js";

const PERIODS = [
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
  ["90", "Last 90 days"],
  ["365", "Last 365 days"],
  ["all", "All time"],
];
const MEASURES = Object.entries({ cost: "Cost", tokens: "Tokens" });
const SPLITS = Object.entries({ model: "By model", project: "By project" });
const TOKENS = {
  Input: "input_tokens",
  Output: "output_tokens",
  "Cache read": "cache_read_tokens",
  "Cache write": "cache_write_tokens",
};
const MOST_BARS = 120;
const MONTHS_OFFERED = 24;

const sum = (rows, key) => rows.reduce((total, row) => total + (row[key] ?? 0), 0);
const tokens = (rows) => Object.values(TOKENS).reduce((total, key) => total + sum(rows, key), 0);
const cost = (rows) => sum(rows, "cost_usd");
const unpriced = (rows) => rows.filter((row) => row.cost_usd === null);
const firstDay = (period) => (Number(period) ? daysLater(localDay(), 1 - period) : undefined);

/** An unknown price is never shown as nothing. */
function price(rows) {
  const unknown = unpriced(rows).length;
  return unknown === rows.length ? "Unknown" : `${unknown ? "≥ " : ""}${dollars(cost(rows))}`;
}

/** Pairs of a name and its rows, the largest first. */
const ranked = (rows, by, measure) =>
  [...Map.groupBy(rows, (row) => row[by])].sort(([, one], [, other]) => measure(other) - measure(one));

function OverTime({ rows, by, inTokens, since, until }) {
  const measure = inTokens ? tokens : cost;
  const start = dayNumber(since ?? rows[0].day);
  const days = Math.max(dayNumber(rows.at(-1).day), dayNumber(until ?? rows[0].day)) - start + 1;
  const step = days <= MOST_BARS ? 1 : 7 * Math.ceil(days / MOST_BARS / 7);
  const bars = Array.from({ length: Math.ceil(days / step) }, (_, bar) => numberedDay(start + bar * step));
  const groups = ranked(rows, by, measure);
  if (groups.length > COLOURS.length)
    groups.push(["Others", groups.splice(COLOURS.length - 1).flatMap(([, own]) => own)]);
  const series = groups.map(([name, own]) => {
    const inBar = Map.groupBy(own, (row) => Math.floor((dayNumber(row.day) - start) / step));
    return { label: shortened(name, 40), data: bars.map((_, bar) => measure(inBar.get(bar) ?? [])) };
  });
  const label = `${inTokens ? "Tokens" : "Cost"} by ${by}, ${step === 1 ? "a day" : `${step} days`} to a bar`;
  return html`
    <${Chart} type="bar" label=${label} labels=${days > 365 ? bars : bars.map(shortDay)} series=${series}
      format=${inTokens ? compact : dollars} />
    <p class="muted small">${label}</p>
  `;
}

function Breakdown({ rows, by, heading }) {
  const figures = {
    Responses: ([, own]) => number(sum(own, "responses")),
    ...Object.fromEntries(Object.entries(TOKENS).map(([name, key]) => [name, ([, own]) => compact(sum(own, key))])),
  };
  const columns = { [heading]: ([name]) => name, Cost: ([, own]) => price(own), ...figures };
  return html`<${Panel} title="By ${by}">
    <${Table} label="Usage by ${by}" columns=${columns} numeric=${Object.keys(columns).slice(1)}
      rows=${ranked(rows, by, cost)} />
  <//>`;
}

function Report({ rows, query, days }) {
  if (!rows.length) {
    return html`<${Empty} title="No usage in this period">
      Choose a longer one, or run <code>reverie import</code>. Coding agents record their tokens; chat exports do not.
    <//>`;
  }
  const unknown = [...new Set(unpriced(rows).map((row) => row.model))];
  const inTokens = query.measure ? query.measure === "tokens" : !cost(rows);
  const by = query.by === "project" ? "project" : "model";
  const paired = rows.map((row) => ({ ...row, "project and model": `${row.project} · ${row.model}` }));
  const choices = html`<div class="actions">
    <${Select} label="Measure" value=${inTokens ? "tokens" : "cost"} options=${MEASURES}
      onChange=${(measure) => refine({ measure })} />
    <${Select} label="Split" value=${by} options=${SPLITS} onChange=${(chosen) => refine({ by: chosen })} />
  </div>`;
  return html`
    <dl class="stats">
      <${Stat} label="Cost at list prices" value=${price(rows)} />
      ${Object.entries(TOKENS).map(
        ([name, key]) => html`<${Stat} label="${name} tokens" value=${compact(sum(rows, key))} />`,
      )}
    </dl>
    ${
      unknown.length > 0 &&
      html`<${Notice} text="No price is known for ${unknown.join(", ")}, so the cost leaves that out." />`
    }
    <${Panel} title="Over time" aside=${choices}><${OverTime} rows=${rows} by=${by} inTokens=${inTokens}
      ...${days} /><//>
    <${Breakdown} rows=${rows} by="model" heading="Model" />
    <${Breakdown} rows=${rows} by="project" heading="Project" />
    <${Breakdown} rows=${paired} by="project and model" heading="Project and model" />
  `;
}

/** The shortest period, from a month up, that reaches the latest activity. */
const usualPeriod = (latest) => ["30", "90", "365"].find((period) => firstDay(period) <= localDay(latest)) ?? "all";

/** The first and last day of a period: a number of days up to today, a month such as "2026-01", or all time. */
function daysOf(period) {
  if (isDay(`${period}-01`)) return { since: `${period}-01`, until: daysLater(`${monthsLater(period, 1)}-01`, -1) };
  return Number(period) ? { since: firstDay(period), until: localDay() } : {};
}

export default function Usage({ query, projects }) {
  const months = Array.from({ length: MONTHS_OFFERED }, (_, back) => monthsLater(localDay().slice(0, 7), -back));
  const periods = [...PERIODS, ...months.map((month) => [month, monthName(`${month}-01`)])];
  const [since, until] = [query.since, query.until].map((day) => (isDay(day) ? day : undefined));
  const named = periods.some(([key]) => key === query.period) && query.period;
  const period = since || until ? "dates" : named || usualPeriod(latestActivity(projects, query.project));
  const days = period === "dates" ? { since, until } : daysOf(period);
  const used = useCall("daily_usage", !projects.busy && { project: query.project, ...days });
  const options = period === "dates" ? [["dates", "These dates"], ...periods] : periods;
  const bound = (label, name) => html`<${DateInput} label=${label} value=${days[name]}
    onChange=${(day, continues) => refine({ ...days, period: "all", [name]: day }, continues)} />`;
  return html`
    <${Heading} title="Usage" />
    <div class="toolbar">
      <${Select} label="Period" value=${period} options=${options}
        onChange=${(key) => refine({ period: key, since: "", until: "" })} />
      ${bound("From", "since")}${bound("To", "until")}
    </div>
    <${Answer} to=${projects.busy ? projects : used}>
      ${({ rows }) => html`<${Report} rows=${rows} query=${query} days=${days} />`}
    <//>
  `;
}

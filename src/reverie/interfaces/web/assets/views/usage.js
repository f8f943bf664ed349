import { useCall } from "../api.js";
import { compact, DAY, dollars, isoDay, number, shortDay, shortened } from "../format.js";
import { Answer, Empty, Heading, Notice, Panel, Stat, Table } from "../parts/basics.js";
import { Chart, COLOURS } from "../parts/chart.js";
import { Select } from "../parts/controls.js";
import { refine } from "../route.js";
import { html } from "../ui.js";

const PERIODS = [
  ["7", "Last 7 days"],
  ["30", "Last 30 days"],
  ["90", "Last 90 days"],
  ["365", "Last year"],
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

const sum = (rows, key) => rows.reduce((total, row) => total + (row[key] ?? 0), 0);
const tokens = (rows) => Object.values(TOKENS).reduce((total, key) => total + sum(rows, key), 0);
const cost = (rows) => sum(rows, "cost_usd");
const unpriced = (rows) => rows.filter((row) => row.cost_usd === null);
const firstDay = (period) => (Number(period) ? isoDay(Date.now() - (period - 1) * DAY) : undefined);

/** An unknown price is never shown as nothing. */
function price(rows) {
  const unknown = unpriced(rows).length;
  return unknown === rows.length ? "Unknown" : `${unknown ? "≥ " : ""}${dollars(cost(rows))}`;
}

/** Pairs of a name and its rows, the largest first. */
const ranked = (rows, by, measure) =>
  [...Map.groupBy(rows, (row) => row[by])].sort(([, one], [, other]) => measure(other) - measure(one));

function OverTime({ rows, by, inTokens, since }) {
  const measure = inTokens ? tokens : cost;
  const start = Date.parse(since ?? rows[0].day);
  const end = Math.max(Date.parse(rows.at(-1).day), since ? Date.parse(isoDay(Date.now())) : 0);
  const days = (end - start) / DAY + 1;
  const step = days <= MOST_BARS ? 1 : 7 * Math.ceil(days / MOST_BARS / 7);
  const bars = Array.from({ length: Math.ceil(days / step) }, (_, bar) => start + bar * step * DAY);
  const groups = ranked(rows, by, measure);
  if (groups.length > COLOURS.length)
    groups.push(["Others", groups.splice(COLOURS.length - 1).flatMap(([, own]) => own)]);
  const series = groups.map(([name, own]) => {
    const inBar = Map.groupBy(own, (row) => Math.floor((Date.parse(row.day) - start) / DAY / step));
    return { label: shortened(name, 40), data: bars.map((_, bar) => measure(inBar.get(bar) ?? [])) };
  });
  const label = `${inTokens ? "Tokens" : "Cost"} by ${by}, ${step === 1 ? "a day" : `${step} days`} to a bar, in UTC`;
  return html`
    <${Chart} type="bar" label=${label} labels=${bars.map(days > 365 ? isoDay : shortDay)} series=${series}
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

function Report({ rows, query, since }) {
  if (!rows.length) {
    return html`<${Empty} title="No usage in this period">
      Choose a longer one, or run <code>reverie import</code>. Coding agents record their tokens; chat exports do not.
    <//>`;
  }
  const unknown = [...new Set(unpriced(rows).map((row) => row.model))];
  const inTokens = query.measure ? query.measure === "tokens" : !cost(rows);
  const by = query.by === "project" ? "project" : "model";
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
      since=${since} /><//>
    <${Breakdown} rows=${rows} by="model" heading="Model" />
    <${Breakdown} rows=${rows} by="project" heading="Project" />
  `;
}

/** The shortest period, from a month up, that reaches the latest activity. */
function usualPeriod(projects, project) {
  const days = projects.filter(({ name }) => name === (project ?? name)).map((each) => each.updated_at ?? "");
  const latest = days.sort().at(-1) || isoDay(Date.now());
  return ["30", "90", "365"].find((period) => firstDay(period) <= latest) ?? "all";
}

export default function Usage({ query, projects }) {
  const chosen = PERIODS.find(([key]) => key === query.period)?.[0];
  const period = chosen ?? (projects.busy ? null : usualPeriod(projects.data?.projects ?? [], query.project));
  const since = firstDay(period);
  const used = useCall("daily_usage", period && { project: query.project, since });
  return html`
    <${Heading} title="Usage">
      <${Select} label="Period" value=${period} options=${PERIODS} onChange=${(key) => refine({ period: key })} />
    <//>
    <${Answer} to=${period ? used : { busy: true }}>${({ rows }) =>
      html`<${Report} rows=${rows} query=${query} since=${since} />`}<//>
  `;
}

// What every view is made of.
import { date, dateTime } from "../format.js";
import { html } from "../ui.js";

export const Heading = ({ title, children }) =>
  html`<div class="heading"><h1 dir="auto">${title}</h1><div class="actions">${children}</div></div>`;

export const Panel = ({ title, aside, children }) =>
  html`<section class="panel" aria-label=${title}>
    <div class="panel-head"><h2>${title}</h2>${aside}</div>
    ${children}
  </section>`;

export const Badge = ({ tone = "", children }) => html`<span class="badge ${tone}">${children}</span>`;

export const Stat = ({ label, value, note, marked }) =>
  html`<div class="stat ${marked ? "marked" : ""}">
    <dt>${label}</dt>
    <dd class="figure">${value}</dd>
    ${note && html`<dd class="small">${note}</dd>`}
  </div>`;

export const When = ({ at, format = date }) => html`<time datetime=${at} title=${dateTime(at)}>${format(at)}</time>`;

/** A line of small facts. Those that are absent take no room. */
export const Facts = ({ of }) =>
  html`<span class="facts">${of.filter(Boolean).map((fact) => html`<span>${fact}</span>`)}</span>`;

export const Empty = ({ title, children }) => html`<div class="empty"><h2>${title}</h2><p>${children}</p></div>`;

export const NoHistory = () =>
  html`<${Empty} title="No history yet">
    Run <code>reverie import</code> to bring in your agents' sessions, and <code>reverie setup</code> to keep
    them coming.
  <//>`;

export const Problem = ({ error, retry }) =>
  html`<div class="notice bad" role="alert">
    <span>${withCode(error.message)}</span>${retry && html`<button onClick=${retry}>Try again</button>`}
  </div>`;

/** A sentence, with what stands between `backticks` set as code. */
export const withCode = (text) =>
  text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? html`<code>${part}</code>` : part));

export const Notice = ({ text, tone = "" }) => html`<p class="notice ${tone}"><span>${withCode(text)}</span></p>`;

/** `tabs` are the label, the address and whether it is the current one. */
export const Tabs = ({ label, tabs }) =>
  html`<nav class="tabs" aria-label=${label}>
    ${tabs.map(
      ([text, href, isCurrent]) => html`<a href=${href} aria-current=${isCurrent ? "page" : null}>${text}</a>`,
    )}
  </nav>`;

/** Shows a call's error or, through the function that is its child, its answer. */
export function Answer({ to, children: show }) {
  return html`<div class="answer" aria-busy=${Boolean(to.busy)}>
    ${to.error && html`<${Problem} error=${to.error} retry=${to.retry} />`}
    ${to.data?.notices?.map((text) => html`<${Notice} text=${text} />`)}
    ${to.data ? show(to.data) : to.busy && html`<p class="loading">Loading…</p>`}
  </div>`;
}

/** `columns` maps each heading to a function of a row. Those in `numeric` align right. */
export function Table({ label, columns, rows, numeric = [] }) {
  const cells = (draw) =>
    Object.entries(columns).map(([heading, cell]) => draw(numeric.includes(heading) ? "numeric" : "", heading, cell));
  return html`<div class="scrolls" tabindex="0" role="group" aria-label=${label}>
    <table>
      <thead><tr>${cells((kind, heading) => html`<th class=${kind}>${heading}</th>`)}</tr></thead>
      <tbody>
        ${rows.map((row) => html`<tr>${cells((kind, _, cell) => html`<td class=${kind}>${cell(row)}</td>`)}</tr>`)}
      </tbody>
    </table>
  </div>`;
}

import { useCall } from "../api.js";
import { daysLater, isDay, localDay } from "../days.js";
import { counted, longDay } from "../format.js";
import { Answer, Empty } from "../parts/basics.js";
import { DateInput } from "../parts/controls.js";
import { latestActivity } from "../parts/projects.js";
import { SessionList, SessionsHeading } from "../parts/sessions.js";
import { filterOf, refine } from "../route.js";
import { html } from "../ui.js";

const DAYS = 14;

const Day = ({ day, sessions }) =>
  html`<li class="on-day">
    <h2>${longDay(day)} <span class="muted small">${counted(sessions.length, "session")}</span></h2>
    <${SessionList} sessions=${sessions} day=${day} />
  </li>`;

export default function Timeline({ path, query, projects }) {
  const until = isDay(query.until) ? query.until : localDay(latestActivity(projects, query.project));
  const since = isDay(query.since) ? query.since : daysLater(until, 1 - DAYS);
  const read = useCall("timeline", !projects.busy && { project: query.project, since, until });
  const days = (found) =>
    found.days.length
      ? html`<ol class="timeline">${found.days.map((each) => html`<${Day} key=${each.day} ...${each} />`)}</ol>`
      : html`<${Empty} title="No work on these days">Choose other dates, or all projects.<//>`;
  const earlier = () => refine({ since: daysLater(since, -DAYS), until }, true);
  return html`<div class="narrow">
    <${SessionsHeading} path=${path} />
    <div class="toolbar">
      <${DateInput} label="From" ...${filterOf("since")} value=${since} />
      <${DateInput} label="To" ...${filterOf("until")} value=${until} />
    </div>
    <${Answer} to=${projects.busy ? projects : read}>${days}<//>
    <div class="more"><button onClick=${earlier}>Show two weeks more</button></div>
  </div>`;
}

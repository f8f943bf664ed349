import { html } from "../ui.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  briefing: "M5.5 2.5h6l4 4v11h-11v-15zM11.5 2.5v4h4M7.5 10.5h5M7.5 13.5h5",
  review: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  search: `${circle(9, 9, 5.5)}M13 13l4 4`,
  sessions: "M5 3.5h10a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H9.5L6 16.5v-3H5a2 2 0 0 1-2-2v-6a2 2 0 0 1 2-2z",
  knowledge: `${circle(5, 10, 2.2)}${circle(14.5, 5, 2.2)}${circle(14.5, 15, 2.2)}M7 9l5.5-3M7 11l5.5 3`,
  board: "M3 4.5h8M6 4.5v11h3M6 10h3M12 10h5M12 15.5h5",
  health: "M2.5 10h3.5l2.5-6 3 12 2.5-6h3.5",
  usage: "M4.5 16.5v-6M10 16.5v-13M15.5 16.5v-9",
  light: `${circle(10, 10, 3)}M10 2.5v1.5M10 16v1.5M2.5 10H4M16 10h1.5M4.7 4.7l1 1M14.3 14.3l1 1M4.7 15.3l1-1M14.3 5.7l1-1`,
  dark: "M9 3.5a6.7 6.7 0 1 0 7.5 7.5A5.4 5.4 0 0 1 9 3.5z",
  up: "M5.5 12l4.5-4.5 4.5 4.5",
  down: "M5.5 8l4.5 4.5L14.5 8",
  edit: "M3.5 16.5l.8-3.6 9.2-9.2 2.8 2.8-9.2 9.2zM11.5 5.7l2.8 2.8",
  pin: "M7 3h6M8 3v5l-2.5 3.5h9L12 8V3M10 11.5v6",
  confirm: "M4 10.5l4 4 8-9",
  drop: "M5 5l10 10M15 5L5 15",
  leave: "M8 3.5H4.5v13H8M9 10h8M14 7l3 3-3 3",
};

export const Logo = () => html`<img src=${import.meta.resolve("../logo.svg")} alt="" width="24" height="24" />`;

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 20 20" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;

// Charts over time. Each has a table or figures beside it, for those who cannot see it.
import { theme } from "../theme.js";
import { html, useLayoutEffect, useRef } from "../ui.js";
import "../vendor/chart.js";

export const COLOURS = ["#6f6ae0", "#2aa198", "#e0963a", "#d1648c", "#4c9be0", "#8aa83f", "#8b8b99"];

/** `series` are `{ label, data }`, with a value for each of `labels`. Bars are stacked. */
export function Chart({ label, type, labels, series, format, tick = format }) {
  const canvas = useRef();
  useLayoutEffect(() => {
    const { color, borderColor, fontFamily } = getComputedStyle(canvas.current);
    Object.assign(globalThis.Chart.defaults, { color, borderColor });
    globalThis.Chart.defaults.font.family = fontFamily;
    const stacked = type === "bar";
    const look = stacked ? { maxBarThickness: 36 } : { borderWidth: 2, pointRadius: labels.length > 20 ? 0 : 3 };
    const datasets = series.map((each, index) => {
      return { ...each, ...look, backgroundColor: COLOURS[index], borderColor: COLOURS[index] };
    });
    const chart = new globalThis.Chart(canvas.current, {
      type,
      data: { labels, datasets },
      options: {
        animation: false,
        maintainAspectRatio: false,
        interaction: { mode: "index", intersect: false },
        scales: {
          x: { stacked, offset: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 24 } },
          y: { stacked, beginAtZero: true, border: { display: false }, ticks: { maxTicksLimit: 5, callback: tick } },
        },
        plugins: {
          legend: { position: "bottom", labels: { boxWidth: 10, boxHeight: 10 } },
          tooltip: { callbacks: { label: (point) => `${point.dataset.label}: ${format(point.raw)}` } },
        },
      },
    });
    return () => chart.destroy();
  }, [JSON.stringify([label, labels, series]), theme.use()]);
  return html`<div class="chart"><canvas ref=${canvas} role="img" aria-label=${label} /></div>`;
}

// Shares over time, above the volume that they rest on. No user's text goes to the library.

import { completed, interval, THIN_BELOW } from "./counts.js";
import { h } from "./dom.js";
import { clock, number, percent, t } from "./text.js";

export const MEASURES = {
  stance: { lines: ["favor", "against"], bars: ["against", "neither", "favor", "reposts"] },
  sentiment: { lines: ["positive", "negative"], bars: ["negative", "neutral", "positive", "reposts"] },
  repeated: { lines: ["repeated"], bars: ["posts"] },
};
const STEP_MS = { minute: 60e3, hour: 3600e3, day: 86400e3 };

let library;
const loadLibrary = () =>
  (library ??= new Promise((resolve, reject) => {
    const onerror = (error) => ((library = null), reject(error));
    window.Plotly ? resolve() : document.head.append(h("script", { src: "plotly.js", onload: resolve, onerror }));
  }));

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

// `onPick` gets the figure and the window that were clicked.
export async function drawChart(element, series, measure, onPick) {
  await loadLibrary();
  const points = series.points.map(completed);
  const x = points.map((point) => clock(point.start));
  const { lines, bars } = MEASURES[measure];
  const step = STEP_MS[series.resolution];
  const traces = [
    ...lines.flatMap((figure) => band(figure, points, x)),
    ...lines.flatMap((figure) => [thinMarkers(figure, points, x), line(figure, points, x)]),
    ...bars.map((figure) => volume(figure, points, x, step)),
  ];
  const axis = { gridcolor: colour("line"), zeroline: false, fixedrange: true, automargin: true };
  const layout = {
    xaxis: {
      ...axis, type: "date", anchor: "y2", showgrid: false, hoverformat: "%Y-%m-%d %H:%M",
      range: [-1, 1].map((edge) => shifted(x.at(Math.min(0, -edge)), (edge * step) / 2)),
      tickformatstops: [{ dtickrange: [null, 86399e3], value: "%H:%M<br>%m-%d" }, { dtickrange: [86400e3, null], value: "%m-%d<br>%Y" }],
    },
    yaxis: { ...axis, domain: [0.32, 1], range: [-0.03, 1.03], tickformat: ".0%", dtick: 0.25 },
    yaxis2: { ...axis, domain: [0, 0.24], rangemode: "nonnegative", nticks: 3, title: { text: t("posts"), standoff: 6 } },
    barmode: "stack",
    hovermode: "closest",
    hoverlabel: { bgcolor: colour("surface"), font: { color: colour("ink") } },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal", itemclick: false, itemdoubleclick: false },
    margin: { l: 8, r: 8, t: 8, b: 8 },
    font: { family: getComputedStyle(document.body).fontFamily, color: colour("muted"), size: 12 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
  };
  if (!element.isConnected) return;
  await Plotly.react(element, traces, layout, { displayModeBar: false, responsive: true });
  element.removeAllListeners("plotly_click");
  element.on("plotly_click", ({ points: [{ data, pointIndex: i }] }) =>
    onPick?.({ figure: data.meta, start: points[i].start, end: points[i + 1]?.start ?? series.end }));
}

export function discardCharts(root) {
  for (const element of root.querySelectorAll(".js-plotly-plot")) Plotly.purge(element);
}

const shifted = (time, ms) => new Date(Date.parse(`${time.replace(" ", "T")}Z`) + ms).toISOString().slice(0, -1);
const isSolid = (point) => point.worded >= THIN_BELOW;

function shares(figure, points, x, isShown) {
  const describe = (point) => {
    const [low, high] = interval(point[figure], point.worded).map((share) => percent(share));
    const sample = t("ofWorded", number(point[figure]), number(point.worded));
    return `<b>${t(figure)} ${percent(point[figure], point.worded)}</b><br>${sample}<br>${t("interval")} ${low}–${high}`;
  };
  return {
    x,
    y: points.map((point) => (isShown(point) ? point[figure] / point.worded : null)),
    text: points.map((point) => (isShown(point) ? describe(point) : "")),
    hovertemplate: "%{x}<br>%{text}<extra></extra>",
    meta: figure,
    name: t(figure),
  };
}

// Shape tells the lines apart as well as colour does.
const symbol = (figure) => (["against", "negative"].includes(figure) ? "diamond" : "circle");

function line(figure, points, x) {
  return {
    ...shares(figure, points, x, isSolid),
    mode: "lines+markers",
    line: { color: colour(figure), width: 2 },
    marker: { size: points.length > 100 ? 3 : 6, symbol: symbol(figure) },
    showlegend: true,
  };
}

function thinMarkers(figure, points, x) {
  return {
    ...shares(figure, points, x, (point) => point.worded > 0 && !isSolid(point)),
    mode: "markers",
    marker: { color: colour("none"), size: 6, symbol: symbol(figure) },
    showlegend: false,
  };
}

// One closed shape for each run of solid points.
function band(figure, points, x) {
  const runs = [[]];
  points.forEach((point, i) =>
    isSolid(point) ? runs.at(-1).push([x[i], ...interval(point[figure], point.worded)]) : runs.push([]));
  const outline = runs.filter((run) => run.length).flatMap((run) => [
    ...run.map(([time, low]) => [time, low]),
    ...run.reverse().map(([time, , high]) => [time, high]),
    [null, null],
  ]);
  return {
    x: outline.map(([time]) => time),
    y: outline.map(([, share]) => share),
    mode: "lines",
    fill: "toself",
    fillcolor: `${colour(figure)}22`,
    line: { color: `${colour(figure)}33`, width: 1 },
    hoverinfo: "skip",
    showlegend: false,
  };
}

function volume(figure, points, x, step) {
  return {
    type: "bar",
    yaxis: "y2",
    x,
    y: points.map((point) => point[figure]),
    width: step * 0.8,
    marker: { color: colour(figure) },
    hovertemplate: `%{x}<br><b>${t(figure)} %{y:,}</b><extra></extra>`,
    meta: figure,
    showlegend: false,
  };
}

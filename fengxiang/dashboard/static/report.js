// A report's page, drawn from the data inside it.

import { alertList } from "./alerts.js";
import { discardCharts } from "./charts.js";
import { completed, SIDES, stanceBar } from "./counts.js";
import { h, show } from "./dom.js";
import { showPosts } from "./drawer.js";
import { createPanel } from "./panel.js";
import { postList } from "./posts.js";
import { clock, locale, number, percent, t, topBar } from "./text.js";

const report = JSON.parse(document.getElementById("report").textContent);
const main = document.getElementById("page");
locale.timeZone = report.timezone;

function draw() {
  show(document.getElementById("top"), topBar(draw));
  discardCharts(main);
  main.replaceChildren(h("div.report",
    h("div", h("h1", t("report")), h("p.muted", t("madeAt", clock(report.made_at), report.timezone))),
    report.topics.some((row) => row.rebuilding) && h("p.notice", t("rebuilding")),
    alertList(report.alerts, { isLive: false }),
    h("section.box.scrolls", h("table",
      h("tr", h("th", t("topic")), ["posts", ...SIDES].map((name) => h("th.number", t(name))), h("th")),
      report.topics.map(row))),
    report.topics.length > report.sections.length && h("p.muted", t("chartedOnly", report.sections.length))));
  report.sections.forEach(section);
}

function row({ topic, total }) {
  const counts = completed(total);
  return h("tr",
    h("td", topic),
    h("td.number", number(counts.posts)),
    SIDES.map((side) => h("td.number", percent(counts[side], counts.worded))),
    h("td.wide", stanceBar(counts)));
}

function section({ series, aspects, examples }) {
  const { topic } = series;
  const panel = h("div.panel");
  const side = (name) => h("section.box", h("h3", t(name)), postList(examples[name].slice(0, 3)));
  main.firstChild.append(h("div.column", h("h2.large", topic), panel, h("div.pair", side("favor"), side("against"))));
  const onPick = ({ figure }) => showPosts({ topic, figure }, postList(examples[figure]));
  createPanel(panel, onPick, { picksWindows: false })(series, aspects);
}

draw();

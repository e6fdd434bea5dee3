// One topic over one period. The topic page and the report both show this.

import { drawChart, MEASURES } from "./charts.js";
import { completed, THIN_BELOW } from "./counts.js";
import { h, show } from "./dom.js";
import { number, percent, period, t } from "./text.js";

// Returns the function that draws. `onPick` gets a figure, and its window if that is not the whole.
export function createPanel(root, onPick, { picksWindows }) {
  let measure = "stance";
  return function draw(series, aspects) {
    const counts = completed(series.total);
    const tab = (name) =>
      h("button", { "aria-pressed": String(name === measure), onclick: () => ((measure = name), draw(series, aspects)) }, t(name));
    show(root,
      h(counts.worded < THIN_BELOW ? "div.tiles.thin" : "div.tiles",
        ["posts", "favor", "against", "neither", "repeated"].map((figure) => tile(figure, counts, onPick))),
      h("section.box",
        h("div.title",
          h("div.choice", Object.keys(MEASURES).map(tab)),
          h("span.muted.period", period(series), " · ", t(`per_${series.resolution}`))),
        counts.posts ? h("div.chart", { "data-keep": "chart" }) : h("p.loading", t("noPostsThen")),
        h("p.muted.help", t("chartHelp", THIN_BELOW), picksWindows && t("clickHelp"))),
      h("div.pair",
        ranking("praised", "positive", aspects, onPick),
        ranking("criticised", "negative", aspects, onPick)),
      series.platform && h("p.muted", t("aspectsOfAll")),
      aspects.uncounted > 0 && h("p.muted", t("uncounted", number(aspects.uncounted))));
    return counts.posts && drawChart(root.querySelector(".chart"), series, measure, picksWindows ? onPick : null);
  };
}

function tile(figure, counts, onPick) {
  const [value, detail] = figure === "posts"
    ? [number(counts.posts), `${t("reposts")} ${number(counts.reposts)}`]
    : [percent(counts[figure], counts.worded), t("ofWorded", number(counts[figure]), number(counts.worded))];
  return h(`button.tile.${figure}`, { onclick: () => onPick({ figure }) },
    h("span.label", t(figure)), h("b", value), h("span.muted", detail));
}

function ranking(list, polarity, aspects, onPick) {
  const most = Math.max(aspects.praised[0]?.positive ?? 0, aspects.criticised[0]?.negative ?? 0);
  const row = (aspect) =>
    h("button.aspect", { onclick: () => onPick({ figure: `${polarity}:${aspect.name}`, platform: null }) },
      h("span.name", { title: aspect.name }, aspect.name),
      h("span.track", h(`span.${polarity}`, { style: `width:${(100 * aspect[polarity]) / most}%` })),
      h("b", number(aspect[polarity])));
  return h(`section.box.${list}`, h("h3", t(list)), aspects[list].length ? aspects[list].map(row) : h("p.muted", t("noAspects")));
}

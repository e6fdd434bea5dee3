// One topic, or two side by side, over a chosen period.

import { alertList, openAlerts } from "./alerts.js";
import { coalesced, get, link, live, query } from "./api.js";
import { discardCharts } from "./charts.js";
import { completed, THIN_BELOW } from "./counts.js";
import { emptyState, h, show } from "./dom.js";
import { openPosts } from "./drawer.js";
import { createPanel } from "./panel.js";
import { postList } from "./posts.js";
import { advice, clock, number, t } from "./text.js";

const HOUR_MS = 3600e3;
const RANGE_HOURS = { "1h": 1, "6h": 6, "24h": 24, "7d": 7 * 24, "30d": 30 * 24, all: Infinity };
const ENOUGH_POSTS = 300;
const LATEST_POSTS = 6;
const TOPICS_OFFERED = 200;

export function topicPage(root, parameters, leaving) {
  const names = [parameters.name ?? "", parameters.vs].filter((name) => name != null);
  const controls = h("div.controls");
  const columns = names.map((name) => column(name, names.length > 1));
  root.append(controls, h(names.length > 1 ? "div.columns.two" : "div.columns", columns.map(({ element }) => element)));
  leaving.onabort = () => discardCharts(root);
  let range = parameters.range;

  const update = coalesced(async () => {
    const counted = names.map((name) => live.topics.get(name)).filter(Boolean);
    if (leaving.aborted) return;
    if (counted.length) range ??= await whereTheDataIs(counted);
    const asked = counted.length ? { ...periodOf(range, counted, parameters), platform: parameters.platform } : {};
    show(controls, counted.length > 0 && controlsFor({ ...parameters, range }, counted, asked));
    await Promise.all(columns.map((column) => column.update(asked)));
  });
  update();
  return update;
}

// A range ends at the latest post and not now, so that last year's crawl shows too.
function periodOf(range, counted, { start, end }) {
  if (range === "custom") return { start, end };
  const stop = Math.max(...counted.map(({ last }) => Date.parse(last))) + 60e3;
  const oldest = Math.min(...counted.map(({ first }) => Date.parse(first)));
  const from = Math.max(oldest, stop - (RANGE_HOURS[range] ?? Infinity) * HOUR_MS);
  return { start: new Date(from).toISOString(), end: new Date(stop).toISOString() };
}

// The shortest range that holds enough posts; if there is one, in windows that are not thin.
async function whereTheDataIs(counted) {
  let thin;
  for (const range of Object.keys(RANGE_HOURS)) {
    const found = await Promise.all(counted.map(({ topic }) => get("series", { topic, ...periodOf(range, counted, {}) })));
    const [posts, all] = [found.map(({ total }) => total), counted].map((list) => list.map((c) => completed(c).posts));
    if (posts.every((n, i) => n >= Math.min(ENOUGH_POSTS, 0.8 * all[i]))) {
      if (posts.every((n, i) => n >= THIN_BELOW * found[i].points.length)) return range;
      thin ??= range;
    }
  }
  return thin ?? "all";
}

function controlsFor(parameters, counted, asked) {
  const go = (changes) => (location.hash = link("topic", { ...parameters, ...changes }));
  const local = (time) => (time?.endsWith("Z") ? clock(time).replace(" ", "T") : time);
  const rangeButton = (range) => {
    const dates = range === "custom" ? { start: local(asked.start), end: local(asked.end) } : { start: null, end: null };
    return h("button", { "aria-pressed": String(range === parameters.range), onclick: () => go({ range, ...dates }) }, t(range));
  };
  const picker = (name, label, values) =>
    h("select", { name, "aria-label": label, "data-keep": values.join("\n"), onchange: (event) => go({ [name]: event.target.value }) },
      h("option", { value: "" }, label),
      values.map((value) => h("option", { value, selected: value === parameters[name] && "" }, value)));
  const platforms = new Set(counted.flatMap((totals) => Object.keys(totals.platforms)));
  const others = new Set([parameters.vs, ...[...live.topics.keys()].slice(0, TOPICS_OFFERED)]);
  const onsubmit = (event) => (event.preventDefault(), go(Object.fromEntries(new FormData(event.target))));
  const date = (name, label) => h("label", t(label), h("input", { name, type: "datetime-local", value: parameters[name] }));
  return [
    h("div.choice", [...Object.keys(RANGE_HOURS), "custom"].map(rangeButton)),
    picker("platform", t("allPlatforms"), [...platforms].sort()),
    picker("vs", t("compare"), [...others].filter((name) => name && name !== parameters.name)),
    parameters.range === "custom" &&
      h("form.inline", { onsubmit, "data-keep": "dates" }, date("start", "from"), date("end", "to"), h("button", t("apply"))),
  ];
}

function column(topic, isBesideAnother) {
  const [head, alerts, body, latest] = [h("div.heading"), h("div"), h("div.panel", h("p.loading", t("loading"))), h("div")];
  let shown;
  let drawnFor;
  const draw = createPanel(body, (picked) => openPosts({ ...shown, ...picked }), { picksWindows: true });

  async function update(asked) {
    const totals = live.topics.get(topic);
    const own = openAlerts().filter((alert) => alert.topic === topic);
    // Side by side, the panels must line up.
    show(alerts, !isBesideAnother && alertList(own));
    show(head,
      h("div", h("h1", topic), totals && h("p.muted", t("postsInAll", number(completed(totals).posts)))),
      h("div.actions",
        h("a.button", { href: link("watch", { edit: topic }) }, t("edit")),
        totals && h("a.button", { href: `api/series.csv?${query({ topic, ...asked })}` }, t("csv"))));
    if (!totals) return show(body, emptyState(t("notCounted"), h("p", advice("notCountedAdvice"))));
    const state = JSON.stringify([totals, asked]);
    if (state === drawnFor) return;
    try {
      const series = await get("series", { topic, ...asked });
      shown = { topic, start: series.start, end: series.end, platform: series.platform };
      loadLatest();
      await draw(series, await get("aspects", { ...shown, platform: null, limit: 8 }));
      drawnFor = state;
    } catch (error) {
      if (error.status) show(body, h("p.error", error.message));
    }
  }

  const loadLatest = coalesced(async () => {
    const { examples } = await get("examples", { ...shown, limit: LATEST_POSTS });
    show(latest, examples.length > 0 && h("section.box.latest", h("h3", t("latest")), postList(examples)));
  });

  return { element: h("div.column", head, alerts, body, latest), update };
}

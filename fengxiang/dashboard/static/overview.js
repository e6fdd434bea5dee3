// Every topic at a glance: those with an open alert first, then the most discussed.

import { alertList, openAlerts } from "./alerts.js";
import { coalesced, get, link, live } from "./api.js";
import { completed, SIDES, stanceBar, THIN_BELOW } from "./counts.js";
import { emptyState, h, show } from "./dom.js";
import { advice, number, percent, t } from "./text.js";

const PAGE_SIZE = 24;
const ALERTS_SHOWN = 3;
const TRENDS_AT_ONCE = 6;

export function overviewPage(root) {
  const trends = new Map();
  let search = "";
  let limit = PAGE_SIZE;
  let shown = [];

  const loadTrends = coalesced(async () => {
    const stale = shown.filter(({ topic, posts }) => trends.get(topic)?.posts !== posts);
    while (stale.length && root.isConnected) {
      const asked = stale.splice(0, TRENDS_AT_ONCE);
      for (const series of await get("trends", { topic: asked.map(({ topic }) => topic) })) {
        trends.set(series.topic, { ...series, posts: asked.find((a) => a.topic === series.topic).posts });
      }
    }
    draw();
  }, 1000);

  function update() {
    draw();
    loadTrends();
  }

  function draw() {
    const alerts = openAlerts();
    const alerted = new Set(alerts.map((alert) => alert.topic));
    const all = [...live.topics.values()].map(completed);
    const found = all.filter(({ topic }) => topic.toLowerCase().includes(search));
    found.sort((a, b) => alerted.has(b.topic) - alerted.has(a.topic) || b.posts - a.posts);
    shown = found.slice(0, limit);
    if (!all.length) {
      const add = h("a.button.primary", { href: "#watch" }, t("addTopic"));
      return show(root, alertList(alerts), emptyState(t("noTopics"), h("p", advice("noTopicsAdvice")), add));
    }
    const oninput = (event) => ((search = event.target.value.trim().toLowerCase()), update());
    const posts = all.reduce((sum, topic) => sum + topic.posts, 0);
    show(root,
      h("div.heading",
        h("div", h("h1", t("overview")), h("p.muted", t("topicsAndPosts", number(all.length), number(posts)))),
        h("input", { type: "search", placeholder: t("search"), "aria-label": t("search"), oninput })),
      h("div", alertList(alerts.slice(0, ALERTS_SHOWN)),
        alerts.length > ALERTS_SHOWN && h("p", h("a", { href: "#alerts" }, t("moreAlerts", alerts.length - ALERTS_SHOWN)))),
      h("div.cards", shown.map((topic) => card(topic, trends.get(topic.topic), alerts))),
      !found.length && h("p.muted", t("noMatch")),
      found.length > limit && h("button.more", { onclick: () => ((limit += PAGE_SIZE), update()) }, t("more")));
  }

  update();
  return update;
}

function card(counts, trend, alerts) {
  const kinds = new Set(alerts.filter((alert) => alert.topic === counts.topic).map((alert) => alert.kind));
  return h("a.card", { href: link("topic", { name: counts.topic }) },
    h("div.title", h("h2", counts.topic), h("span.volume", t("countOfPosts", number(counts.posts)))),
    stanceBar(counts),
    h("div.shares", SIDES.map((side) => h(`span.${side}`, t(side), " ", h("b", percent(counts[side], counts.worded))))),
    sparkline(trend?.points.map(completed) ?? []),
    h("div.foot",
      h("span.muted", trend && t(`trend_${trend.resolution}`, trend.points.length)),
      counts.worded < THIN_BELOW && h("span.tag", t("few")),
      [...kinds].map((kind) => h("span.tag.alarm", t(kind)))));
}

function sparkline(points) {
  const width = Math.max(points.length, 24);
  const top = Math.max(1, ...points.map((point) => point.posts));
  const bars = points.map((point, i) => {
    let y = top;
    return ["against", "none", "favor"].map((side) =>
      h(`rect.${side}`, { x: width - points.length + i + 0.1, width: 0.8, y: (y -= point[side]), height: point[side] }));
  });
  return h("svg.trend", { viewBox: `0 0 ${width} ${top}`, preserveAspectRatio: "none", "aria-hidden": "true" }, bars);
}

// Routes, the top bar and the pipeline's state.

import { alertsPage } from "./alerts.js";
import { follow, live, pollPipeline, send } from "./api.js";
import { emptyState, h, show } from "./dom.js";
import { overviewPage } from "./overview.js";
import { advice, ago, locale, number, t, topBar } from "./text.js";
import { topicPage } from "./topic.js";
import { tryPage } from "./try.js";
import { watchPage } from "./watch.js";

// A page draws itself into a root, and returns what to call when counts or alerts have changed.
const PAGES = { overview: overviewPage, alerts: alertsPage, watch: watchPage, try: tryPage, topic: topicPage };
const main = document.getElementById("page");
let current = {};

function wantedPage() {
  if (live.connection === "signIn") return { name: "signIn", draw: signInPage };
  if (!live.timezone) return { name: "loading", draw: (root) => show(root, h("p.loading", t("loading"))) };
  const [name] = location.hash.slice(1).split("?");
  return Object.hasOwn(PAGES, name) ? { name, draw: PAGES[name] } : { name: "overview", draw: overviewPage };
}

function open() {
  const { name, draw } = wantedPage();
  const root = h(`div.${name}`);
  current.leaving?.abort();
  document.getElementById("drawer").close();
  main.replaceChildren(root);
  const leaving = new AbortController();
  const parameters = Object.fromEntries(new URLSearchParams(location.hash.replace(/^[^?]*/, "")));
  current = { name, leaving, update: draw(root, parameters, leaving.signal) };
  drawFrame();
}

function changed() {
  locale.timeZone = live.timezone ?? locale.timeZone;
  if (wantedPage().name !== current.name) return open();
  drawFrame();
  if (live.connection === "live") current.update?.();
}

function drawFrame() {
  const opened = live.alerts.filter((alert) => alert.state === "open").length;
  const tab = (name) =>
    h("a", { href: `#${name}`, "aria-current": name === current.name && "page" }, t(name),
      name === "alerts" && opened > 0 && h("span.count", number(opened)));
  show(document.getElementById("top"), topBar(open, h("nav", ["overview", "alerts", "watch", "try"].map(tab)), freshness()));
  show(document.getElementById("notices"), problems().map((key) => h("p.notice", advice(key))));
}

function freshness() {
  const { connection, pipeline } = live;
  if (connection !== "live") return h("span.pulse.off", ["offline", "noRedis"].includes(connection) && t("offline"));
  const facts = [
    t("live"),
    pipeline?.last_counted_at && t("countedAgo", ago(pipeline.last_counted_at)),
    pipeline && t("lag", number(pipeline.workers.lag + pipeline.aggregators.lag)),
  ];
  return h(problems().length ? "span.pulse.off" : "span.pulse", facts.filter(Boolean).join(" · "));
}

function problems() {
  const { connection, pipeline, hasKafka, topics } = live;
  if (connection !== "live") return { offline: ["offlineAdvice"], noRedis: ["noRedis"] }[connection] ?? [];
  return [
    !hasKafka && "noKafka",
    pipeline?.workers.members === 0 && "noWorker",
    pipeline?.aggregators.members === 0 && "noAggregator",
    (pipeline?.rebuilding || [...topics.values()].some((topic) => topic.rebuilding)) && "rebuilding",
  ].filter(Boolean);
}

function signInPage(root) {
  const failure = h("p.error", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    send("POST", "session", { token: event.target.token.value.trim() }).then(
      () => location.reload(),
      (error) => show(failure, error.message),
    );
  };
  const field = h("label", t("token"), h("input", { name: "token", type: "password", required: "" }));
  const form = h("form", { onsubmit }, field, h("button.primary", t("signIn")), failure);
  show(root, emptyState(t("signIn"), h("p", advice("tokenAdvice")), form));
}

addEventListener("hashchange", open);
open();
follow(changed);
pollPipeline(drawFrame);

import { link, live } from "./api.js";
import { emptyState, h, show } from "./dom.js";
import { openPosts } from "./drawer.js";
import { clock, locale, t } from "./text.js";

export const openAlerts = () => live.alerts.filter((alert) => alert.state === "open");

export function alertsPage(root) {
  const draw = () =>
    show(root, h("h1", t("alerts")),
      live.alerts.length ? alertList(live.alerts) : emptyState(t("noAlerts"), h("p", t("noAlertsAdvice"))));
  draw();
  return draw;
}

export function alertList(alerts, { isLive = true } = {}) {
  return h("ul.alert-list", alerts.map((alert) => {
    const { topic, figure, start, end } = alert;
    const message = locale.language === "zh" ? alert.message_zh : alert.message;
    const canOpen = isLive && topic !== null;
    return h(`li.${alert.state}`,
      h(alert.state === "open" ? "span.tag.alarm" : "span.tag", t(alert.kind)),
      canOpen ? h("a.message", { href: link("topic", { name: topic }) }, message) : h("span.message", message),
      h("span.muted", clock(alert.opened_at), " · ", alert.closed_at ? t("closedAt", clock(alert.closed_at)) : t("open")),
      canOpen && h("button.quiet", { onclick: () => openPosts({ topic, figure, start, end }) }, t("seePosts")));
  }));
}

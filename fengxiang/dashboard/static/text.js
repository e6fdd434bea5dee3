// Language, numbers and times.

import { h } from "./dom.js";
import { WORDS } from "./words.js";

export const locale = {
  language: remembered() ?? (navigator.language.startsWith("zh") ? "zh" : "en"),
  timeZone: "Asia/Shanghai",
};

function remembered() {
  try {
    return localStorage.getItem("language");
  } catch {
    return null; // A report opened in a mail client's preview has no storage.
  }
}

export function topBar(redraw, ...middle) {
  document.documentElement.lang = locale.language === "zh" ? "zh-CN" : "en";
  const onclick = () => {
    locale.language = locale.language === "zh" ? "en" : "zh";
    redraw();
    localStorage.setItem("language", locale.language);
  };
  return [
    h("a.brand", { href: "#" }, h("b", "风向"), " Fengxiang"),
    middle,
    h("button.quiet.language", { onclick }, t("otherLanguage")),
  ];
}

export function t(key, ...values) {
  return WORDS[key][Number(locale.language === "zh")].replace(/\{(\d)\}/g, (_, i) => values[i]);
}

// One of our own sentences, with its `commands` set as code.
export function advice(key) {
  return t(key).split("`").map((part, i) => (i % 2 ? h("code", part) : part));
}

export const number = (value) => value.toLocaleString("en");
export const percent = (part, whole = 1) => (whole ? `${Math.round((100 * part) / whole)}%` : "–");

const clocks = {};

// 2027-01-02 09:00, in the zone in which days are counted.
export function clock(time) {
  const { timeZone } = locale;
  clocks[timeZone] ??= new Intl.DateTimeFormat("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
  return clocks[timeZone].format(new Date(time));
}

export function period({ start, end }) {
  const [from, to] = [clock(start), clock(end)];
  return `${from} – ${from.slice(0, 10) === to.slice(0, 10) ? to.slice(11) : to}`;
}

export function ago(time) {
  const seconds = Math.max(0, (Date.now() - new Date(time)) / 1000);
  const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
  const [unit, size] = units.find(([, size]) => seconds >= size) ?? units.at(-1);
  return new Intl.RelativeTimeFormat(locale.language).format(-Math.floor(seconds / size), unit);
}

// The model on one pasted text.

import { get, live, send } from "./api.js";
import { h, show } from "./dom.js";
import { marked } from "./posts.js";
import { t } from "./text.js";

export function tryPage(root) {
  const result = h("div.result", { role: "status" });
  // A watched topic is scored toward its statement, as in the stream.
  let watched = [];
  get("watched").then((topics) => (watched = topics), console.warn);
  const onsubmit = (event) => {
    event.preventDefault();
    const { text, topic } = Object.fromEntries(new FormData(event.target));
    const topics = topic.trim() ? [watched.find(({ name }) => name === topic) ?? topic] : [];
    show(result, h("p.muted", t("loading")));
    send("POST", "analyze", { text, topics }).then(
      (analysis) => show(result, answer(analysis)),
      (error) => show(result, h("p.error", error.message)),
    );
  };
  show(root,
    h("h1", t("try")),
    h("section.box",
      h("form", { onsubmit },
        h("label", t("sentence"), h("textarea", { name: "text", rows: 4, required: "", placeholder: "青柚X3屏幕很好，电池太差" })),
        h("label", t("towardTopic"), h("input", { name: "topic", list: "topics", maxlength: 200 })),
        h("datalist", { id: "topics" }, [...live.topics.keys()].slice(0, 200).map((value) => h("option", { value }))),
        h("div.actions", h("button.primary", t("analyze")))),
      result));
}

function answer({ text, sentiment, stances, aspects }) {
  const row = (what, label, score) =>
    h("tr", h("th", what), h("td", h(`span.label.${label}`, t(label))), h("td.muted", t("confidence", score.toFixed(2))));
  return [
    h("p.text", marked(text, aspects)),
    !sentiment && h("p.muted", t("wordless")),
    h("table",
      stances.map(({ topic, label, score }) => row(`${t("stance")} · ${topic}`, label, score)),
      sentiment && row(t("sentiment"), sentiment.label, sentiment.score),
      aspects.map(({ text, polarity, score }) => row(`${t("aspects")} · ${text}`, polarity, score))),
  ];
}

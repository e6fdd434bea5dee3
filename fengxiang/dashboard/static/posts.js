// Posts, with their aspects marked.

import { send } from "./api.js";
import { h, show } from "./dom.js";
import { clock, t } from "./text.js";

const LABELS = { stance: ["favor", "against", "none"], sentiment: ["positive", "negative", "neutral"] };

// Offsets count code points, which a string's own indices do not.
export function marked(text, aspects, offset = 0) {
  const characters = [...text];
  const parts = [];
  let position = 0;
  for (const aspect of aspects) {
    const [start, end] = [aspect.start - offset, aspect.end - offset];
    if (start < position || end > characters.length) continue;
    const mark = h(`mark.${aspect.polarity}`, { title: t(aspect.polarity) }, characters.slice(start, end).join(""));
    parts.push(characters.slice(position, start).join(""), mark);
    position = end;
  }
  return [...parts, characters.slice(position).join("")];
}

export function postList(mentions, { canCorrect = false } = {}) {
  return h("ul.post-list", mentions.map((mention) => post(mention, canCorrect && mention.excerpt !== "")));
}

function post(mention, canCorrect) {
  const { excerpt, aspects, excerpt_start, stance, sentiment, url } = mention;
  const correction = h("div");
  return h("li",
    excerpt ? h("p.text", marked(excerpt, aspects, excerpt_start)) : h("p.muted", t("wordless")),
    h("div.facts",
      h(`span.label.${stance}`, t(stance)),
      sentiment && h("span.muted", t(sentiment.label)),
      h("span.muted", mention.source, " · ", clock(mention.created_at)),
      /^https?:/.test(url) && h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, t("original")),
      canCorrect && h("button.quiet", { onclick: () => show(correction, correctionForm(mention, correction)) }, t("wrong"))),
    correction);
}

function correctionForm(mention, place) {
  const given = { stance: mention.stance, sentiment: mention.sentiment?.label };
  const failure = h("span.error", { role: "alert" });
  const onsubmit = (event) => {
    event.preventDefault();
    const labels = Object.fromEntries(new FormData(event.target));
    send("POST", "corrections", { text: mention.excerpt, topic: mention.topic, ...labels }).then(
      () => show(place, h("p.done", t("corrected"), " ", h("a", { href: "api/corrections.csv" }, t("sheet")))),
      (error) => show(failure, error.message),
    );
  };
  const choice = ([name, labels]) =>
    h("label", t(name), h("select", { name },
      labels.map((value) => h("option", { value, selected: value === given[name] && "" }, t(value)))));
  return h("form.inline", { onsubmit }, Object.entries(LABELS).map(choice), h("button.primary", t("saveCorrection")), failure);
}

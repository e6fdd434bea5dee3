// Adding and editing watched topics.

import { get, link, query, send } from "./api.js";
import { h, show } from "./dom.js";
import { advice, number, t } from "./text.js";

const LISTS = ["aliases", "keywords", "require", "exclude"];

export function watchPage(root, parameters) {
  const [list, editor, outcome] = [h("section.box", h("p.loading", t("loading"))), h("section.box"), h("div.outcome", { role: "status" })];
  const failed = (error) => show(outcome, h("p.error", error.message));
  let watched = [];
  root.append(h("h1", t("watch")), h("div.pair", list, editor));

  function drawList() {
    const remove = async ({ name }) => {
      if (!confirm(t("removeSure", name))) return;
      await send("DELETE", `watched?${query({ topic: name })}`);
      watched = watched.filter((topic) => topic.name !== name);
      drawList();
    };
    const row = (topic) =>
      h("li",
        h("div", h("a.name", { href: link("topic", { name: topic.name }) }, topic.name), h("p.muted", summary(topic))),
        h("button.quiet", { onclick: () => drawForm(topic, true) }, t("edit")),
        h("button.quiet", { onclick: () => remove(topic).catch(failed) }, t("remove")));
    show(list, h("h3", t("watched")), watched.length ? h("ul.rules", watched.map(row)) : h("p.muted", t("noWatched")));
  }

  function drawForm(topic, isEditing) {
    const save = async (rule) => {
      const isKnown = watched.some(({ name }) => name === rule.name);
      if (isKnown && !isEditing) throw new Error(t("alreadyWatched", rule.name));
      await send("PUT", "watched", rule);
      watched = isKnown ? watched.map((old) => (old.name === rule.name ? rule : old)) : [...watched, rule];
      drawList();
      drawForm({}, false);
      show(outcome, h("p.done", advice("saved")));
    };
    const preview = async (rule) => {
      show(outcome, h("p.muted", t("loading")));
      const { scanned, matched, texts } = await send("POST", "preview", rule);
      show(outcome, h("p", h("b", t("matched", number(matched), number(scanned)))), h("ul.post-list", texts.map((text) => h("li", h("p.text", text)))));
    };
    const onsubmit = (event) => {
      event.preventDefault();
      (event.submitter.value === "preview" ? preview : save)(ruleOf(event.target, topic)).catch(failed);
    };
    const fixed = isEditing && "";
    const shown = written(topic);
    const field = (name, help, attributes = {}) =>
      h("label", t(name), h("input", { name, value: shown[name], ...attributes }), help && h("small", t(help)));
    show(outcome);
    editor.replaceChildren(
      h("h3", t(isEditing ? "editTopic" : "addTopic")),
      h("form", { onsubmit },
        field("name", null, { required: "", maxlength: 200, readonly: fixed }),
        field("statement", "statementHelp", { maxlength: 200, readonly: fixed }),
        h("div.pair", LISTS.map((name) => field(name, name === "aliases" && "listHelp"))),
        h("label", t("synonyms"), h("textarea", { name: "synonyms", rows: 2 }, shown.synonyms), h("small", t("synonymsHelp"))),
        h("div.actions",
          h("button", { value: "preview" }, t("preview")),
          h("button.primary", t("save")),
          isEditing && h("button.quiet", { type: "button", onclick: () => drawForm({}, false) }, t("cancel")))),
      outcome);
    if (isEditing) editor.scrollIntoView({ block: "nearest" });
  }

  get("watched").then(
    (topics) => {
      watched = topics;
      const edited = watched.find(({ name }) => name === parameters.edit);
      drawList();
      drawForm(edited ?? { name: parameters.edit }, Boolean(edited));
    },
    (error) => show(list, h("p.error", error.message)),
  );
}

function written(topic) {
  return {
    name: topic.name ?? "",
    statement: topic.statement ?? "",
    ...Object.fromEntries(LISTS.map((name) => [name, (topic[name] ?? []).join(", ")])),
    synonyms: Object.entries(topic.synonyms ?? {}).map(([aspect, words]) => `${aspect} = ${words.join(", ")}`).join("\n"),
  };
}

// A field that was not touched keeps its value, since a word may itself hold a comma.
function ruleOf(form, topic) {
  const [fields, before] = [Object.fromEntries(new FormData(form)), written(topic)];
  const words = (text) => text.split(/[,，、=＝]/).map((word) => word.trim()).filter(Boolean);
  const groups = fields.synonyms.split("\n").map(words).filter((group) => group.length > 1);
  const typed = {
    name: fields.name.trim(),
    statement: fields.statement.trim() || null,
    ...Object.fromEntries(LISTS.map((name) => [name, words(fields[name])])),
    synonyms: Object.fromEntries(groups.map(([aspect, ...others]) => [aspect, others])),
  };
  const isTouched = ([name]) => fields[name] !== before[name] || topic[name] === undefined;
  return { ...topic, ...Object.fromEntries(Object.entries(typed).filter(isTouched)) };
}

function summary(topic) {
  const shown = written(topic);
  return ["statement", ...LISTS, "synonyms"].filter((name) => shown[name]).map((name) => `${t(name)}: ${shown[name]}`).join(" · ");
}

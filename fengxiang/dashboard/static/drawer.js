// The posts behind a figure, beside the page.

import { get } from "./api.js";
import { h } from "./dom.js";
import { postList } from "./posts.js";
import { number, period, t } from "./text.js";

const drawer = document.getElementById("drawer");
drawer.addEventListener("click", (event) => event.target === drawer && drawer.close());

function figureName(figure) {
  const [name, aspect] = figure.split(/:(.*)/s);
  return aspect ? `${t(name === "positive" ? "praised" : "criticised")} · ${aspect}` : t(name);
}

export function showPosts({ topic, figure }, ...content) {
  const body = h("div.content", content);
  drawer.replaceChildren(h("div.sheet",
    h("div.title",
      h("div", h("p.muted", topic), h("h2", figureName(figure))),
      h("button", { onclick: () => drawer.close() }, t("close"))),
    body));
  if (!drawer.open) drawer.showModal();
  return body;
}

export async function openPosts(asked) {
  const body = showPosts(asked, h("p.loading", t("loading")));
  try {
    const found = await get("examples", asked);
    body.replaceChildren(
      h("p.muted.sample", t("latestOf", number(found.examples.length), number(found.posts)), " · ", period(found)),
      postList(found.examples, { canCorrect: true }),
      h("p.muted", t("exportAll")),
      h("pre", found.command));
  } catch (error) {
    body.replaceChildren(h("p.error", error.message));
  }
}

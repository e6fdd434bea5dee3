const REFRESH_MS = 1000;
const TOPICS_SHOWN = 200;
const NOTICES = {
  empty:
    "还没有帖子被计数。No posts are counted yet. Run `fengxiang worker` and `fengxiang aggregate`, " +
    "then `fengxiang send FILE --topic NAME`.",
  rebuilding: "正在从 Kafka 重建，计数暂时偏低。Rebuilding from Kafka; counts are too low for now.",
  offline:
    "连接中断，以下数字不再更新。These figures have stopped. Check that `fengxiang serve` and " +
    "Redis are running.",
};

const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
let cards = new Map();

function fill(card, topic) {
  // Wordless reposts add to the volume, but take no part in the shares.
  const sides = { favor: topic.favor, none: topic.none - topic.reposts, against: topic.against };
  const worded = sides.favor + sides.none + sides.against;
  const reposts = topic.reposts ? `，含无评论转发 wordless: ${number(topic.reposts)}` : "";
  card.querySelector("h2").textContent = topic.topic;
  card.querySelector(".volume").textContent =
    `帖子 Posts: ${number(worded + topic.reposts)}${reposts}`;
  for (const [side, count] of Object.entries(sides)) {
    card.querySelector(`.bar .${side}`).style.flexGrow = worded ? count / worded : 0;
    card.querySelector(`dl .${side} b`).textContent =
      worded ? `${Math.round((100 * count) / worded)}%` : "–";
    card.querySelector(`dl .${side} span`).textContent = number(count);
  }
  return card;
}

function showTopics(topics) {
  const newCard = () => byId("topic").content.firstElementChild.cloneNode(true);
  // By name, so that cards keep their places while the counts move.
  const shown = topics.slice(0, TOPICS_SHOWN).sort((a, b) => a.topic.localeCompare(b.topic, "zh"));
  cards = new Map(shown.map((t) => [t.topic, fill(cards.get(t.topic) ?? newCard(), t)]));
  const list = byId("topics");
  const wanted = [...cards.values()];
  if (wanted.length !== list.children.length || wanted.some((c, i) => c !== list.children[i])) {
    list.replaceChildren(...wanted);
  }
  byId("more").hidden = topics.length <= TOPICS_SHOWN;
  byId("more").textContent = `另有 ${number(topics.length - TOPICS_SHOWN)} 个较小的话题 smaller topics: /api/topics`;
}

function showState(state) {
  document.body.dataset.state = state;
  byId("connection").textContent = state === "offline" ? "已断开 Disconnected" : "实时 Live";
  byId("notice").textContent = NOTICES[state] ?? "";
  byId("notice").hidden = !NOTICES[state];
}

async function refresh() {
  try {
    const response = await fetch("api/topics", { signal: AbortSignal.timeout(5000) });
    if (!response.ok) throw new Error(response.statusText);
    const topics = await response.json();
    showTopics(topics);
    showState(!topics.length ? "empty" : topics.some((t) => t.rebuilding) ? "rebuilding" : "live");
  } catch {
    showState("offline");
  }
  setTimeout(refresh, REFRESH_MS);
}

refresh();

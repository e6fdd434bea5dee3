// Requests to the server, and what its stream has said.

export function query(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((v) => [name, v]));
  return new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
}

export const link = (page, parameters = {}) => `#${page}?${query(parameters)}`;
export const get = (path, parameters = {}) => send("GET", `${path}?${query(parameters)}`);

export async function send(method, path, body) {
  const json = body && { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(`api/${path}`, { method, ...json });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  throw Object.assign(new Error(answer?.detail ?? response.statusText), { status: response.status });
}

export const live = {
  connection: "loading", // or live, offline, noRedis, signIn
  topics: new Map(),
  alerts: [],
  pipeline: null,
  hasKafka: true,
  timezone: null,
};

export function follow(changed) {
  const stream = new EventSource("api/stream");
  const become = (connection) => {
    live.connection = connection;
    changed();
  };
  stream.addEventListener("update", (event) => {
    const { topics, is_whole, alerts, timezone } = JSON.parse(event.data);
    if (is_whole) live.topics.clear();
    for (const totals of topics) live.topics.set(totals.topic, totals);
    Object.assign(live, { alerts, timezone });
    become("live");
  });
  stream.addEventListener("unavailable", () => become("noRedis"));
  stream.onerror = async () => {
    // A browser gives up for good on an error status, and does not say which it was.
    stream.close();
    const status = await get("alerts").then(() => 200, (error) => error.status);
    become(status === 401 ? "signIn" : "offline");
    setTimeout(() => follow(changed), 1000);
  };
}

export async function pollPipeline(changed) {
  try {
    Object.assign(live, { pipeline: await get("status"), hasKafka: true });
  } catch (error) {
    Object.assign(live, { pipeline: null, hasKafka: !error.message.includes("Kafka") });
  }
  changed();
  setTimeout(() => pollPipeline(changed), 3000);
}

// Runs `load` once at a time: calls that come meanwhile are one more run afterwards.
export function coalesced(load, pauseMs = 400) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    while (isWanted) {
      isWanted = false;
      await load().catch(console.warn);
      await new Promise((resume) => setTimeout(resume, pauseMs));
    }
    isRunning = false;
  };
}

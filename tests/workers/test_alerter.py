"""Alerts from real aggregators, to Kafka, Redis and a local receiver."""

import base64
import hmac
import json
import time
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import pytest

from fengxiang.workers.alerter import CHECK_EVERY_S
from fengxiang.workers.kafka_topics import ensure_topics
from tests.support.mentions import mention
from tests.support.stack import eventually

TOPIC = '<at user_id="all">@晴川</at><!channel>'
SECRET = "a-secret-of-the-test"


@pytest.fixture
def receiver():
    """Refuses each path's first message, the way that service would."""
    received, refused = defaultdict(list), set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            url = urlsplit(self.path)
            kind = url.path[1:]
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            code = int(kind not in refused)
            refused.add(kind)
            if not code:
                received[kind].append((body, dict(parse_qsl(url.query))))
            self.send_response(500 if code and kind in ("json", "slack") else 200)
            self.end_headers()
            self.wfile.write(json.dumps({"code" if kind == "feishu" else "errcode": code}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def swing(topic, **changes):
    now = datetime.now(UTC)
    past = [
        mention(i, topic, ("favor", "against")[i % 2], now - timedelta(minutes=60 - i // 30))
        for i in range(1700)
    ]
    return past + [mention(f"new {i}", topic, "against", now, **changes) for i in range(90)]


def signature(key, message):
    return base64.b64encode(hmac.digest(key.encode(), message.encode(), "sha256")).decode()


def test_one_alert_reaches_every_receiver_once_across_a_restart_and_a_rebuild(stack, receiver):
    address, received = receiver
    kinds = "json", "feishu", "dingtalk", "wecom", "slack"
    hooks = [{"kind": k, "url": f"{address}/{k}?key=hidden", "secret": SECRET} for k in kinds]
    ensure_topics(stack.settings)
    stack.write_mentions([*swing("backfilled", flags=["backfill"]), *swing(TOPIC)])
    first = stack.start("aggregate", FENGXIANG_WEBHOOKS=json.dumps(hooks))
    eventually(lambda: sorted(received), sorted(kinds))
    time.sleep(2 * CHECK_EVERY_S)
    first.close()
    assert first.process.returncode == 0

    stack.flush_redis()
    for _ in range(2):
        stack.start("aggregate", FENGXIANG_WEBHOOKS=json.dumps(hooks))
    # A later alert shows that the rules have run again since.
    stack.write_mentions(swing("远山"))
    eventually(lambda: [len(received[kind]) for kind in kinds], [2] * 5)
    alerts = stack.values("alerts")
    assert [(a["kind"], a["topic"], a["subject"]) for a in alerts] == [
        ("swing", TOPIC, "against"),
        ("swing", "远山", "against"),
    ]
    eventually(lambda: {alert.id for alert in stack.view.alerts()}, {a["id"] for a in alerts})

    (plain, _), (feishu, _), (ding, query), (wecom, _), (slack, _) = (received[k][0] for k in kinds)
    assert plain == alerts[0]
    assert feishu["sign"] == signature(f"{feishu['timestamp']}\n{SECRET}", "")
    assert query["key"] == "hidden"
    assert query["sign"] == signature(SECRET, f"{query['timestamp']}\n{SECRET}")
    texts = feishu["content"]["text"], ding["text"]["content"], wecom["text"]["content"]
    for text in (*texts, slack["text"]):
        assert "晴川" in text
        assert set(text).isdisjoint("<>@")
    assert "webhook" in first.log.read_text()
    assert "hidden" not in first.log.read_text()


def test_silence_opens_one_alert_and_a_post_closes_it(stack):
    def states():
        return [(alert["kind"], alert["state"]) for alert in stack.values("alerts")]

    ensure_topics(stack.settings)
    stack.produce([b"{}"], "enriched")
    stack.start("aggregate", FENGXIANG_SILENCE_MINUTES="0.05")
    eventually(states, [("silence", "open")])
    stack.produce([b"{}"], "enriched")
    eventually(lambda: states()[:2], [("silence", "open"), ("silence", "closed")])

"""Reading stored posts again: for a new topic, and for a new model."""

import json
import shutil
from datetime import UTC, datetime, timedelta

from fengxiang.models.folder import BUNDLED, CONFIG
from fengxiang.workers.kafka_topics import ensure_topics
from tests.support.stack import Stack, eventually, recount


def test_a_backfill_counts_each_stored_post_once(stack):
    stack.start("worker")
    stack.start("aggregate")
    stack.send([{"text": "晴川真好骑"}, {"text": "晴川真好骑"}, {"text": "早安"}])
    stack.wait_for_events(3)
    assert "is not watched" in stack.run("backfill", "晴川").stderr
    stack.run("topics", "add", "晴川")
    stack.send([{"text": "链条太差", "topic": "晴川"}])
    stack.wait_for_events(4)

    for _ in range(2):
        assert stack.run("backfill", "晴川").stdout == "Posts read: 4; mentions sent: 3\n"
    eventually(lambda: stack.status()["aggregators"]["lag"], 0)
    assert stack.totals()["晴川"].total() == 3
    assert len(stack.records("enriched")) == 4


def test_a_new_model_replays_into_a_new_namespace(stack, servers, tmp_path):
    folder = shutil.copytree(BUNDLED, tmp_path / "model")
    (folder / CONFIG).write_text(
        json.dumps(json.loads((folder / CONFIG).read_text()) | {"name": "next"})
    )
    stack.start("worker")
    stack.start("aggregate")
    ensure_topics(stack.settings)
    sent_at = datetime.now(UTC).replace(microsecond=0) - timedelta(days=1)
    stack.produce(
        ['{"text": "差", "topic": "晴川"}'.encode()],
        timestamp_ms=int(sent_at.timestamp()) * 1000,
        partition=0,
    )
    stack.send([{"text": "晴川真好骑", "topic": "晴川"}])
    events = stack.wait_for_events(2)
    stack.wait_for_exact_counts(events)
    assert datetime.fromisoformat(stack.status()["replay_from"]) == sent_at

    (tmp_path / "next").mkdir()
    replay = Stack(
        tmp_path / "next", **servers, namespace=f"{stack.settings.namespace}-next", partitions=2
    )
    replay.children = stack.children
    replay.start("worker", "--model", folder, "--input", stack.settings.kafka_topic("posts"))
    replay.start("aggregate")
    again = replay.wait_for_events(2)
    assert {event["model"].partition("@")[0] for event in again} == {"next"}
    assert recount(again) == recount(events)
    replay.wait_for_exact_counts(again)
    assert len(stack.records("enriched")) == 2

"""Real processes on real Kafka and Redis."""

import base64
import hashlib
import json
from collections import Counter
from datetime import UTC, datetime, timedelta

from confluent_kafka.admin import NewTopic

from fengxiang.cli.sample import TOPICS, sample_texts
from fengxiang.workers.kafka_topics import ensure_topics
from tests.support.stack import eventually


def test_two_workers_give_one_event_a_post_and_exact_counts(stack, tmp_path):
    now = datetime.now(UTC)
    ages = timedelta(minutes=1), timedelta(hours=5), timedelta(days=400)
    posts = [
        {
            "id": str(i),
            "source": "weibo",
            "text": text,
            "created_at": (now - ages[i % 3]).isoformat(),
        }
        for i, text in enumerate(sample_texts())
    ]
    posts += [post | {"likes": 99} for post in posts[:20]]
    file = tmp_path / "posts.jsonl"
    file.write_text("".join(json.dumps(post) + "\n" for post in posts))
    assert stack.run("topics", "add", "--file", TOPICS).returncode == 0
    workers = [stack.start("worker") for _ in range(2)]
    stack.start("aggregate")
    eventually(lambda: all("Partitions assigned" in w.log.read_text() for w in workers))
    assert stack.run("send", file).returncode == 0

    events = stack.wait_for_events(len(posts))
    offline = map(json.loads, stack.run("analyze", file, "--topics", TOPICS).stdout.splitlines())
    assert sorted(events, key=lambda e: e["id"]) == sorted(offline, key=lambda e: e["id"])
    stack.wait_for_exact_counts(events)
    eventually(lambda: stack.status()["aggregators"], {"members": 1, "lag": 0})
    status = stack.status()
    assert status["workers"] == {"members": 2, "lag": 0}
    assert status["recent_unmatched"] == sum(not event["stances"] for event in events) > 0

    for worker in workers:
        worker.process.terminate()
        assert worker.process.wait(30) == 0
    done = [json.loads(worker.log.read_text().splitlines()[-1])["records"] for worker in workers]
    assert sum(done) == len(posts)
    assert min(done) > 0
    assert stack.status()["workers"]["members"] == 0


def test_bad_messages_become_dead_letters_and_the_worker_goes_on(stack):
    ensure_topics(stack.settings)
    good = '{"text": "支持", "topic": "晴川"}'.encode()
    bad = [None, b'{"text":', b"\xff\xfe", b"[]"]
    stack.produce([good, *bad, good], partition=0)
    stack.start("worker")
    stack.start("aggregate")

    events = stack.wait_for_events(2)
    posts = stack.settings.kafka_topic("posts")
    assert {event["id"] for event in events} == {f"{posts}:0:0", f"{posts}:0:5"}
    letters = stack.values("dead-letters")
    assert [d["value_base64"] and base64.b64decode(d["value_base64"]) for d in letters] == bad
    assert [(d["origin"]["kafka_topic"], d["origin"]["offset"]) for d in letters] == [
        (posts, i) for i in range(1, 5)
    ]
    assert "not a JSON object" in letters[3]["reason"]
    stack.wait_for_exact_counts(events)
    status = stack.status()
    assert (status["workers"]["lag"], status["dead_letters"]) == (0, 4)


def test_outputs_too_large_for_kafka_do_not_stall_a_partition(stack):
    ensure_topics(stack.settings)
    unreadable = b"x" * 1_040_000
    # Each of these control characters is one byte here, and six in its event.
    swelling = b'{"text": "' + b"\x01" * 90_000 + b'"}'
    stack.configure("enriched", {"max.message.bytes": "200000"})
    stack.produce([unreadable, swelling, b'{"text": "ok"}'], partition=0)
    stack.start("worker")

    assert stack.wait_for_events(1)[0]["text"] == "ok"
    cut, whole = stack.values("dead-letters")
    assert (cut["truncated"], cut["size"]) == (True, len(unreadable))
    assert cut["sha256"] == hashlib.sha256(unreadable).hexdigest()
    assert "over the limit" in whole["reason"]
    assert base64.b64decode(whole["value_base64"]) == swelling


def test_a_crawlers_own_kafka_topic_with_times_from_the_record(stack):
    crawled = stack.settings.kafka_topic("crawled")
    stack.admin.create_topics([NewTopic(crawled, 1, 1)])[crawled].result()
    written = datetime.now(UTC).replace(microsecond=0) - timedelta(days=2)
    value = {"id": "I000000jU", "content": "好骑", "publish_time": "5分钟前", "publish_tool": "无"}
    stack.produce(
        [json.dumps(value).encode()], "crawled", timestamp_ms=int(written.timestamp()) * 1000
    )
    stack.start("worker", "--input", crawled)

    [event] = stack.wait_for_events(1)
    assert (event["source"], event["id"]) == ("weibo", "4400000000001234")
    assert datetime.fromisoformat(event["created_at"]) == written - timedelta(minutes=5)
    missing = stack.run("worker", "--input", "no-such-topic")
    assert (missing.returncode, missing.stderr) == (
        1,
        "Error: The input topic no-such-topic does not exist in Kafka.\n",
    )


def test_a_running_worker_follows_the_watched_topics(stack):
    def topics_found():
        before = len(stack.records("enriched"))
        stack.send([{"id": "same partition", "text": "晴川和小米粥都不错"}])
        return [s["topic"] for s in stack.wait_for_events(before + 1)[-1]["stances"]]

    stack.start("worker")
    assert topics_found() == []
    stack.run("topics", "add", "单车", "--keyword", "晴川", "--statement", "晴川单车")
    stack.run("topics", "add", "小米", "--exclude", "小米粥")
    eventually(topics_found, ["单车"])
    assert (
        stack.run("topics", "list").stdout
        == "单车  statement: 晴川单车  keywords: 晴川\n小米  exclude: 小米粥\n"
    )
    stack.run("topics", "remove", "单车")
    eventually(topics_found, [])

    refused = stack.run("topics", "add", "单车", "--statement", "禁止单车")
    assert (refused.returncode, "under a new name" in refused.stderr) == (1, True)
    assert "is not watched" in stack.run("topics", "remove", "单车").stderr


def test_sending_a_file_again_counts_nothing_twice(stack):
    stack.start("worker")
    stack.start("aggregate")
    for _ in range(2):
        assert (
            stack.run("send", "-", "--topic", "晴川", stdin="支持\n支持\n转发微博\n").returncode
            == 0
        )
    stack.wait_for_exact_counts(stack.wait_for_events(6))
    assert stack.totals()["晴川"] >= Counter(none=1, reposts=1)
    assert stack.totals()["晴川"].total() == 3 + 1

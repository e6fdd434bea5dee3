"""The two-offset protocol, with mentions written straight to Kafka."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import Message, TopicPartition

from fengxiang.aggregates.batches import LoggedMention
from fengxiang.workers import aggregator, pieces
from fengxiang.workers.kafka_topics import ensure_topics
from fengxiang.workers.member import Batch
from tests.support.mentions import DirectStore, mention
from tests.support.stack import eventually

TIME = datetime.now(UTC)


@pytest.fixture(autouse=True)
def kafka_topics(stack):
    ensure_topics(stack.settings)


def write(stack, ids, at=TIME):
    mentions = [mention(id, created_at=at) for id in ids]
    stack.write_mentions(mentions, timestamp_ms=int(at.timestamp() * 1000))


def as_message(record, partition=0):
    value = record.mention.model_dump_json().encode()
    time = 1, 1000 * record.timestamp
    return Message(partition=partition, offset=record.offset, value=value, timestamp=time)


def wait_for_total(stack, total):
    eventually(stack.totals, {"晴川": Counter(favor=total)})
    eventually(lambda: list(stack.published().values()), [Counter(favor=total)] * 3)


def test_a_flush_while_idle_is_rebuilt_without_publishing_again(stack):
    write(stack, range(30))
    stack.start("aggregate")
    wait_for_total(stack, 30)
    published = len(stack.records("aggregates"))
    stack.flush_redis()
    wait_for_total(stack, 30)
    assert len(stack.records("aggregates")) == published


def test_a_flush_before_the_first_post_hides_nothing(stack):
    service = stack.start("aggregate")
    service.ready(lambda: service.log.read_text().count("Partitions assigned") == 2)
    stack.flush_redis()
    write(stack, range(3))
    wait_for_total(stack, 3)


def test_a_stale_redis_catches_up_and_still_knows_its_duplicates(stack):
    write(stack, range(10))
    service = stack.start("aggregate")
    wait_for_total(stack, 10)
    dump = {
        key: stack.redis.dump(key) for key in stack.redis.keys(f"*{stack.settings.namespace}:*")
    }
    write(stack, range(5, 20))
    wait_for_total(stack, 20)
    service.close()

    stack.flush_redis()
    for key, value in dump.items():
        stack.redis.restore(key, 0, value)
    assert stack.status()["rebuilding"]
    write(stack, range(15, 25))
    stack.start("aggregate")
    wait_for_total(stack, 25)


def test_what_was_counted_before_a_crash_is_published_after_it(stack):
    write(stack, range(10))
    records = [
        LoggedMention(i, int(TIME.timestamp()), mention(i, created_at=TIME)) for i in range(10)
    ]
    DirectStore(stack.redis, stack.settings).apply(0, 0, 10, records)
    stack.start("aggregate")
    wait_for_total(stack, 10)


def test_totals_from_beyond_the_position_are_held_back(stack):
    """Published under an earlier offset, they would go down again after a flush."""
    write(stack, range(10))
    records = [
        LoggedMention(i, int(TIME.timestamp()), mention(i, created_at=TIME)) for i in range(10)
    ]
    store = DirectStore(stack.redis, stack.settings)
    store.apply(0, 0, 10, records)
    partition = stack.settings.kafka_topic("mentions"), 0
    commits = []

    class Recorder:
        def commit(self, outputs, offsets):
            commits.append(offsets)
            return True

    loop = aggregator.Aggregator(stack.settings, store)
    assert loop.start_offsets({partition: 2}) == {partition: 2}
    for start, end in ((2, 6), (6, 10)):
        loop.apply(Batch([as_message(record) for record in records[start:end]], {partition: end}))
        loop.publish(Recorder())
    assert commits == [{partition: 10}]


def test_pieces_cover_every_offset_of_a_batch_once(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_MENTIONS", 2)
    places = [(0, 0), (1, 5), (0, 1), (0, 4), (0, 6), (0, 7)]
    messages = [as_message(LoggedMention(offset, 1, mention(offset)), n) for n, offset in places]
    batch = Batch(messages, {("t", 0): 9, ("t", 1): 6, ("t", 2): 3})
    assert [
        (piece.partition, [record.offset for record in piece.records], piece.next_offset)
        for piece in pieces.pieces_of(batch)
    ] == [(0, [0, 1], 4), (0, [4, 6], 7), (0, [7], 9), (1, [5], 6), (2, [], 3)]


def test_a_minute_past_its_retention_gets_a_tombstone(stack):
    stack.start("aggregate")
    write(stack, [1], TIME - timedelta(hours=49))
    wait_for_total(stack, 1)
    stack.produce([b"not a mention"], "mentions", partition=0)
    write(stack, [2])
    eventually(
        lambda: sorted(window[1] for window in stack.published()),
        ["day", "day", "hour", "hour", "minute"],
    )


def test_a_log_that_no_longer_reaches_back_stops_it_with_a_remedy(stack):
    write(stack, range(10))
    [deleted] = stack.admin.delete_records(
        [TopicPartition(stack.settings.kafka_topic("mentions"), 0, 4)]
    ).values()
    deleted.result()
    result = stack.run("aggregate")
    assert result.returncode == 1
    assert "Kafka holds only 4 to 10. Restore a Redis backup" in result.stderr


def test_mentions_that_expire_unasked_are_refused(stack):
    stack.configure("mentions", {"retention.ms": "604800000"})
    result = stack.run("aggregate")
    assert result.returncode == 1
    assert "could not be rebuilt" in result.stderr

import json
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from fengxiang.aggregates.batches import LoggedMention
from fengxiang.aggregates.store import OffsetMismatchError
from fengxiang.aggregates.windows import minute_of, windows_of
from fengxiang.schemas.aggregate import Counts
from fengxiang.schemas.errors import StoredStateError
from tests.support.mentions import DirectStore, mention

NOW = datetime(2026, 6, 1, 17, 45, 30, tzinfo=UTC)


def logged(offset, at=NOW, **fields):
    return LoggedMention(
        offset, int(at.timestamp()), mention(**{"id": offset, "created_at": at} | fields)
    )


def open_store(stack, **changes):
    store = DirectStore(stack.redis, stack.settings.model_copy(update=changes))
    store.claim_layout("id", 1)
    return store


def snapshot(stack):
    read = {
        "hash": lambda key: {k: json.loads(v) for k, v in stack.redis.hgetall(key).items()},
        "set": stack.redis.smembers,
        "string": stack.redis.get,
        "zset": lambda key: stack.redis.zrange(key, 0, -1),
    }
    return {
        key: read[stack.redis.type(key)](key)
        for key in stack.redis.keys(f"*{stack.settings.namespace}:*")
    }


@pytest.mark.parametrize(
    ("zone", "starts"),
    [
        ("Asia/Shanghai", ["06-01 17:45", "06-01 17:00", "06-01 16:00"]),
        ("Asia/Kolkata", ["06-01 17:45", "06-01 17:30", "05-31 18:30"]),
    ],
)
def test_windows_follow_the_zone(zone, starts):
    windows = windows_of("晴川", minute_of(NOW), ZoneInfo(zone))
    assert [f"{window.aggregate(Counts()).start:%m-%d %H:%M}" for window in windows] == starts


def test_a_post_counts_once_for_each_topic_and_its_first_result_stands(stack):
    store = open_store(stack)
    store.apply(0, 0, 2, [logged(0, id="a"), logged(1, id="a", stance="against")])
    later = NOW + timedelta(days=200)
    store.apply(
        0,
        2,
        5,
        [
            logged(2, later, id="a"),
            logged(3, id="a", topic='a|b"\x00😀'),
            logged(4, id="a", source="jd"),
        ],
    )
    assert stack.totals() == {"晴川": Counter(favor=2), 'a|b"\x00😀': Counter(favor=1)}


@pytest.mark.parametrize("expected", [0, 2])
def test_any_other_offset_than_the_stored_one_changes_nothing(stack, expected):
    store = open_store(stack)
    store.apply(0, 0, 1, [logged(0)])
    before = snapshot(stack)
    with pytest.raises(OffsetMismatchError):
        store.apply(0, expected, 3, [logged(2)])
    assert snapshot(stack) == before


def test_an_old_post_counts_in_its_hour_and_day_only(stack):
    applied = open_store(stack).apply(0, 0, 1, [logged(0, created_at=NOW - timedelta(days=900))])
    assert [window.resolution for window in applied.totals] == ["hour", "day"]


def test_an_expired_minute_is_reported_until_forgotten(stack):
    store = open_store(stack)
    minute, *_ = store.apply(0, 0, 1, [logged(0)]).totals
    assert store.apply(0, 1, 2, [logged(1, NOW + timedelta(hours=47))]).expired == []
    assert store.apply(0, 2, 3, [logged(2, NOW + timedelta(hours=49))]).expired == [minute]
    assert store.apply(0, 3, 3, []).expired == [minute]
    store.forget(0, [minute])
    replayed = store.apply(0, 3, 3, [logged(0)])
    assert (replayed.expired, minute in replayed.totals) == ([], False)


def test_producers_cannot_create_topics_without_bound(stack):
    records = [logged(i, topic=topic) for i, topic in enumerate("abca")]
    applied = open_store(stack, max_producer_topics=2).apply(
        0, 0, 5, [*records, logged(4, topic="w", revision=1)]
    )
    assert applied.refused == 1
    assert stack.totals() == {"a": Counter(favor=2), "b": Counter(favor=1), "w": Counter(favor=1)}


@pytest.mark.parametrize("seed", range(5))
def test_the_result_does_not_depend_on_where_batches_end(stack, seed):
    rng = random.Random(seed)
    records = [
        logged(
            2 * i,
            NOW + timedelta(hours=i + rng.randint(-3, 3)),
            id=rng.randrange(60),
            topic=rng.choice("abcd"),
            stance=rng.choice(["favor", "against", "none"]),
            created_at=NOW + timedelta(hours=i - rng.randrange(70)),
        )
        for i in range(150)
    ]

    def counted_in_batches_of(size):
        stack.flush_redis()
        store, offset = open_store(stack, max_producer_topics=3), 0
        for i in range(0, len(records), size):
            end = records[i : i + size][-1].offset + 1
            # Each batch begins with records that were applied already, as after a crash.
            if expired := store.apply(0, offset, end, records[max(0, i - 3) : i + size]).expired:
                store.forget(0, expired)
            offset = end
        return snapshot(stack)

    assert counted_in_batches_of(1) == counted_in_batches_of(7) == counted_in_batches_of(150)


def test_readers_see_a_rebuild_until_it_has_caught_up(stack):
    store, view = open_store(stack), stack.view
    assert store.resume(0, published=2) == 0
    store.apply(0, 0, 1, [logged(0)])
    assert view.topics()[0].rebuilding
    store.apply(0, 1, 2, [logged(1)])
    assert not view.topics()[0].rebuilding


def test_counts_made_under_other_conditions_are_refused(stack):
    store = open_store(stack)
    with pytest.raises(StoredStateError, match="timezone Asia/Shanghai, which is now UTC"):
        open_store(stack, timezone=ZoneInfo("UTC"))
    with pytest.raises(StoredStateError, match="partitions 1, which is now 2"):
        store.claim_layout("id", 2)
    with pytest.raises(StoredStateError, match="mentions_topic_id"):
        store.claim_layout("another", 1)

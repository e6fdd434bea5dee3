import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.aggregates import figures
from fengxiang.aggregates.batches import LoggedMention
from fengxiang.aggregates.queries import TopicQueries
from fengxiang.aggregates.tally import Tally
from fengxiang.aggregates.windows import after, cover
from fengxiang.schemas.errors import BadQueryError
from tests.support.mentions import DirectStore, aspect, mention, varied_mentions

NOW = datetime(2026, 6, 1, 17, 45, 30, tzinfo=UTC)


def counted(stack, mentions, batch=50):
    store = DirectStore(stack.redis, stack.settings)
    store.claim_layout("id", 3)
    records = [LoggedMention(i, int(NOW.timestamp()), m) for i, m in enumerate(mentions)]
    for i in range(0, len(records), batch):
        store.apply(1, i, min(i + batch, len(records)), records[i : i + batch])
    return TopicQueries.named(stack.view, "晴川")


@given(
    zone=st.sampled_from(["Asia/Shanghai", "Asia/Kathmandu", "America/New_York", "America/Havana"]),
    day=st.sampled_from([datetime(2026, 3, 6, tzinfo=UTC), datetime(2026, 10, 30, tzinfo=UTC)]),
    first=st.integers(0, 5000),
    minutes=st.integers(1, 9000),
)
def test_a_cover_has_no_gap_or_overlap_even_when_the_clocks_change(zone, day, first, minutes):
    start = int(day.timestamp()) + 60 * first
    period, zone = range(start, start + 60 * minutes), ZoneInfo(zone)
    windows = list(cover("晴川", period, zone))
    ends = [after(window.resolution, window.start, zone) for window in windows]
    assert [*(window.start for window in windows), period.stop] == [start, *ends]
    assert len(windows) <= 2 * 59 + 2 * 24 + 7


@pytest.mark.parametrize("seed", range(3))
def test_redis_and_the_tally_give_the_figures_of_a_plain_recount(stack, seed):
    rng = random.Random(seed)
    mentions = list(varied_mentions(rng, 600, NOW))
    tally, firsts = Tally(stack.settings.timezone), {}
    for each in mentions:
        tally.add(each)
        if each.topic == "晴川":
            firsts.setdefault((each.source, each.id), each)
    stored, in_memory = counted(stack, mentions), TopicQueries.named(tally, "晴川")
    assert stored.topic.totals() == in_memory.topic.totals()
    wordings = Counter(m.wording for m in firsts.values() if m.wording)
    assert stored.topic.totals().repeated == wordings.total() - len(wordings) > 0

    for _ in range(15):
        start = NOW - timedelta(minutes=rng.randrange(rng.choice([20, 300, 9000])))
        series = stored.series(start, start + timedelta(minutes=rng.randrange(1, 4000)))
        period = series.start, series.end
        inside = [m for m in firsts.values() if series.start <= m.created_at < series.end]
        assert series.total == stored.counts(*period) == in_memory.counts(*period)
        assert series.total.posts == len(inside) == sum(point.posts for point in series.points)
        assert stored.series(*period, platform="j@d:").total.against == sum(
            (m.source, m.stance) == ("j@d:", "against") for m in inside
        )
        assert stored.aspects(*period) == in_memory.aspects(*period)
        assert {a.name: a.negative for a in stored.aspects(*period).criticised} == Counter(
            name for m in inside for name in {a.name for a in m.aspects if a.polarity == "negative"}
        )
        examples = [mentions[offset] for offset in stored.examples("favor", *period)]
        favoring = [m for m in inside if m.stance == "favor"]
        assert all(example in favoring for example in examples)
        assert examples[:5] == favoring[::-1][:5]


def test_neutral_spans_and_own_names_never_rank(stack):
    own_name = aspect("晴川", "positive") | {"name": None}
    aspects = [own_name, aspect("车把", "neutral"), aspect("链条"), aspect("链条")]
    found = counted(stack, [mention(1, created_at=NOW, aspects=aspects)]).aspects()
    assert (found.praised, [(a.name, a.negative) for a in found.criticised]) == ([], [("链条", 1)])


def test_past_their_bounds_aspects_and_platforms_stay_exact_or_are_left_out(stack):
    many = figures.ASPECTS_PER_WINDOW + 3
    mentions = [
        mention(i, created_at=NOW, source=f"s{i % 20}", aspects=[aspect(f"{i}"), aspect("链条")])
        for i in range(many)
    ]
    queries = counted(stack, mentions, batch=2000)
    found = queries.aspects()
    assert (found.criticised[0].negative, found.uncounted) == (many, 4)
    totals = queries.topic.totals()
    assert (totals.favor, len(totals.platforms)) == (many, figures.PLATFORMS_PER_TOPIC)
    assert totals.platforms["s0"] == queries.series(platform="s0").total.favor == 51


def test_minutes_past_their_retention_do_not_read_as_calm(stack):
    old = NOW - timedelta(days=9)
    queries = counted(stack, [mention(1, created_at=old), mention(2, created_at=NOW)])
    assert queries.series(resolution="minute").start > NOW - timedelta(hours=48)
    series = queries.series(old, old + timedelta(minutes=5))
    assert (series.resolution, series.total.favor) == ("hour", 1)
    with pytest.raises(BadQueryError, match="no longer kept"):
        queries.series(old, old + timedelta(minutes=5), "minute")

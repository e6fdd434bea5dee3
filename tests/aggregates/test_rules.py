from dataclasses import replace

import pytest

from benchmarks.alerts import Mood, Stream, seconds_to_catch
from fengxiang.aggregates import rules
from fengxiang.aggregates.windows import DAY, HOUR, MINUTE, as_datetime

CALM = Mood()
SWUNG = replace(CALM, favor=0.2, against=0.55)


def with_a_past(mood=CALM):
    stream = Stream(seed=1)
    stream.run(mood, 4 * HOUR, is_watched=False)
    return stream


@pytest.mark.parametrize("rate", [3, 100])
def test_an_ordinary_day_raises_nothing(rate):
    assert Stream(seed=rate).run(Mood(rate, is_restless=True), DAY // 2) == []


def test_a_swing_of_20_points_is_caught_within_3_minutes():
    assert max(seconds_to_catch(seed, CALM, SWUNG, "swing") for seed in range(10)) <= 3 * MINUTE


@pytest.mark.parametrize(
    ("mood", "episode"),
    [
        (SWUNG, ("swing", "话题", "against")),
        (replace(CALM, posts_a_minute=600), ("surge", "话题", None)),
        (replace(CALM, complaints=(*CALM.complaints, 0.3)), ("complaint", "话题", "12")),
    ],
)
def test_a_lasting_change_is_one_episode_which_ends(mood, episode):
    stream = with_a_past()
    assert [alert.episode for alert in stream.run(mood, 6 * HOUR)] == [episode]
    assert stream.episodes.open == {}


def test_of_complaints_that_rise_together_the_largest_alerts():
    alerts = with_a_past().run(replace(CALM, complaints=(*CALM.complaints, 0.2, 0.6)), 10 * MINUTE)
    assert [alert.subject for alert in alerts] == ["13"]


def test_a_few_posts_are_no_evidence():
    stream = with_a_past(replace(CALM, posts_a_minute=0.4))
    assert stream.run(Mood(0.4, favor=0, against=1), HOUR) == []


def test_neither_a_new_topic_nor_the_end_of_an_outage_is_a_surge():
    stream = Stream(seed=1)
    stream.topic.first -= 30 * DAY
    assert stream.run(CALM, 2 * HOUR) == []
    stream.run(replace(CALM, posts_a_minute=0), 2 * HOUR)
    assert stream.run(CALM, HOUR) == []


@pytest.mark.parametrize(("was_silent", "kinds"), [(True, []), (False, ["surge"])])
def test_after_days_without_a_post_it_is_a_surge_unless_all_input_was_silent(was_silent, kinds):
    stream = with_a_past()
    [alert] = stream.run(SWUNG, 5 * MINUTE)
    stream.now += 3 * DAY
    if was_silent:
        silence = {"kind": "silence", "topic": None, "subject": None}
        closed = {"state": "closed", "closed_at": as_datetime(stream.now)}
        for changes in (silence, silence | closed):
            stream.episodes.take(alert.model_copy(update=changes), stream.now)
    assert [alert.kind for alert in stream.run(CALM, 3 * HOUR)] == kinds


def test_a_late_crawler_alerts_but_old_posts_and_a_backfill_do_not():
    stream = with_a_past()
    stream.run(SWUNG, 5 * MINUTE, is_watched=False)
    assert rules.signals(stream, stream.topic, stream.now + 20 * MINUTE)[0].strength > 1
    assert rules.signals(stream, stream.topic, stream.now + 2 * HOUR) == []
    stream.topic.backfilled_at = stream.now
    assert rules.signals(stream, stream.topic, stream.now) == []

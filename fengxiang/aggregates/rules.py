"""Whether a topic's latest minutes differ from its last few hours by more than chance.

docs/alerts.md gives the thresholds' reasons and their measured rates.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from math import copysign, log, sqrt
from typing import NamedTuple

from fengxiang.aggregates import figures, windows
from fengxiang.aggregates.queries import total
from fengxiang.aggregates.source import CountedTopic, Source
from fengxiang.aggregates.windows import DAY, HOUR, MINUTE, Window, as_datetime
from fengxiang.schemas.alert import AlertKind, Finding

SPANS = 3 * MINUTE, 30 * MINUTE
BASELINE_HOURS = 4
STALE_AFTER_S = HOUR
MIN_POSTS, MIN_BASELINE_POSTS, MIN_COMPLAINTS = 30, 50, 8
MIN_SWING, MIN_SURGE_RATIO, MIN_COMPLAINT_RATIO = 0.13, 3, 2.5
# In standard deviations. Many aspects are tested at once, so a complaint needs more.
Z, COMPLAINT_Z = 5.1, 5.2
# An open episode lasts while this share of a threshold is met, so that it does not flicker.
HOLDING = 0.65
_SHORTEST_BASELINE_S = 10 * MINUTE


class Signal(NamedTuple):
    strength: float
    """1 at the threshold."""
    finding: Finding


@dataclass(frozen=True, slots=True)
class Comparison:
    topic: str
    period: range
    recent: Counter[str]
    baseline: Counter[str]
    usual_volume: float | None
    """For a period of this length; None where the past is too short to tell."""

    def signal(
        self,
        strength: float,
        kind: AlertKind,
        subject: str | None,
        figure: str,
        values: tuple[float, float, int],
    ) -> Iterator[Signal]:
        if strength >= HOLDING:
            observed, expected, sample = values
            finding = Finding(
                kind=kind,
                topic=self.topic,
                subject=subject,
                figure=figure,
                start=as_datetime(self.period.start),
                end=as_datetime(self.period.stop),
                observed=round(observed, 3),
                expected=round(expected, 3),
                sample=sample,
            )
            yield Signal(strength, finding)


def signals(source: Source, topic: CountedTopic, now: float) -> list[Signal]:
    """The strongest first. Time is the posts' own, so a crawler that runs late still alerts."""
    if now - topic.last > STALE_AFTER_S or now - topic.backfilled_at < max(SPANS):
        return []
    found = [
        signal
        for comparison in _comparisons(source, topic, int(now))
        for rule in (_surge, _swing, _complaints)
        for signal in rule(comparison)
    ]
    return sorted(found, key=lambda signal: -signal.strength)


def _comparisons(source: Source, topic: CountedTopic, now: int) -> Iterator[Comparison]:
    stop = min(topic.last, now - now % MINUTE) + MINUTE
    minutes = range(stop - max(SPANS), stop, MINUTE)
    past = range(stop - 1 - (BASELINE_HOURS - 1) * HOUR, stop)
    hours = list(windows.starts("hour", past, topic.zone))
    yesterday = windows.starts("hour", range(stop - DAY - HOUR, stop - DAY + HOUR), topic.zone)
    # Minutes first, so that the hours hold at least what the minutes do.
    asked = [Window("minute", start, topic.name) for start in minutes]
    asked += [Window("hour", start, topic.name) for start in (*hours, *yesterday)]
    tables = source.cells(topic, asked)
    by_minute = dict(zip(minutes, tables, strict=False))
    by_hour = {
        window.start: total([cells])
        for window, cells in zip(asked[len(minutes) :], tables[len(minutes) :], strict=True)
    }

    # A few stray old posts do not show that the topic was watched then, and quiet.
    has_history = topic.earlier_posts >= MIN_POSTS
    observed_from = topic.first if has_history else max(topic.first, topic.counted_from)

    for span in SPANS:
        period = range(stop - span, stop)
        recent: Counter[str] = Counter()
        baseline: Counter[str] = Counter()
        rates = []
        for hour, posts in by_hour.items():
            inside = range(max(hour, period.start), min(hour + HOUR, stop), MINUTE)
            latest = total(by_minute[minute] for minute in inside)
            recent.update(latest)
            earlier = posts - latest
            if hour in hours:
                baseline.update(earlier)
            seconds = min(hour + HOUR, period.start) - max(hour, observed_from)
            if seconds >= _SHORTEST_BASELINE_S // 2:
                rates.append((_volume(earlier), seconds))
        is_known = sum(seconds for _, seconds in rates) >= _SHORTEST_BASELINE_S
        # The busiest hour, so that neither the morning nor the end of an outage is a surge.
        usual = span * max(n / s for n, s in rates) if is_known else None
        yield Comparison(topic.name, period, recent, baseline, usual)


def _surge(comparison: Comparison) -> Iterator[Signal]:
    posts, usual = _volume(comparison.recent), comparison.usual_volume
    if usual is not None and posts >= MIN_POSTS:
        # Real volume is burstier than a Poisson count, so twice the usual is still unremarkable.
        ordinary = 2 * max(usual, 1)
        deviance = 2 * (posts * log(posts / ordinary) - posts + ordinary)
        z = copysign(sqrt(max(0, deviance)), posts - ordinary)
        strength = min(z / Z, posts / max(usual, 1) / MIN_SURGE_RATIO)
        yield from comparison.signal(strength, "surge", None, "posts", (posts, usual, posts))


def _swing(comparison: Comparison) -> Iterator[Signal]:
    if sizes := _sizes(comparison):
        shifts = {side: _shift(comparison, side, *sizes) for side in ("favor", "against")}
        gain = {side: now - before for side, (_, now, before) in shifts.items()}
        strengths = {
            side: min(abs(z) / Z, abs(gain[side]) / MIN_SWING) for side, (z, _, _) in shifts.items()
        }
        toward, strength = max(gain, key=gain.__getitem__), max(strengths.values())
        # The side that rose has the posts to read; the other may have none left.
        side = toward if strengths[toward] >= 1 else max(strengths, key=strengths.__getitem__)
        _, now, before = shifts[side]
        yield from comparison.signal(strength, "swing", toward, side, (now, before, sizes[0]))


def _complaints(comparison: Comparison) -> Iterator[Signal]:
    if not (sizes := _sizes(comparison)):
        return
    found: list[Signal] = []
    for field, posts in comparison.recent.items():
        opinion = figures.split_opinion(field) if posts >= MIN_COMPLAINTS else None
        if opinion and opinion[0] == "negative":
            z, now, before = _shift(comparison, field, *sizes)
            strength = min(z / COMPLAINT_Z, now / max(before, 1e-9) / MIN_COMPLAINT_RATIO)
            values = now, before, sizes[0]
            found += comparison.signal(strength, "complaint", opinion[1], field, values)
    # One trouble is complained of in many words, so only the largest rise speaks for it.
    found.sort(key=lambda s: (s.strength >= 1, s.finding.observed - s.finding.expected))
    yield from found[-1:]


def _volume(posts: Counter[str]) -> int:
    return sum(posts[side] for side in figures.SIDES)


def _sizes(comparison: Comparison) -> tuple[int, int] | None:
    """The posts with words of their own, now and before, if both are enough."""
    now, before = (_volume(p) - p["reposts"] for p in (comparison.recent, comparison.baseline))
    return (now, before) if now >= MIN_POSTS and before >= MIN_BASELINE_POSTS else None


def _shift(
    comparison: Comparison, field: str, size: int, baseline_size: int
) -> tuple[float, float, float]:
    """The signed root of a G-test of two shares, and the shares now and before."""
    groups = (comparison.recent[field], size), (comparison.baseline[field], baseline_size)
    pooled = sum(hits for hits, _ in groups) / (size + baseline_size)
    deviance = 2 * sum(
        seen * log(seen / expected)
        for hits, n in groups
        for seen, expected in ((hits, n * pooled), (n - hits, n * (1 - pooled)))
        if seen > 0 and expected > 0
    )
    now, before = (hits / n for hits, n in groups)
    return copysign(sqrt(max(0, deviance)), now - before), now, before

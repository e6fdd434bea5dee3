"""The alert rules on simulated streams: `python -m benchmarks.alerts`."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from zoneinfo import ZoneInfo

import numpy as np
import typer

from fengxiang.aggregates import rules
from fengxiang.aggregates.episodes import Episodes
from fengxiang.aggregates.figures import Cell, Cells
from fengxiang.aggregates.source import CountedTopic
from fengxiang.aggregates.windows import DAY, HOUR, MINUTE, Window, windows_of
from fengxiang.schemas.alert import Alert

STEP_S = 20
_ZONE = ZoneInfo("Asia/Shanghai")
_MIDNIGHT = 1_800_028_800


@dataclass(frozen=True)
class Mood:
    posts_a_minute: float = 100
    favor: float = 0.4
    against: float = 0.35
    complaints: tuple[float, ...] = tuple(0.1 / rank for rank in range(1, 13))
    """The share of posts that criticise each aspect."""
    is_restless: bool = False
    """Nights have a ninth of the days' volume, which is bursty, and shares drift by 3 points."""


class Stream:
    """One topic's counts, as a source for the rules."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self.now = _MIDNIGHT + STEP_S * int(self._rng.integers(DAY // STEP_S))
        first = self.now // MINUTE * MINUTE
        self.topic = CountedTopic("话题", _ZONE, first, first, 0, counted_from=self.now)
        self.episodes = Episodes()
        self._windows: dict[Window, dict[str, Cell]] = defaultdict(dict)

    def run(self, mood: Mood, seconds: int, is_watched: bool = True) -> list[Alert]:
        """The alerts that open meanwhile."""
        alerts = []
        for _ in range(seconds // STEP_S):
            self._add(mood)
            self.now += STEP_S
            if is_watched:
                signals = rules.signals(self, self.topic, self.now - 1)
                for alert in self.episodes.changes(signals, self.now):
                    self.episodes.take(alert, self.now)
                    alerts.append(alert)
        return [alert for alert in alerts if alert.state == "open"]

    def counted_topics(self, names: Sequence[str] | None = None) -> list[CountedTopic]:
        return [self.topic]

    def cells(
        self, topic: CountedTopic, windows: Sequence[Window], fields: Sequence[str] | None = None
    ) -> list[Cells]:
        return [self._windows.get(window, {}) for window in windows]

    def _add(self, mood: Mood) -> None:
        rate, drift = mood.posts_a_minute * STEP_S / MINUTE, 0.0
        if mood.is_restless:
            rate *= 1 - 0.8 * math.cos(2 * math.pi * (self.now - _MIDNIGHT - 4 * HOUR) / DAY)
            rate *= self._rng.gamma(8, 1 / 8)
            drift = 0.03 * math.sin(2 * math.pi * self.now / (7 * HOUR))
        if not (posts := int(self._rng.poisson(rate))):
            return
        shares = mood.favor + drift, mood.against - drift, 1 - mood.favor - mood.against
        sides = self._rng.multinomial(posts, shares).tolist()
        added = dict(zip(("favor", "against", "neither"), sides, strict=True))
        complaints = self._rng.binomial(posts, np.array(mood.complaints)).tolist()
        added |= {f"negative:{n}": hits for n, hits in enumerate(complaints) if hits}
        self.topic.last = self.now // MINUTE * MINUTE
        for window in windows_of(self.topic.name, self.topic.last, _ZONE)[:2]:
            cells = self._windows[window]
            for field, hits in added.items():
                cells[field] = Cell(hits + (cells[field].posts if field in cells else 0), [])


def seconds_to_catch(seed: int, before: Mood, after: Mood, kind: str) -> float:
    stream = Stream(seed)
    stream.run(before, 4 * HOUR, is_watched=False)
    began = stream.now
    times = [a.opened_at.timestamp() for a in stream.run(after, 10 * MINUTE) if a.kind == kind]
    return times[0] - began if times else math.inf


def main(weeks: int = 4, trials: int = 200) -> None:
    for rate in (3, 100, 1000):
        mood = Mood(rate, is_restless=True)
        kinds = Counter(a.kind for w in range(weeks) for a in Stream(rate + w).run(mood, 7 * DAY))
        print(f"{rate} posts a minute, {weeks} weeks: {kinds.total()} false alerts {dict(kinds)}")
    calm = Mood()
    changes = {
        "swing": replace(calm, favor=0.2, against=0.55),
        "surge": replace(calm, posts_a_minute=500),
        "complaint": replace(calm, complaints=(*calm.complaints[:-1], 0.1)),
    }
    for kind, mood in changes.items():
        times = [seconds_to_catch(seed, calm, mood, kind) for seed in range(trials)]
        caught = sum(time <= 3 * MINUTE for time in times)
        print(f"{kind}: {caught} of {trials} caught within 3 minutes, median {median(times):.0f} s")


if __name__ == "__main__":
    typer.run(main)

"""A topic's figures for a period. The cost depends on the period, never on the number of posts."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice
from math import ceil
from typing import Self

from fengxiang.aggregates import figures, windows
from fengxiang.aggregates.figures import Cells
from fengxiang.aggregates.source import CountedTopic, Source
from fengxiang.aggregates.windows import DAY, HOUR, MINUTE, Window, as_datetime
from fengxiang.schemas.aggregate import AspectCounts, Aspects, Counts, Point, Resolution, Series
from fengxiang.schemas.errors import BadQueryError, UnknownTopicError

MAX_POINTS = 25_000
_FINE_WINDOWS_FOR_EXAMPLES = 60
_TREND_POINTS = 48

Time = datetime | None


class TopicQueries:
    """A period's end is exclusive. A missing start or end is that of the topic's posts."""

    def __init__(self, source: Source, topic: CountedTopic) -> None:
        self.topic = topic
        self._source = source

    @classmethod
    def named(cls, source: Source, name: str) -> Self:
        for topic in source.counted_topics([name]):
            return cls(source, topic)
        raise UnknownTopicError(f"No post has been counted for {name}.")

    def period(self, start: Time, end: Time, resolution: Resolution = "minute") -> range:
        """Widened to whole windows; to whole hours where the minutes are no longer kept."""
        topic = self.topic
        if start and end and start >= end:
            raise BadQueryError("The period must start before it ends.")
        first = int(start.timestamp()) if start else topic.first
        last = ceil(end.timestamp()) - 1 if end else topic.last
        first, last = (first, max(first, last)) if start else (min(first, last), last)

        def kept(time: int) -> Resolution:
            is_gone = resolution == "minute" and time - time % MINUTE < topic.minutes_from
            return "hour" if is_gone else resolution

        try:
            return range(
                windows.floor(kept(first), first, topic.zone),
                windows.after(kept(last), last, topic.zone),
            )
        except (OverflowError, ValueError) as error:
            raise BadQueryError("The period reaches past the calendar.") from error

    def series(
        self,
        start: Time = None,
        end: Time = None,
        resolution: Resolution | None = None,
        platform: str | None = None,
    ) -> Series:
        """Every window, empty ones too. With no resolution, one that suits the period."""
        topic = self.topic
        if resolution == "minute" and topic.first < topic.minutes_from:
            # Past their retention, minutes are absent, and must not read as calm.
            oldest = as_datetime(windows.after("minute", topic.minutes_from - 1, topic.zone))
            if end and end <= oldest:
                raise BadQueryError("The minutes of that period are no longer kept; ask for hours.")
            start = max(start or oldest, oldest)
        resolution = resolution or self._suitable(self.period(start, end))
        period = self.period(start, end, resolution)
        starts = list(islice(windows.starts(resolution, period, topic.zone), MAX_POINTS + 1))
        if len(starts) > MAX_POINTS:
            raise BadQueryError(f"That is over {MAX_POINTS:,} points; ask for a shorter period.")
        fields = [figures.on_platform(figure, platform) for figure in figures.STORED]
        tables = self._source.cells(topic, self._windows(resolution, starts), fields)
        return Series(
            topic=topic.name,
            start=as_datetime(period.start),
            end=as_datetime(period.stop),
            resolution=resolution,
            platform=platform,
            total=figures.to_counts(total(tables), platform),
            points=[
                Point(start=as_datetime(time), **vars(figures.to_counts(total([cells]), platform)))
                for time, cells in zip(starts, tables, strict=True)
            ],
        )

    def trend(self) -> Series:
        """The latest windows, at the finest resolution that shows a fair part of its life."""
        age = self.topic.last - self.topic.first
        is_young = age < 6 * HOUR and self.topic.first >= self.topic.minutes_from
        resolution: Resolution = "minute" if is_young else "hour" if age < 14 * DAY else "day"
        step = {"minute": MINUTE, "hour": HOUR, "day": DAY}[resolution]
        start = max(self.topic.first, self.topic.last - (_TREND_POINTS - 1) * step)
        return self.series(as_datetime(start), resolution=resolution)

    def counts(self, start: Time, end: Time) -> Counts:
        return figures.to_counts(self._total(self.period(start, end), figures.STORED))

    def posts(self, figure: str, start: Time, end: Time, platform: str | None = None) -> int:
        fields = figures.fields_of(figure, platform)
        posts = self._total(self.period(start, end), fields)
        return sum(posts[field] for field in fields)

    def aspects(self, start: Time = None, end: Time = None, limit: int = 10) -> Aspects:
        period = self.period(start, end)
        posts = self._total(period)
        named: dict[str, dict[str, int]] = defaultdict(dict)
        for field, count in posts.items():
            if opinion := figures.split_opinion(field):
                named[opinion[1]][opinion[0]] = count

        def leading(polarity: str) -> list[AspectCounts]:
            ranked = sorted((-n[polarity], name) for name, n in named.items() if polarity in n)
            return [AspectCounts(name=name, **named[name]) for _, name in ranked[:limit]]

        return Aspects(
            topic=self.topic.name,
            start=as_datetime(period.start),
            end=as_datetime(period.stop),
            praised=leading("positive"),
            criticised=leading("negative"),
            uncounted=posts[figures.UNCOUNTED],
        )

    def examples(
        self,
        figure: str,
        start: Time = None,
        end: Time = None,
        platform: str | None = None,
        limit: int = 20,
    ) -> list[int]:
        """The offsets of the latest mentions that are kept for a figure, newest first."""
        fields = figures.fields_of(figure, platform)
        period, zone = self.period(start, end), self.topic.zone
        asked = self._cover(period)
        # A wide window keeps no more than a narrow one, so the last narrow ones add to them.
        stop = min(period.stop, self.topic.last + MINUTE)
        fine: dict[Resolution, int] = {"minute": MINUTE, "hour": HOUR}
        for resolution, step in fine.items():
            tail = range(max(period.start, stop - _FINE_WINDOWS_FOR_EXAMPLES * step), stop)
            inside = (
                time
                for time in windows.starts(resolution, tail, zone)
                if time >= period.start and windows.after(resolution, time, zone) <= period.stop
            )
            asked += self._windows(resolution, inside)
        tables = self._source.cells(self.topic, asked, fields)
        offsets = {o for cells in tables for f in fields if f in cells for o in cells[f].examples}
        return sorted(offsets, reverse=True)[:limit]

    def _total(self, period: range, fields: Sequence[str] | None = None) -> Counter[str]:
        return total(self._source.cells(self.topic, self._cover(period), fields))

    def _suitable(self, period: range) -> Resolution:
        if len(period) <= 6 * HOUR + MINUTE and period.start >= self.topic.minutes_from:
            return "minute"
        return "hour" if len(period) <= 14 * DAY else "day"

    def _windows(self, resolution: Resolution, starts: Iterable[int]) -> list[Window]:
        return [Window(resolution, start, self.topic.name) for start in starts]

    def _cover(self, period: range) -> list[Window]:
        """An edge beyond the topic's posts moves to that of their day, which takes fewer reads."""
        topic = self.topic
        start, stop = period.start, period.stop
        if start <= topic.first:
            start = windows.floor("day", topic.first, topic.zone)
        if stop > topic.last:
            stop = windows.after("day", topic.last, topic.zone)
        return list(windows.cover(topic.name, range(start, stop), topic.zone))


def total(tables: Iterable[Cells]) -> Counter[str]:
    posts: Counter[str] = Counter()
    for cells in tables:
        for field, cell in cells.items():
            posts[field] += cell.posts
    return posts

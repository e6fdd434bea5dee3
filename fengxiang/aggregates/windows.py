"""Minutes, hours and days. A time is in seconds since the epoch."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple, Self, cast
from zoneinfo import ZoneInfo

from fengxiang.schemas.aggregate import Aggregate, Counts, Resolution

MINUTE, HOUR, DAY = 60, 3600, 86_400
# Far enough to land in the next window, also on a day when the clocks change.
_STEPS: dict[Resolution, int] = {"minute": MINUTE, "hour": HOUR * 3 // 2, "day": DAY * 3 // 2}


class Window(NamedTuple):
    resolution: Resolution
    start: int
    topic: str

    def field(self) -> str:
        """Its name in Redis. The topic comes last, so it may hold any character."""
        return f"{self.resolution}|{self.start}|{self.topic}"

    @classmethod
    def from_field(cls, field: str) -> Self:
        resolution, start, topic = field.split("|", 2)
        return cls(cast(Resolution, resolution), int(start), topic)

    def aggregate(self, counts: Counts) -> Aggregate:
        start = as_datetime(self.start)
        return Aggregate(topic=self.topic, resolution=self.resolution, start=start, **vars(counts))


def as_datetime(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def minute_of(time: datetime) -> int:
    return int(time.timestamp() // MINUTE) * MINUTE


def windows_of(topic: str, minute: int, zone: ZoneInfo) -> tuple[Window, Window, Window]:
    hour, day = _hour_and_day(minute, zone)
    return Window("minute", minute, topic), Window("hour", hour, topic), Window("day", day, topic)


def floor(resolution: Resolution, time: int, zone: ZoneInfo) -> int:
    minute = time // MINUTE * MINUTE
    return minute if resolution == "minute" else _hour_and_day(minute, zone)[resolution == "day"]


def after(resolution: Resolution, time: int, zone: ZoneInfo) -> int:
    """The start of the window after the one that holds `time`."""
    return floor(resolution, floor(resolution, time, zone) + _STEPS[resolution], zone)


def starts(resolution: Resolution, period: range, zone: ZoneInfo) -> Iterator[int]:
    """Of the windows that overlap the period."""
    start = floor(resolution, period.start, zone)
    while start < period.stop:
        yield start
        start = after(resolution, start, zone)


def cover(topic: str, period: range, zone: ZoneInfo) -> Iterator[Window]:
    """The fewest windows that make up a period of whole minutes."""
    start = period.start
    while start < period.stop:
        *_, widest = (
            window
            for window in windows_of(topic, start, zone)
            if window.start == start and after(window.resolution, start, zone) <= period.stop
        )
        yield widest
        start = after(widest.resolution, start, zone)


@lru_cache(16_384)
def _hour_and_day(minute: int, zone: ZoneInfo) -> tuple[int, int]:
    local = datetime.fromtimestamp(minute, zone)
    return minute - local.minute * 60, int(local.replace(hour=0, minute=0, fold=0).timestamp())

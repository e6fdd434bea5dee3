"""The minute, hour and day that a post counts in."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple, Self, cast
from zoneinfo import ZoneInfo

from fengxiang.schemas.aggregate import Aggregate, Counts, Resolution


class Window(NamedTuple):
    resolution: Resolution
    start: int
    """Seconds since the epoch."""
    topic: str

    def field(self) -> str:
        """Its name in Redis. The topic comes last, so it may hold any character."""
        return f"{self.resolution}|{self.start}|{self.topic}"

    @classmethod
    def from_field(cls, field: str) -> Self:
        resolution, start, topic = field.split("|", 2)
        return cls(cast(Resolution, resolution), int(start), topic)

    def aggregate(self, counts: Counts) -> Aggregate:
        start = datetime.fromtimestamp(self.start, UTC)
        return Aggregate(topic=self.topic, resolution=self.resolution, start=start, **vars(counts))


def windows_of(topic: str, time: datetime, zone: ZoneInfo) -> tuple[Window, Window, Window]:
    minute = int(time.timestamp()) // 60 * 60
    hour, day = _hour_and_day(minute, zone)
    return Window("minute", minute, topic), Window("hour", hour, topic), Window("day", day, topic)


@lru_cache(4096)
def _hour_and_day(minute: int, zone: ZoneInfo) -> tuple[int, int]:
    local = datetime.fromtimestamp(minute, zone)
    return minute - local.minute * 60, int(local.replace(hour=0, minute=0, fold=0).timestamp())

"""Counts of posts, and the forms in which they are published and served."""

import json
from typing import Literal

from pydantic import AwareDatetime, BaseModel

Resolution = Literal["minute", "hour", "day"]


class Counts(BaseModel):
    favor: int = 0
    against: int = 0
    none: int = 0
    reposts: int = 0
    """Posts with no words of their author's. They count in `none` too; shares leave them out."""
    positive: int = 0
    negative: int = 0
    neutral: int = 0
    repeated: int = 0
    """Posts whose text an earlier post on the topic had."""

    @property
    def posts(self) -> int:
        return self.favor + self.against + self.none

    @property
    def worded(self) -> int:
        """The base of every share."""
        return self.posts - self.reposts


class _WindowHeader(BaseModel):
    version: Literal[1] = 1
    topic: str
    resolution: Resolution
    start: AwareDatetime


class Aggregate(Counts, _WindowHeader):
    """One window's absolute totals."""

    def key(self) -> bytes:
        identity = self.model_dump(mode="json", include={"topic", "resolution", "start"})
        return json.dumps(identity, ensure_ascii=False, separators=(",", ":")).encode()


class _TopicHeader(BaseModel):
    topic: str


class TopicTotals(Counts, _TopicHeader):
    """A topic's counts for all time."""

    first: AwareDatetime
    """The minute of its oldest post."""
    last: AwareDatetime
    platforms: dict[str, int]
    rebuilding: bool
    """Redis is being refilled from Kafka, so the counts are too low for now."""


class Period(BaseModel):
    """What was asked for, widened to whole windows. `end` is exclusive."""

    topic: str
    start: AwareDatetime
    end: AwareDatetime


class Point(Counts):
    start: AwareDatetime


class Series(Period):
    resolution: Resolution
    platform: str | None
    total: Counts
    points: list[Point]


class AspectCounts(BaseModel):
    """Posts that speak of the aspect in each way."""

    name: str
    positive: int = 0
    negative: int = 0
    neutral: int = 0


class Aspects(Period):
    praised: list[AspectCounts]
    criticised: list[AspectCounts]
    uncounted: int
    """Opinions on aspects that came after their window had its fill of distinct ones."""

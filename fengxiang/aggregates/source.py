"""What queries read from: Redis, or a tally in memory."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol
from zoneinfo import ZoneInfo

from fengxiang.aggregates.figures import SIDES, Cells, to_counts
from fengxiang.aggregates.windows import Window, as_datetime
from fengxiang.schemas.aggregate import TopicTotals


@dataclass(slots=True)
class CountedTopic:
    name: str
    zone: ZoneInfo
    first: int
    """The minute of its oldest post."""
    last: int
    first_offset: int
    """Mentions before this one were refused by the bound on topics."""
    posts: dict[str, int] = field(default_factory=dict)
    platforms: dict[str, int] = field(default_factory=dict)
    partition: int = 0
    minutes_from: int = 0
    """Earlier minutes are past their retention."""
    counted_from: int = 0
    """When its first mention was written."""
    earlier_posts: int = 0
    """Posts from well before then."""
    backfilled_at: int = 0
    rebuilding: bool = False

    @property
    def volume(self) -> int:
        return sum(self.posts.get(side, 0) for side in SIDES)

    def totals(self) -> TopicTotals:
        return TopicTotals(
            topic=self.name,
            first=as_datetime(self.first),
            last=as_datetime(self.last),
            platforms=dict(sorted(self.platforms.items())),
            rebuilding=self.rebuilding,
            **vars(to_counts(self.posts)),
        )


class Source(Protocol):
    def counted_topics(self, names: Sequence[str] | None = None) -> list[CountedTopic]:
        """All, or those of the named that have been counted."""

    def cells(
        self, topic: CountedTopic, windows: Sequence[Window], fields: Sequence[str] | None = None
    ) -> list[Cells]:
        """Of each window: at least these fields, where it has them; or else all."""


def by_volume(topics: Iterable[CountedTopic]) -> list[CountedTopic]:
    return sorted(topics, key=lambda topic: (-topic.volume, topic.name))

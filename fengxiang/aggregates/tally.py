"""Counting with no Redis, for a file's report and for exports. A test holds it to apply.lua."""

from collections import defaultdict
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from fengxiang.aggregates import figures
from fengxiang.aggregates.figures import Cell, Cells
from fengxiang.aggregates.source import CountedTopic
from fengxiang.aggregates.windows import Window, minute_of, windows_of
from fengxiang.ingest.ids import identity
from fengxiang.schemas.mention import Mention


class Sightings:
    def __init__(self) -> None:
        self._posts: set[bytes] = set()
        self._wordings: set[str] = set()

    def labels(self, mention: Mention) -> list[str]:
        """The figures that it counts in, but for its opinions. Empty if it was seen before."""
        if (post := identity(mention.source, mention.id, mention.topic)) in self._posts:
            return []
        self._posts.add(post)
        labels = figures.labels_of(mention)
        if mention.wording in self._wordings:
            labels.append(figures.REPEATED)
        elif mention.wording:
            self._wordings.add(mention.wording)
        return labels


class Tally:
    """A source without the bounds that Redis needs."""

    def __init__(self, zone: ZoneInfo) -> None:
        # As JSON, which takes far less memory.
        self._mentions: list[bytes] = []
        self._zone = zone
        self._sightings = Sightings()
        self._topics: dict[str, CountedTopic] = {}
        self._windows: dict[Window, dict[str, Cell]] = defaultdict(dict)

    def add(self, mention: Mention) -> None:
        offset, minute = len(self._mentions), minute_of(mention.created_at)
        self._mentions.append(mention.model_dump_json().encode())
        if not (labels := self._sightings.labels(mention)):
            return
        new = CountedTopic(mention.topic, self._zone, minute, minute, offset)
        topic = self._topics.setdefault(mention.topic, new)
        topic.first, topic.last = min(topic.first, minute), max(topic.last, minute)
        topic.platforms[mention.source] = topic.platforms.get(mention.source, 0) + 1
        topic.posts |= {label: topic.posts.get(label, 0) + 1 for label in labels}
        fields = figures.fields_counted(mention, labels)
        for window in windows_of(mention.topic, minute, self._zone):
            cells = self._windows[window]
            for field in fields:
                posts, examples = cells.get(field, (0, []))
                cells[field] = Cell(posts + 1, [offset, *examples][: figures.EXAMPLES_PER_FIGURE])

    def mentions_at(self, partition: int, offsets: Sequence[int]) -> dict[int, Mention]:
        return {offset: Mention.model_validate_json(self._mentions[offset]) for offset in offsets}

    def counted_topics(self, names: Sequence[str] | None = None) -> list[CountedTopic]:
        asked = self._topics if names is None else names
        return [self._topics[name] for name in asked if name in self._topics]

    def cells(
        self, topic: CountedTopic, windows: Sequence[Window], fields: Sequence[str] | None = None
    ) -> list[Cells]:
        return [self._windows.get(window, {}) for window in windows]

"""The lines with which `analyze` ends. Its counts follow the aggregator's rules."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from fengxiang.ingest.ids import identity
from fengxiang.schemas.event import WORDLESS, EnrichedEvent
from fengxiang.schemas.labels import STANCES

_TOPICS_SHOWN = 20


class Summary:
    def __init__(self) -> None:
        self._events = self._unmatched = 0
        self._seen: set[bytes] = set()
        self._topics: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, events: Iterable[EnrichedEvent]) -> None:
        for event in events:
            self._events += 1
            self._unmatched += not event.stances
            for stance in event.stances:
                if (key := identity(event.source, event.id, stance.topic)) not in self._seen:
                    self._seen.add(key)
                    is_worded = WORDLESS.isdisjoint(event.flags)
                    self._topics[stance.topic][stance.label if is_worded else "wordless"] += 1

    def __str__(self) -> str:
        lines = [f"Posts analyzed: {self._events:,}; with no topic: {self._unmatched:,}"]
        ranked = sorted(self._topics.items(), key=lambda item: -item[1].total())
        for topic, counts in ranked[:_TOPICS_SHOWN]:
            worded = max(1, counts.total() - counts["wordless"])
            parts = [f"{side} {counts[side]:,} ({counts[side] / worded:.0%})" for side in STANCES]
            if counts["wordless"]:
                parts.append(f"reposted or empty {counts['wordless']:,}")
            lines.append(f"  {printable(topic)}: {', '.join(parts)}")
        if len(ranked) > _TOPICS_SHOWN:
            lines.append(f"  and {len(ranked) - _TOPICS_SHOWN:,} smaller topics")
        return "\n".join(lines)


def printable(text: str) -> str:
    """Keeps users' text from steering the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)

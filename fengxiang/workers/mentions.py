"""An event's part in each of its topics."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache

from fengxiang.ingest.matching import TopicMatcher
from fengxiang.models.enricher import Task
from fengxiang.schemas.event import Aspect, EnrichedEvent
from fengxiang.schemas.mention import Mention

EXCERPT_CHARS = 200
MAX_ASPECTS = 50
_LEAD_IN_CHARS = 40

_matcher_for = lru_cache(1024)(TopicMatcher)


def mentions_of(
    task: Task, event: EnrichedEvent, revision_of: Callable[[str], int | None]
) -> Iterator[Mention]:
    own = task.cleaned.own
    # Only the author's own words, which keeps the names in a repost chain out.
    first, last = own.original_span(0, len(own.text)) if own.text else (0, 0)
    for stance, aspects in zip(event.stances, _aspects_by_topic(task, event.aspects), strict=True):
        focus = aspects[0].start - _LEAD_IN_CHARS if aspects else first
        start = max(first, min(focus, last - EXCERPT_CHARS))
        yield Mention(
            topic=stance.topic,
            revision=revision_of(stance.topic),
            source=event.source,
            id=event.id,
            created_at=event.created_at,
            stance=stance.label,
            score=stance.score,
            sentiment=event.sentiment,
            flags=list(event.flags),
            model=event.model,
            excerpt=event.text[start : min(last, start + EXCERPT_CHARS)],
            excerpt_start=start,
            aspects=aspects[:MAX_ASPECTS],
        )


def _aspects_by_topic(task: Task, aspects: list[Aspect]) -> list[list[Aspect]]:
    """Each goes to the topic named nearest before it, or else to the post's first topic."""
    if len(task.topics) < 2 or not aspects:
        return [aspects] * len(task.topics)
    own = task.cleaned.own
    places = _matcher_for(tuple(task.topics)).places(own.text)
    starts = [own.starts[position] for position, _ in places]
    shares: dict[str, list[Aspect]] = {topic.name: [] for topic in task.topics}
    for aspect in aspects:
        named_before = bisect_right(starts, aspect.start)
        shares[places[named_before - 1][1] if named_before else task.topics[0].name].append(aspect)
    return list(shares.values())

"""An event's part in each of its topics."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial

from fengxiang.ingest.aspect_names import AspectNames
from fengxiang.ingest.matching import TopicMatcher
from fengxiang.models.enricher import Task
from fengxiang.schemas.event import Aspect, EnrichedEvent
from fengxiang.schemas.mention import Mention, NamedAspect

EXCERPT_CHARS = 200
MAX_ASPECTS = 50
_LEAD_IN_CHARS = 40

# Many people write 支持一下 of their own accord.
_FEWEST_COPIED_LETTERS = 8
# Campaigns vary their hashtags and emoticons.
_NOT_WORDING = re.compile(r"#[^#]{1,40}#|\[\w{1,12}\]|[\W_]")

_matcher_for = lru_cache(1024)(TopicMatcher)


class Mentions:
    def __init__(
        self,
        synonyms: Mapping[str, Sequence[str]],
        revision_of: Callable[[str], int | None] = lambda _: None,
    ) -> None:
        self._names_for = lru_cache(16_384)(partial(AspectNames, synonyms=synonyms))
        self._revision_of = revision_of

    def of(self, task: Task, event: EnrichedEvent) -> Iterator[Mention]:
        own = task.cleaned.own
        # Only the author's own words, which keeps the names in a repost chain out.
        first, last = own.original_span(0, len(own.text)) if own.text else (0, 0)
        words = _NOT_WORDING.sub("", own.text)
        shares = _aspects_by_topic(task, event.aspects)
        for topic, stance, aspects in zip(task.topics, event.stances, shares, strict=True):
            names = self._names_for(topic)
            focus = aspects[0].start - _LEAD_IN_CHARS if aspects else first
            start = max(first, min(focus, last - EXCERPT_CHARS))
            yield Mention(
                topic=topic.name,
                revision=self._revision_of(topic.name),
                source=event.source,
                id=event.id,
                created_at=event.created_at,
                received_at=task.received_at,
                stance=stance.label,
                score=stance.score,
                sentiment=event.sentiment,
                flags=list(event.flags),
                model=event.model,
                excerpt=event.text[start : min(last, start + EXCERPT_CHARS)],
                excerpt_start=start,
                aspects=[
                    NamedAspect(name=names.name(a.text, event.text[: a.start]), **vars(a))
                    for a in aspects[:MAX_ASPECTS]
                ],
                url=task.post.url,
                wording=_wording(topic.name, words),
            )


def _wording(topic: str, words: str) -> str | None:
    if len(words) < _FEWEST_COPIED_LETTERS:
        return None
    return hashlib.blake2b(f"{words} {topic}".encode(), digest_size=10).hexdigest()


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

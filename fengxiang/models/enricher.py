"""Posts to enriched events: chooses each post's topics, and settles its time."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from fengxiang.ingest.cleaning import Cleaned, clean
from fengxiang.ingest.matching import TopicMatcher
from fengxiang.models.analyzer import Analyzer
from fengxiang.schemas.errors import BadFileError
from fengxiang.schemas.event import EnrichedEvent, Flag
from fengxiang.schemas.post import Post
from fengxiang.schemas.topic import Topic

CLOCK_SKEW = timedelta(minutes=10)
# What a post costs beyond its characters, so that a batch of empty posts also closes.
_OVERHEAD_TOKENS = 8


@dataclass(frozen=True, slots=True)
class Task:
    """A post that is ready for the model."""

    post: Post
    received_at: datetime
    created_at: datetime
    cleaned: Cleaned
    topics: list[Topic]
    flags: list[Flag]

    @property
    def tokens(self) -> int:
        """An upper bound on the model's work: a character is at most one token."""
        return (len(self.cleaned.own.text) + _OVERHEAD_TOKENS) * (1 + len(self.topics))


@lru_cache(4096)
def _unwatched(name: str) -> Topic:
    return Topic(name=name)


def plan(post: Post, received_at: datetime, watched: TopicMatcher, max_topics: int) -> Task:
    flags: list[Flag] = []
    created_at = post.created_at
    if created_at and created_at > received_at + CLOCK_SKEW:
        created_at = None
        flags.append("future_time")
    created_at = created_at or received_at.replace(microsecond=0)

    cleaned = clean(post.text)
    subject_text = [cleaned.own.text, cleaned.quoted]
    if post.quoted_text:
        quoted = clean(post.quoted_text)
        subject_text += quoted.own.text, quoted.quoted
        cleaned = replace(cleaned, is_repost=True)

    known = {name: watched.topics.get(name) or _unwatched(name) for name in post.known_topics}
    matched = [topic for topic in watched.match("\n".join(subject_text)) if topic.name not in known]
    if len(matched) > max_topics:
        flags.append("topic_limit")
    topics = [*known.values(), *matched[:max_topics]]
    return Task(post, received_at, created_at.astimezone(UTC), cleaned, topics, flags)


def in_batches(tasks: Iterable[Task], token_budget: int) -> Iterator[list[Task]]:
    """If the input breaks off, what came before is still handed on, ahead of the error."""
    batch: list[Task] = []
    spent = 0
    try:
        for task in tasks:
            batch.append(task)
            spent += task.tokens
            if spent >= token_budget:
                yield batch
                batch, spent = [], 0
    except BadFileError:
        yield batch
        raise
    yield batch


def enrich(analyzer: Analyzer, tasks: Sequence[Task]) -> list[EnrichedEvent]:
    analyses = analyzer.analyze_cleaned([(task.cleaned, task.topics) for task in tasks])
    return [
        EnrichedEvent(
            id=task.post.id,
            source=task.post.source,
            created_at=task.created_at,
            **vars(analysis) | {"flags": analysis.flags + task.flags},
        )
        for task, analysis in zip(tasks, analyses, strict=True)
    ]

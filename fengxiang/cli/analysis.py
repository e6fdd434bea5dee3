"""Posts through the model with no servers, for `analyze` and `report`."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from fengxiang.ingest.matching import TopicMatcher
from fengxiang.ingest.topic_files import read_topics
from fengxiang.models.analyzer import Analyzer
from fengxiang.models.enricher import Task, enrich, in_batches, plan
from fengxiang.schemas.event import EnrichedEvent
from fengxiang.schemas.post import Post
from fengxiang.schemas.settings import Settings


def analyzed(
    posts: Iterable[Post], topics_file: Path | None, settings: Settings
) -> Iterator[tuple[list[Task], list[EnrichedEvent]]]:
    """In batches. The topics and the model are loaded at once, so that they fail early."""
    now = datetime.now(UTC).replace(microsecond=0)
    watched = TopicMatcher(read_topics(topics_file) if topics_file else [])
    analyzer = Analyzer.from_settings(settings)
    tasks = (plan(post, now, watched, settings.max_topics_per_post) for post in posts)
    budget = settings.batch_tokens or analyzer.runtime.batch_tokens
    return ((batch, enrich(analyzer, batch)) for batch in in_batches(tasks, budget))

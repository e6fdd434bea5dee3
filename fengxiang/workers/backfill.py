"""Scores the posts that Kafka still holds for topics that were watched only later."""

from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

from tqdm import tqdm

from fengxiang.ingest.posts import PostParser
from fengxiang.models.analyzer import Analyzer
from fengxiang.models.enricher import Task, in_batches, plan
from fengxiang.schemas.errors import BadPostError
from fengxiang.schemas.event import EnrichedEvent
from fengxiang.schemas.mention import BACKFILL
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients
from fengxiang.workers.isolation import enrich_each
from fengxiang.workers.mentions import Mentions
from fengxiang.workers.offsets import read_ranges, stored
from fengxiang.workers.records import origin_of, post_of
from fengxiang.workers.sender import Sender
from fengxiang.workers.watch_list import WatchList


@dataclass
class Backfilled:
    read: int = 0
    mentions: int = 0
    failed: int = 0
    """Matching posts on which the model raised."""


def backfill(settings: Settings, analyzer: Analyzer, names: Collection[str]) -> Backfilled:
    """Writes mentions only. It is safe to repeat: the aggregator drops those it has counted."""
    result = Backfilled()
    with closing(WatchList(settings)) as watch_list:
        watch_list.check_watched(names)
    parser = PostParser(settings.fields)
    mentions = Mentions(settings.synonyms, watch_list.revision)

    def tasks() -> Iterator[Task]:
        ranges = stored(clients.admin(settings), settings.input_topics)
        total = sum(map(len, ranges.values()))
        for message in tqdm(
            read_ranges(settings, ranges), total=total, unit=" posts", disable=None
        ):
            result.read += 1
            origin = origin_of(message)
            # What cannot be read is a worker's dead letter already.
            with suppress(BadPostError):
                post = post_of(message, origin, parser)
                task = plan(
                    post, origin.timestamp, watch_list.matcher, settings.max_topics_per_post
                )
                if any(topic.name in names for topic in task.topics):
                    yield task

    with Sender(settings, "mentions") as sender:
        for batch in in_batches(tasks(), settings.batch_tokens or analyzer.runtime.batch_tokens):
            for task, event in zip(batch, enrich_each(analyzer, batch), strict=True):
                if not isinstance(event, EnrichedEvent):
                    result.failed += 1
                    continue
                for mention in mentions.of(task, event):
                    if mention.topic in names:
                        mention.flags.append(BACKFILL)
                        sender.send(mention.topic.encode(), mention.model_dump_json().encode())
    result.mentions = sender.delivered
    return result

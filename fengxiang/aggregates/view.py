"""Reads from Redis. Every method raises redis.RedisError if it cannot."""

import json
from dataclasses import dataclass
from typing import cast

import redis

from fengxiang.aggregates import keys
from fengxiang.schemas.aggregate import TopicTotals


@dataclass(frozen=True, slots=True)
class PartitionState:
    applied: int
    rebuilding: bool
    latest: int | None
    """When the newest counted mention was written, in seconds since the epoch."""
    refused: int
    """Mentions left uncounted because producers had made too many topics."""


class View:
    def __init__(self, client: redis.Redis, namespace: str) -> None:
        self._redis = client
        self._namespace = namespace

    def states(self) -> list[PartitionState]:
        """One for each partition; none before an aggregator has run."""
        return [
            PartitionState(
                applied=int(state.get("applied", 0)),
                rebuilding=int(state.get("applied", 0)) < int(state.get("rebuild_to", 0)),
                latest=int(state.get("latest", 0)) or None,
                refused=int(state.get("refused", 0)),
            )
            for state in self._of_each_partition("state")
        ]

    def topics(self) -> list[TopicTotals]:
        """Every counted topic, the most discussed first."""
        # States first: a rebuild that ends in between then still marks its low counts.
        totals = [
            TopicTotals(
                topic=topic, rebuilding=state.rebuilding, **vars(keys.unpack_counts(packed))
            )
            for state, topics in zip(self.states(), self._of_each_partition("totals"), strict=False)
            for topic, packed in topics.items()
        ]
        return sorted(totals, key=lambda t: (-t.favor - t.against - t.none, t.topic))

    def _of_each_partition(self, name: str) -> list[dict[str, str]]:
        layout = cast(str | None, self._redis.get(keys.layout_key(self._namespace)))
        pipeline = self._redis.pipeline(transaction=False)
        for partition in range(json.loads(layout)["partitions"] if layout else 0):
            pipeline.hgetall(keys.partition_key(self._namespace, partition, name))
        return pipeline.execute()

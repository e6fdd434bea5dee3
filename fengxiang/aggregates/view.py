"""Reads from Redis. Every method raises one of keys.FAILURES if it cannot."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import redis
from pydantic import TypeAdapter
from pydantic_core import from_json

from fengxiang.aggregates import keys
from fengxiang.aggregates.figures import Cell, Cells
from fengxiang.aggregates.source import CountedTopic, by_volume
from fengxiang.aggregates.windows import HOUR, Window
from fengxiang.schemas.aggregate import TopicTotals
from fengxiang.schemas.alert import Alert
from fengxiang.schemas.settings import Settings

ALERTS = TypeAdapter(list[Alert])


@dataclass(frozen=True, slots=True)
class PartitionState:
    applied: int
    rebuilding: bool
    latest: int | None
    """When the newest counted mention was written, in seconds since the epoch."""
    refused: int
    """Mentions left uncounted because producers had made too many topics."""


class View:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._namespace = settings.namespace

    @cached_property
    def _redis(self) -> redis.Redis:
        return keys.connect(self._settings)

    def states(self) -> list[PartitionState]:
        """One for each partition; none before an aggregator has run."""
        return self._states(self._layout())

    def topics(self) -> list[TopicTotals]:
        """Every counted topic, the most discussed first."""
        return [topic.totals() for topic in by_volume(self.counted_topics())]

    def counted_topics(self, names: Sequence[str] | None = None) -> list[CountedTopic]:
        """All, or those of the named that have been counted."""
        layout = self._layout()
        if layout is None or names == []:
            return []
        # States first: a rebuild that ends in between then still marks its low counts.
        states = self._states(layout)
        tables = self._read([self._key(n, "totals") for n in range(len(states))], names)
        return [
            CountedTopic(
                name=name,
                partition=partition,
                zone=layout.timezone,
                minutes_from=(state.latest or 0) - layout.minute_retention_hours * HOUR,
                rebuilding=state.rebuilding,
                **from_json(packed),
            )
            for partition, (state, table) in enumerate(zip(states, tables, strict=True))
            for name, packed in table.items()
        ]

    def cells(
        self, topic: CountedTopic, windows: Sequence[Window], fields: Sequence[str] | None = None
    ) -> list[Cells]:
        names = [self._key(topic.partition, window.field()) for window in windows]
        return [
            {field: _cell(packed) for field, packed in table.items()}
            for table in self._read(names, fields)
        ]

    def alerts(self) -> list[Alert]:
        """The open ones and the latest closed ones, newest first."""
        stored = cast(str | None, self._redis.get(keys.alerts_key(self._namespace)))
        return ALERTS.validate_json(stored or "[]")

    def _layout(self) -> keys.Layout | None:
        stored = cast(str | None, self._redis.get(keys.layout_key(self._namespace)))
        return keys.Layout.model_validate_json(stored) if stored else None

    def _states(self, layout: keys.Layout | None) -> list[PartitionState]:
        names = [self._key(n, "state") for n in range(layout.partitions if layout else 0)]
        return [
            PartitionState(
                applied=int(state.get("applied", 0)),
                rebuilding=int(state.get("applied", 0)) < int(state.get("rebuild_to", 0)),
                latest=int(state.get("latest", 0)) or None,
                refused=int(state.get("refused", 0)),
            )
            for state in self._read(names)
        ]

    def _read(self, names: list[str], fields: Sequence[str] | None = None) -> list[dict[str, str]]:
        """Each hash whole, or those of the fields that it has."""
        pipeline = self._redis.pipeline(transaction=False)
        for name in names:
            pipeline.hgetall(name) if fields is None else pipeline.hmget(name, list(fields))
        if fields is None:
            return pipeline.execute()
        return [
            {field: value for field, value in zip(fields, values, strict=True) if value}
            for values in pipeline.execute()
        ]

    def _key(self, partition: int, name: str) -> str:
        return keys.partition_key(self._namespace, partition, name)


def _cell(packed: str) -> Cell:
    posts, *examples = from_json(packed)
    return Cell(posts, examples)

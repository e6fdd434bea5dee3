"""Writes to Redis: a view of `mentions` that can always be rebuilt from it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from math import ceil
from typing import Any, cast

import redis
from pydantic_core import to_json

from fengxiang.aggregates import figures, keys
from fengxiang.aggregates.batches import LoggedMention, ScriptBatch
from fengxiang.aggregates.windows import HOUR, Window
from fengxiang.schemas.aggregate import Counts
from fengxiang.schemas.errors import ServerError, StoredStateError
from fengxiang.schemas.settings import Settings


class OffsetMismatchError(Exception):
    """Redis is not where this process left it: flushed, restored, or written by another."""


@dataclass(frozen=True, slots=True)
class Applied:
    totals: dict[Window, Counts]
    """Of every stored window that the batch touches, whether or not it changed."""
    expired: list[Window]
    """Minutes past their retention. They are reported until `forget` removes them."""
    refused: int


class Store:
    def __init__(self, client: redis.Redis, settings: Settings) -> None:
        self._redis = client
        self._settings = settings
        self._partitions = settings.partitions
        self._script = client.register_script((files(__package__) / "apply.lua").read_text("utf-8"))

    def claim_layout(self, mentions_id: str, partitions: int) -> None:
        """Raises StoredStateError if the stored counts were made under other conditions."""
        layout = keys.Layout(
            mentions_topic_id=mentions_id,
            partitions=partitions,
            timezone=self._settings.timezone,
            minute_retention_hours=self._settings.minute_retention_hours,
        ).model_dump(mode="json")
        key = keys.layout_key(self._settings.namespace)
        self._redis.set(key, json.dumps(layout), nx=True)
        stored = json.loads(cast(str | None, self._redis.get(key)) or json.dumps(layout))
        for name, value in layout.items():
            if stored.get(name) != value:
                raise StoredStateError(
                    f"The counts in Redis were made with {name} {stored.get(name)}, which is now "
                    f"{value}. Change it back, or start anew under another FENGXIANG_NAMESPACE."
                )
        self._partitions = partitions

    def check_nothing_is_evicted(self) -> None:
        """An evicted key would go unnoticed, and leave wrong counts for good."""
        info = self._redis.info("memory")
        if info.get("maxmemory") and info.get("maxmemory_policy", "").startswith("allkeys"):
            raise ServerError("Redis may evict counts. Set its maxmemory-policy to noeviction.")

    def resume(self, partition: int, published: int) -> int:
        """The offset applied so far. Until it reaches `published`, readers see a rebuild."""
        self._redis.hset(self._key(partition, "state"), "rebuild_to", str(published))
        return self.applied([partition])[0]

    def applied(self, partitions: Sequence[int]) -> list[int]:
        pipeline = self._redis.pipeline(transaction=False)
        for partition in partitions:
            pipeline.hget(self._key(partition, "state"), "applied")
        return [int(offset or 0) for offset in pipeline.execute()]

    def prepare(
        self, partition: int, expected: int, next_offset: int, records: Sequence[LoggedMention]
    ) -> Callable[[], Applied]:
        """A call that counts the records from `expected` on, or else raises OffsetMismatchError
        and changes nothing. Only that call waits for Redis."""
        batch = ScriptBatch(self._settings.timezone)
        for record in records:
            batch.count(record) if record.offset >= expected else batch.touch(record.mention)
        fields = [window.field() for window in batch.windows]
        argument = {
            "expected": str(expected),
            "next": str(max(expected, next_offset)),
            "minute_retention": self._settings.minute_retention_hours * HOUR,
            # A share for each partition, so that a rebuild refuses the very same topics.
            "max_producer_topics": ceil(self._settings.max_producer_topics / self._partitions),
            "max_aspects": figures.ASPECTS_PER_WINDOW,
            "max_platforms": figures.PLATFORMS_PER_TOPIC,
            "max_examples": figures.EXAMPLES_PER_FIGURE,
            "figures": figures.STORED,
            "topics": list(batch.topics),
            "windows": fields,
            "places": batch.places,
            "mentions": batch.rows,
        }
        names = "state", "totals", "minutes", *fields, *(f"seen:{n}" for n in batch.buckets)
        prefix = self._key(partition, "")
        touched = [(prefix + name).encode() for name in names]
        return partial(self._count, touched, to_json(argument), list(batch.windows))

    def forget(self, partition: int, minutes: Sequence[Window]) -> None:
        """Call once their tombstones are published."""
        fields = [window.field() for window in minutes]
        self._redis.unlink(*(self._key(partition, field) for field in fields))
        self._redis.zrem(self._key(partition, "minutes"), *fields)

    def _count(self, touched: list[bytes], argument: bytes, windows: list[Window]) -> Applied:
        reply: Any = self._script(touched, [argument])
        if not reply:
            raise OffsetMismatchError
        totals, expired, refused = reply
        return Applied(
            {
                window: figures.to_counts(dict(zip(figures.STORED, posts, strict=True)))
                for window, posts in zip(windows, json.loads(totals), strict=True)
                if any(posts)
            },
            [Window.from_field(field) for field in expired],
            refused,
        )

    def _key(self, partition: int, name: str) -> str:
        return keys.partition_key(self._settings.namespace, partition, name)

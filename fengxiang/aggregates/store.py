"""Writes to Redis: a view of `mentions` that can always be rebuilt from it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from math import ceil
from typing import Any, cast

import redis

from fengxiang.aggregates import keys
from fengxiang.aggregates.windows import Window, windows_of
from fengxiang.ingest.ids import identity
from fengxiang.schemas.aggregate import Counts
from fengxiang.schemas.errors import StoredStateError
from fengxiang.schemas.event import WORDLESS
from fengxiang.schemas.labels import STANCES
from fengxiang.schemas.mention import Mention
from fengxiang.schemas.settings import Settings

# Small sets of integers cost Redis eight bytes a member, so the hashes are spread over many.
_SEEN_BUCKETS = 4096


class OffsetMismatchError(Exception):
    """Redis is not where this process left it: flushed, restored, or written by another."""


@dataclass(frozen=True, slots=True)
class LoggedMention:
    offset: int
    timestamp: int
    """The Kafka record's, in seconds."""
    mention: Mention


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
        layout = {
            "format version": keys.FORMAT_VERSION,
            "mentions topic id": mentions_id,
            "partitions": partitions,
            "timezone": self._settings.timezone.key,
            "minute_retention_hours": self._settings.minute_retention_hours,
        }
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

    def resume(self, partition: int, published: int) -> int:
        """The offset applied so far. Until it reaches `published`, readers see a rebuild."""
        self._redis.hset(self._key(partition, "state"), "rebuild_to", str(published))
        return self.applied([partition])[0]

    def applied(self, partitions: Sequence[int]) -> list[int]:
        pipeline = self._redis.pipeline(transaction=False)
        for partition in partitions:
            pipeline.hget(self._key(partition, "state"), "applied")
        return [int(offset or 0) for offset in pipeline.execute()]

    def apply(
        self, partition: int, expected: int, next_offset: int, records: Sequence[LoggedMention]
    ) -> Applied:
        """Counts the records from `expected` on. Raises OffsetMismatchError, changing nothing."""
        topics: dict[str, int] = {}
        windows: dict[Window, int] = {}
        buckets: dict[int, int] = {}
        rows = []
        for record in records:
            mention = record.mention
            own = windows_of(mention.topic, mention.created_at, self._settings.timezone)
            # Lua counts from 1.
            places = [windows.setdefault(window, len(windows) + 1) for window in own]
            if record.offset >= expected:
                digest = identity(mention.source, mention.id, mention.topic)
                bucket = int.from_bytes(digest[8:]) % _SEEN_BUCKETS
                rows.append(
                    (
                        buckets.setdefault(bucket, len(buckets) + 1),
                        str(int.from_bytes(digest[:8], signed=True)),
                        record.timestamp,
                        mention.revision is not None,
                        STANCES.index(mention.stance) + 1,
                        int(not WORDLESS.isdisjoint(mention.flags)),
                        topics.setdefault(mention.topic, len(topics) + 1),
                        *places,
                        own[0].start,
                    )
                )
        batch = {
            "expected": str(expected),
            "next": str(max(expected, next_offset)),
            "minute_retention": self._settings.minute_retention_hours * 3600,
            # A share for each partition, so that a rebuild refuses the very same topics.
            "max_producer_topics": ceil(self._settings.max_producer_topics / self._partitions),
            "topics": list(topics),
            "windows": [window.field() for window in windows],
            "mentions": rows,
        }
        names = "state", "totals", "windows", "minutes", *(f"seen:{bucket}" for bucket in buckets)
        reply: Any = self._script(
            [self._key(partition, name) for name in names], [json.dumps(batch)]
        )
        if not reply:
            raise OffsetMismatchError
        totals, expired, refused = reply
        return Applied(
            {
                w: keys.unpack_counts(packed)
                for w, packed in zip(windows, totals, strict=True)
                if packed
            },
            [Window.from_field(field) for field in expired],
            refused,
        )

    def forget(self, partition: int, minutes: Sequence[Window]) -> None:
        """Call once their tombstones are published."""
        fields = [window.field() for window in minutes]
        self._redis.hdel(self._key(partition, "windows"), *fields)
        self._redis.zrem(self._key(partition, "minutes"), *fields)

    def _key(self, partition: int, name: str) -> str:
        return keys.partition_key(self._settings.namespace, partition, name)

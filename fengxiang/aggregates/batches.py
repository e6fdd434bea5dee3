"""Mentions in the form that apply.lua takes."""

from typing import NamedTuple
from zoneinfo import ZoneInfo

from fengxiang.aggregates.figures import labels_of, opinions_of
from fengxiang.aggregates.windows import Window, minute_of, windows_of
from fengxiang.ingest.ids import identity
from fengxiang.schemas.mention import BACKFILL, Mention

# Small sets of integers cost Redis eight bytes a member, so the hashes are spread over many.
_SEEN_BUCKETS = 4096


class LoggedMention(NamedTuple):
    offset: int
    timestamp: int
    """The Kafka record's, in seconds."""
    mention: Mention


class ScriptBatch:
    """Topics, windows and buckets are each named once, and referred to by their index."""

    def __init__(self, zone: ZoneInfo) -> None:
        self.topics: dict[str, int] = {}
        self.windows: dict[Window, int] = {}
        self.buckets: dict[int, int] = {}
        self.places: list[tuple[int, ...]] = []
        self.rows: list[tuple[object, ...]] = []
        self._zone = zone
        self._place_of: dict[tuple[str, int], int] = {}

    def touch(self, mention: Mention) -> int:
        """Asks for the totals of its windows. Returns the index of its topic and minute."""
        key = topic, minute = mention.topic, minute_of(mention.created_at)
        if key not in self._place_of:
            self._place_of[key] = len(self.places)
            own = windows_of(topic, minute, self._zone)
            indices = (self.windows.setdefault(window, len(self.windows)) for window in own)
            self.places.append((self.topics.setdefault(topic, len(self.topics)), minute, *indices))
        return self._place_of[key]

    def count(self, record: LoggedMention) -> None:
        mention = record.mention
        self.rows.append(
            (
                record.offset,
                record.timestamp,
                self.touch(mention),
                self._member(identity(mention.source, mention.id, mention.topic)),
                # False, since Lua would take JSON's null for true.
                mention.wording is not None and self._member(bytes.fromhex(mention.wording)),
                mention.revision is not None,
                BACKFILL in mention.flags,
                mention.source,
                labels_of(mention),
                opinions_of(mention),
            )
        )

    def _member(self, digest: bytes) -> tuple[int, str]:
        bucket = int.from_bytes(digest[8:]) % _SEEN_BUCKETS
        index = self.buckets.setdefault(bucket, len(self.buckets))
        return index, str(int.from_bytes(digest[:8], signed=True))

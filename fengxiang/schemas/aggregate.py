"""Stance counts."""

import json
from typing import Literal

from pydantic import AwareDatetime, BaseModel

Resolution = Literal["minute", "hour", "day"]


class Counts(BaseModel):
    favor: int = 0
    against: int = 0
    none: int = 0
    reposts: int = 0
    """Posts with no words of their author's. They count in `none` too; shares leave them out."""


class _WindowHeader(BaseModel):
    version: Literal[1] = 1
    topic: str
    resolution: Resolution
    start: AwareDatetime


class Aggregate(Counts, _WindowHeader):
    """One window's absolute totals."""

    def key(self) -> bytes:
        identity = self.model_dump(mode="json", include={"topic", "resolution", "start"})
        return json.dumps(identity, ensure_ascii=False, separators=(",", ":")).encode()


class TopicTotals(Counts):
    """A topic's counts for all time."""

    topic: str
    rebuilding: bool
    """Redis is being refilled from Kafka, so the counts are too low for now."""

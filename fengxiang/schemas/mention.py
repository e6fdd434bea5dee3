"""One post's part in one topic: all that the counts are rebuilt from."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, Field

from fengxiang.schemas.event import Aspect, Sentiment
from fengxiang.schemas.labels import StanceLabel

BACKFILL = "backfill"


class NamedAspect(Aspect):
    name: str | None
    """What it is counted as. None where it only names the topic."""


class Mention(BaseModel):
    version: Literal[1] = 1
    topic: str
    revision: int | None
    """The watched topic's revision, or None where only the post's producer named the topic."""
    source: str
    id: str
    created_at: AwareDatetime
    received_at: AwareDatetime
    """When the post reached Kafka."""
    stance: StanceLabel
    score: float
    sentiment: Sentiment | None
    flags: list[str]
    """The event's, and `backfill` where the post was scored after the fact."""
    model: str
    excerpt: str
    excerpt_start: int
    """Where the excerpt begins in the post, in whose text the aspects' offsets count."""
    aspects: list[NamedAspect]
    url: str | None
    wording: str | None = Field(pattern="^[0-9a-f]{20}$")
    """A hash of the topic and the author's words. None where they are too few to be a copy."""

"""One post's part in one topic: all that the counts are rebuilt from."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel

from fengxiang.schemas.event import Aspect, Sentiment
from fengxiang.schemas.labels import StanceLabel


class Mention(BaseModel):
    version: Literal[1] = 1
    topic: str
    revision: int | None
    """The watched topic's revision, or None where only the post's producer named the topic."""
    source: str
    id: str
    created_at: AwareDatetime
    stance: StanceLabel
    score: float
    sentiment: Sentiment | None
    flags: list[str]
    model: str
    excerpt: str
    excerpt_start: int
    """Where the excerpt begins in the post, in whose text the aspects' offsets count."""
    aspects: list[Aspect]

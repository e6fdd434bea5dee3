"""What the model says of a post."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel

from fengxiang.schemas.labels import Polarity, StanceLabel

Flag = Literal["bare_repost", "no_text", "truncated", "future_time", "topic_limit"]
# The author wrote nothing, so the post adds to a topic's volume and takes no side.
WORDLESS: frozenset[Flag] = frozenset({"bare_repost", "no_text"})


class Sentiment(BaseModel):
    label: Polarity
    score: float


class Aspect(BaseModel):
    """`text[start:end]` of the post, in code points."""

    text: str
    start: int
    end: int
    polarity: Polarity
    score: float


class Stance(BaseModel):
    topic: str
    label: StanceLabel
    score: float


class Analysis(BaseModel):
    text: str
    sentiment: Sentiment | None
    aspects: list[Aspect]
    stances: list[Stance]
    flags: list[Flag]
    model: str


class _EventHeader(BaseModel):
    version: Literal[1] = 1
    id: str
    source: str
    created_at: AwareDatetime


class EnrichedEvent(Analysis, _EventHeader):
    """One post with its analysis."""

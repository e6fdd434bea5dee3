"""Events and mentions as rows of a sheet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

from pydantic import BaseModel

from fengxiang.ingest.sheets import Cell
from fengxiang.ingest.times import BEIJING
from fengxiang.schemas.event import Aspect, EnrichedEvent, Sentiment
from fengxiang.schemas.labels import POLARITIES
from fengxiang.schemas.mention import Mention
from fengxiang.training.picking import PickedPost

Record = TypeVar("Record", bound=BaseModel)

_OPINION_COLUMNS = "sentiment", "sentiment_score", *(f"{p}_aspects" for p in POLARITIES)


@dataclass(frozen=True)
class Table(Generic[Record]):
    columns: Sequence[str]
    rows: Callable[[Record], Iterator[list[Cell]]]


def _event_rows(event: EnrichedEvent) -> Iterator[list[Cell]]:
    """A row for each topic, and one for a post with no topic."""
    stances: list[list[Cell]] = [[s.topic, s.label, s.score] for s in event.stances]
    for stance in stances or [[None] * 3]:
        yield [
            *(event.id, event.source, _time(event.created_at), event.text, *stance),
            *_opinions(event.sentiment, event.aspects),
            *(" ".join(event.flags), event.model),
        ]


def _mention_rows(mention: Mention) -> Iterator[list[Cell]]:
    yield [
        *(mention.id, mention.source, _time(mention.created_at), mention.excerpt),
        *(mention.topic, mention.stance, mention.score),
        *_opinions(mention.sentiment, mention.aspects),
        *(" ".join(mention.flags), mention.model, mention.url),
    ]


def _time(time: datetime) -> str:
    return time.astimezone(BEIJING).isoformat(" ", "seconds")


def _opinions(sentiment: Sentiment | None, aspects: Sequence[Aspect]) -> list[Cell]:
    return [
        *((sentiment.label, sentiment.score) if sentiment else (None, None)),
        *("、".join(a.text for a in aspects if a.polarity == p) for p in POLARITIES),
    ]


_COLUMNS = (
    *("id", "source", "created_at", "text", "topic", "stance", "stance_score"),
    *(*_OPINION_COLUMNS, "flags", "model"),
)
EVENTS = Table(_COLUMNS, _event_rows)
PICKED: Table[PickedPost] = Table(
    tuple(PickedPost.model_fields), lambda p: iter([[*vars(p).values()]])
)
MENTIONS = Table((*_COLUMNS, "url"), _mention_rows)

"""Labelled rows, and what the trainer makes of them."""

import gzip
from bisect import bisect_left, bisect_right
from codecs import BOM_UTF8
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from fengxiang.ingest.cleaning import clean
from fengxiang.schemas.errors import BadFileError, summarize
from fengxiang.schemas.labels import Polarity, StanceLabel
from fengxiang.schemas.topic import TopicName


class LabelledSpan(BaseModel):
    start: int
    end: int
    polarity: Polarity | None = None
    """None is unknown, not neutral."""
    kind: str | None = None


class LabelledRow(BaseModel):
    """A row of any task. What it leaves out is unknown."""

    model_config = ConfigDict(extra="allow")

    text: str
    topic: TopicName | None = None
    stance: StanceLabel | None = None
    sentiment: Polarity | None = None
    spans: list[LabelledSpan] | None = None

    def extra(self, name: str) -> object:
        return (self.model_extra or {}).get(name)


@dataclass(slots=True)
class Example:
    """Cleaned text with whichever labels are known. Spans count in the cleaned text."""

    text: str
    spans: list[LabelledSpan] | None = None
    sentiment: Polarity | None = None
    two_class: bool = False
    """The source had no neutral label, so `sentiment` says only which way the text leans."""
    stances: list[tuple[str, StanceLabel]] = field(default_factory=list)


def read_rows(path: Path) -> list[LabelledRow]:
    """From UTF-8 JSON Lines, plain or gzipped. Raises BadFileError at the first bad row."""
    rows = []
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    rows.append(LabelledRow.model_validate_json(line.removeprefix(BOM_UTF8)))
            except ValidationError as error:
                raise BadFileError(f"{path}, line {number}: {summarize(error)}") from error
    if not any(
        row.spans is not None or row.sentiment or (row.stance and row.topic) for row in rows
    ):
        raise BadFileError(f"No row of {path} has spans, a sentiment, or a topic and a stance.")
    return rows


def to_example(row: LabelledRow) -> Example:
    own = clean(row.text).own
    example = Example(own.text, sentiment=row.sentiment)
    if row.spans is not None:
        example.spans = []
        for span in row.spans:
            start, end = bisect_left(own.starts, span.start), bisect_right(own.ends, span.end)
            if start < end:
                example.spans.append(span.model_copy(update={"start": start, "end": end}))
    if row.topic and row.stance:
        example.stances.append((row.topic, row.stance))
    return example

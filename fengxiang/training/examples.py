"""What the trainer makes of labelled rows."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field

from fengxiang.ingest.cleaning import clean
from fengxiang.schemas.labels import Polarity, StanceLabel
from fengxiang.training.labelled import LabelledRow, LabelledSpan


@dataclass(slots=True)
class Example:
    """Cleaned text with whichever labels are known. Spans count in the cleaned text."""

    text: str
    spans: list[LabelledSpan] | None = None
    sentiment: Polarity | None = None
    two_class: bool = False
    """The source had no neutral label, so `sentiment` says only which way the text leans."""
    stances: list[tuple[str, StanceLabel]] = field(default_factory=list)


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

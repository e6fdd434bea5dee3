"""Labelled rows from a user's file: a sheet, JSON Lines, or a doccano export."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator, model_validator

from fengxiang.ingest import sheets
from fengxiang.ingest.cleaning import encodable, letters
from fengxiang.ingest.files import read_rows
from fengxiang.ingest.posts import PostParser
from fengxiang.ingest.rows import BadRow
from fengxiang.ingest.shapes import column_name
from fengxiang.schemas.errors import BadFileError, BadPostError, summarize
from fengxiang.schemas.labels import POLARITIES, STANCES, Polarity, StanceLabel
from fengxiang.schemas.post import Text
from fengxiang.schemas.settings import PostField
from fengxiang.schemas.topic import TopicName

_COLUMNS = {
    "topic": ("topic", "target", "话题"),
    "stance": ("stance", "立场"),
    "sentiment": ("sentiment", "情感"),
    "label": ("label", "labels", "entities", "cats", "标签"),
}
_SPELLINGS = {
    "favor": ("favour", "support", "支持", "赞成"),
    "against": ("oppose", "反对"),
    "none": ("neither", "无", "中立", "未表态"),
    "positive": ("pos", "正面", "积极", "好评", "正向"),
    "negative": ("neg", "负面", "消极", "差评", "负向"),
    "neutral": ("neu", "中性", "中评"),
}
_LABEL_OF = {word: label for label, words in _SPELLINGS.items() for word in (label, *words)}


class LabelledSpan(BaseModel):
    start: int
    end: int
    polarity: Polarity | None = None
    """None is unknown, not neutral."""
    kind: str | None = None

    @field_validator("polarity", mode="before")
    @classmethod
    def _as_spelled(cls, polarity: object) -> object:
        return _spelled(polarity, {"none": "neutral"})


class LabelledRow(BaseModel):
    """A row of any task. What it leaves out is unknown."""

    model_config = ConfigDict(extra="allow")

    text: Text
    topic: TopicName | None = None
    stance: StanceLabel | None = None
    sentiment: Polarity | None = None
    spans: list[LabelledSpan] | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if self.stance and not self.topic:
            raise ValueError("a stance needs a topic; add a topic column, or give --topic")
        for span in self.spans or []:
            if not 0 <= span.start < span.end <= len(self.text):
                raise ValueError(f"the span {span.start} to {span.end} is not inside the text")
        return self

    @property
    def has_label(self) -> bool:
        return bool(self.spans is not None or self.sentiment or self.stance)

    def extra(self, name: str) -> object:
        return (self.model_extra or {}).get(column_name(name))


def read_labelled(
    path: Path, topic: str | None = None, fields: Mapping[PostField, str] | None = None
) -> list[LabelledRow]:
    """The rows that have a label. `topic` serves where a row names none.

    Raises BadFileError at the first bad row: a silent gap would skew a score.
    """
    rows, parser = [], PostParser(fields)
    for row in read_rows(path, parser):
        try:
            if isinstance(row, BadRow):
                raise BadPostError(row.reason)
            text = parser.text(row.value)
            rows.append(_labelled(text, row.value, topic, path.suffix.lower() == ".csv"))
            if rows[-1].has_label and not text.strip():
                raise BadPostError("there is a label, but no text")
        except (BadPostError, ValidationError) as error:
            cause = summarize(error) if isinstance(error, ValidationError) else error
            raise BadFileError(f"{path}, {row.place}: {cause}") from error
    if not (rows := [row for row in rows if row.has_label]):
        raise BadFileError(f"No row of {path} has a stance, a sentiment or spans.")
    return rows


def _labelled(text: str, row: Any, topic: str | None, is_csv: bool) -> LabelledRow:
    fields = {column_name(name): value for name, value in row.items() if value not in ("", None)}
    found = {
        role: next((fields[name] for name in names if name in fields), None)
        for role, names in _COLUMNS.items()
    }
    as_typed = sheets.as_typed if is_csv else str
    fields |= {
        "text": as_typed(text),
        "topic": as_typed(encodable(str(found["topic"]))) if found["topic"] else topic,
        "stance": _spelled(found["stance"], {"neutral": "none"}),
        "sentiment": _spelled(found["sentiment"], {"none": "neutral"}),
    }
    if found["label"] is not None and not any(map(fields.get, ("stance", "sentiment", "spans"))):
        fields |= _from_label(found["label"])
    return LabelledRow.model_validate(fields)


def _from_label(label: Any) -> dict[str, object]:
    """doccano's one field holds classes or spans. A row with none may only be unread so far."""
    labels: dict[str, Any] = {}
    for item in label if isinstance(label, list) else [label]:
        if isinstance(item, dict):
            item = [item.get(key) for key in ("start_offset", "end_offset", "label")]
        if isinstance(item, list) and len(item) == 3:
            polarity = next((p for p in _parts(item[2]) if p in POLARITIES), None)
            span = {"start": item[0], "end": item[1], "polarity": polarity}
            labels.setdefault("spans", []).append(span)
        elif (name := _spelled(item, {})) in (*STANCES, *POLARITIES):
            labels["stance" if name in STANCES else "sentiment"] = name
        else:
            raise BadPostError(f"the label {item!r} is none of {', '.join(_SPELLINGS)}")
    return labels


def _parts(name: object) -> list[object]:
    return [_spelled(part, {}) for part in str(name).replace("_", "-").split("-")]


def _spelled(label: object, renamed: dict[str, str]) -> object:
    if not isinstance(label, str):
        return label
    known = _LABEL_OF.get(letters(label), label)
    return renamed.get(known, known)

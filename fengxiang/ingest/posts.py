"""One row or message, of any known shape, to a post."""

import json
from collections.abc import Callable, Mapping
from datetime import datetime
from decimal import Decimal

from pydantic import ValidationError

from fengxiang.ingest import ids
from fengxiang.ingest.cleaning import encodable
from fengxiang.ingest.links import link
from fengxiang.ingest.shapes import Names, Shape, column_name, with_fields
from fengxiang.ingest.times import parse_time
from fengxiang.schemas.errors import BadPostError, summarize
from fengxiang.schemas.post import MAX_ROW_CHARS, Post
from fengxiang.schemas.settings import PostField

Fields = Mapping[str, object]

FIELD_REMEDY = "name it with --field text=NAME or the `fields` setting"
_NO_TIME = frozenset({"无", "null", "none", "nan", "n/a", "na", "-"})


class NoTextError(BadPostError):
    """The row has no field that is known to hold text."""


def parse_json(document: str | bytes) -> object:
    if len(document) > MAX_ROW_CHARS:
        raise BadPostError(f"over the limit of {MAX_ROW_CHARS:,} characters")
    try:
        return json.loads(document, parse_float=Decimal, strict=False)
    except UnicodeDecodeError as error:
        raise BadPostError("not UTF-8 text") from error
    except RecursionError as error:
        raise BadPostError("JSON is nested too deeply") from error
    except (ValueError, ArithmeticError) as error:
        raise BadPostError(f"not valid JSON: {error}") from error


def to_message(post: Post) -> bytes:
    """As `send` publishes it: marked, so that no field mapping is applied a second time."""
    return b'{"fengxiang":1,' + post.model_dump_json(exclude_defaults=True).encode()[1:]


class PostParser:
    def __init__(self, fields: Mapping[PostField, str] | None = None) -> None:
        self.shapes = with_fields(fields or {})

    def parse(
        self,
        row: object,
        make_id: Callable[[Fields], str],
        seen_at: datetime,
        folder_topic: str | None = None,
        ids_are_rounded: bool = False,
    ) -> Post:
        """`make_id` serves where the row has no sound id. Raises BadPostError."""
        fields = _fields(row)
        shape = self._shape(fields)
        text = _text(fields, shape)
        post_id = _sound_id(fields, shape, ids_are_rounded) or make_id(fields)
        source = (_first(fields, shape.source) or shape.platform).strip()
        try:
            return Post.model_validate(
                {
                    "text": text,
                    "id": post_id,
                    "source": source,
                    "url": link(fields, source, post_id),
                    "created_at": _created_at(fields, shape, seen_at),
                    "topic": _first(fields, shape.topic)
                    or (folder_topic if shape.folder_is_topic else None),
                    "extra_topics": fields.get("extratopics") or [],
                    "quoted_text": _first(fields, shape.quoted_text),
                }
            )
        except ValidationError as error:
            raise BadPostError(summarize(error)) from error

    def text(self, row: object) -> str:
        """Raises BadPostError."""
        fields = _fields(row)
        return _text(fields, self._shape(fields))

    def has_text(self, row: object) -> bool:
        if not isinstance(row, dict):
            return False
        fields = _fields(row)
        return any(_has(fields, name) for name in self._shape(fields).text)

    def _shape(self, fields: Fields) -> Shape:
        for shape in self.shapes:
            for mark in shape.marks:
                if not _has(fields, mark):
                    break
            else:
                return shape
        raise AssertionError("the plain shape has no marks, so it fits any row")


def _fields(row: object) -> Fields:
    if not isinstance(row, dict):
        raise BadPostError('not a JSON object such as {"text": "..."}')
    return {column_name(key): value for key, value in row.items()}


def _text(fields: Fields, shape: Shape) -> str:
    found = [value for name in shape.text if (value := _at(fields, name)) is not None]
    if not found and fields.keys().isdisjoint(shape.text):
        raise NoTextError(f"no text among the fields {_some(fields)}; {FIELD_REMEDY}")
    text = next((value for value in found if value != ""), "" if found else None)
    if not isinstance(text, str):
        raise BadPostError("the text is not a string")
    follow_up = _first(fields, shape.follow_up)
    return encodable(f"{text}\n{follow_up}" if follow_up else text)


def _sound_id(fields: Fields, shape: Shape, ids_are_rounded: bool) -> str | None:
    number, bid = (ids.tidy(_first(fields, names) or "") for names in (shape.id, shape.bid))
    if ids.is_rounded(number) or ((bid or ids_are_rounded) and ids.may_be_rounded(number)):
        number = ""
    return number or (None if ids.is_rounded(bid) else ids.weibo_number(bid))


def _created_at(fields: Fields, shape: Shape, seen_at: datetime) -> datetime | None:
    written = _first(fields, shape.created_at)
    if written is None or written.strip().lower() in _NO_TIME:
        return None
    if (crawled := _first(fields, shape.crawled_at)) and not ids.is_rounded(crawled):
        seen_at = parse_time(crawled, seen_at)
    return parse_time(written, seen_at)


def _first(fields: Fields, names: Names) -> str | None:
    for name in names:
        value = _at(fields, name)
        if value is None:
            continue
        if isinstance(value, dict | list | bool):
            raise BadPostError(f"the field {name!r} is not a string or a number")
        if (written := str(value)).strip():
            return encodable(written)
    return None


def _has(fields: Fields, path: str) -> bool:
    return path in fields or ("." in path and _at(fields, path) is not None)


def _at(fields: Fields, path: str) -> object:
    if path in fields or "." not in path:
        return fields.get(path)
    value: object = fields
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _some(fields: Fields) -> str:
    return repr([name[:30] for name in list(fields)[:12]])

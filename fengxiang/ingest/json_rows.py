"""Rows from JSON Lines, and from JSON documents of any size."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TextIO

import ijson

from fengxiang.ingest.posts import PostParser, parse_json
from fengxiang.ingest.rows import BadRow, Row, bounded_lines, flaw_in
from fengxiang.ingest.shapes import ROW_PATHS
from fengxiang.schemas.errors import BadPostError
from fengxiang.schemas.post import MAX_ROW_CHARS

MAX_DEPTH = 100
JSONP_CALL = re.compile(r"\A\s*[A-Za-z_$][\w$.]{0,100}\((?=\s*[{\[])")

_OPENING, _CLOSING = ("start_map", "start_array"), ("end_map", "end_array")


def json_rows(text: TextIO, parser: PostParser, named_as_lines: bool) -> Iterator[Row | BadRow]:
    """The first line tells one large document from JSON Lines, whatever the file is called."""
    blank_lines = 0
    while (first := text.readline(MAX_ROW_CHARS + 1)).isspace():
        blank_lines += 1
    opening = first.strip()
    is_unfinished = len(first) > MAX_ROW_CHARS or opening.endswith(("{", "[", ","))
    if opening in ("[", "{") or (not named_as_lines and (is_unfinished or opening[:1] == "[")):
        return _document_rows(chain([first], iter(lambda: text.read(65536), "")), parser)
    return _line_rows(chain([""] * blank_lines, [first], bounded_lines(text)), parser)


def _line_rows(lines: Iterable[str], parser: PostParser) -> Iterator[Row | BadRow]:
    """Each line is a post, or a whole page of them."""
    for number, line in enumerate(lines, 1):
        place = f"line {number}"
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        if flaw := flaw_in(line):
            yield BadRow(place, flaw)
        elif JSONP_CALL.match(line):
            yield from _document_rows([line], parser, f"{place}, ")
        else:
            try:
                value = parse_json(line)
            except BadPostError as error:
                yield BadRow(place, str(error))
                continue
            is_page = bool(value) and isinstance(value, dict | list) and not parser.has_text(value)
            yield from (
                _document_rows([line], parser, f"{place}, ") if is_page else [Row(place, value)]
            )


def _document_rows(
    chunks: Iterable[str], parser: PostParser, within: str = ""
) -> Iterator[Row | BadRow]:
    count = 0
    try:
        for count, value in enumerate(_values(iter(chunks), parser), 1):
            yield Row(f"{within}item {count}", value)
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        cause = str(error).partition("\n")[0].removeprefix("b'").partition("\\n")[0]
        yield BadRow(
            f"{within}after item {count}",
            f"not valid JSON ({cause}), so nothing past this point was read; mend it there",
        )


def _values(chunks: Iterator[str], parser: PostParser) -> Iterator[object]:
    """The posts of each page; what holds none is yielded whole, to be read as a post itself."""
    first, is_jsonp = JSONP_CALL.subn("", next(chunks, ""))
    encoded = (chunk.encode(errors="surrogateescape") for chunk in chain([first], chunks))
    # Open objects, outermost first: a page or bare post, and a post within that page.
    builders: list[tuple[str, ijson.ObjectBuilder]] = []
    inner_rows = depth = 0
    for path, event, value in ijson.parse(ijson.from_iter(encoded), multiple_values=True):
        depth += (event in _OPENING) - (event in _CLOSING)
        if depth > MAX_DEPTH:
            raise ValueError(f"nested more than {MAX_DEPTH} deep")
        if not builders:
            if path == "" and event in ("start_array", "end_array"):
                continue
            builders.append((path, ijson.ObjectBuilder()))
            inner_rows = 0
        elif (
            event == "start_map"
            and path in ROW_PATHS
            and len(builders) == 1
            and not parser.has_text(builders[0][1].value)
        ):
            builders.append((path, ijson.ObjectBuilder()))
        opened_at, builder = builders[-1]
        builder.event(event, value)
        if path == opened_at and event not in (*_OPENING, "map_key"):
            builders.pop()
            if builders or not inner_rows or parser.has_text(builder.value):
                yield builder.value
            inner_rows += 1
        if is_jsonp and depth == 0:
            return

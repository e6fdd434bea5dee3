"""A file of any supported kind, as a stream of posts."""

import gzip
import hashlib
import io
import json
import re
import sys
import time
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, cast
from zipfile import BadZipFile

import chardet

from fengxiang.ingest.json_rows import JSONP_CALL, json_rows
from fengxiang.ingest.posts import Fields, NoTextError, PostParser
from fengxiang.ingest.rows import BadRow, Row, bounded_lines, flaw_in
from fengxiang.ingest.table_rows import HEADER_WITHIN, Tables
from fengxiang.schemas.errors import BadFileError, BadPostError
from fengxiang.schemas.post import Post

STDIN = Path("-")

_HEAD_BYTES = 200_000
_ENCODINGS = "utf-8", "utf-8-sig", "gb18030", "big5", "utf-16", "utf-16-le", "utf-16-be"
_JSON_START = re.compile(r'\s*(?:\{\s*["}]|\[\s*[{"\]])')
_JSON_SUFFIXES = ".json", ".jsonp", ".jsonl", ".ndjson"
_GIVE_UP_AFTER = 100


def read_posts(path: Path, parser: PostParser) -> Iterator[Post | BadRow]:
    """Each row as a post, or as the reason why it is none. Raises BadFileError."""
    with _explained(path):
        # A time such as 5分钟前 counts from when the crawler wrote it.
        seen_at = time.time() if path == STDIN else path.stat().st_mtime
        # weibo-search keeps its keyword only in the path: <keyword>/<keyword>.csv.
        stem = _unzipped(path).stem
        keyword = stem if stem == path.absolute().parent.name else None
        rows = _file_rows(path, parser)
        yield from to_posts(rows, parser, datetime.fromtimestamp(seen_at, UTC), keyword)


def read_rows(path: Path, parser: PostParser) -> Iterator[Row | BadRow]:
    """Each row with all its fields. Raises BadFileError."""
    with _explained(path):
        yield from _file_rows(path, parser)


def _file_rows(path: Path, parser: PostParser) -> Iterator[Row | BadRow]:
    with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb", buffering=0) as file:
        yield from _rows(file, _unzipped(path).suffix.lower(), parser)


def _unzipped(path: Path) -> Path:
    return Path(path.name.removesuffix(".gz"))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        BadFileError,
        OSError,
        EOFError,
        zlib.error,
        BadZipFile,
        UnicodeError,
        SyntaxError,
    ) as error:
        raise BadFileError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}"
        ) from error


def to_posts(
    rows: Iterable[Row | BadRow], parser: PostParser, seen_at: datetime, keyword: str | None = None
) -> Iterator[Post | BadRow]:
    occurrences: Counter[bytes] = Counter()

    def make_id(fields: Fields) -> str:
        filled = {name: value for name, value in fields.items() if value not in ("", None)}
        content = json.dumps(filled, sort_keys=True, default=str).encode()
        digest = hashlib.blake2b(content, digest_size=10).digest()
        occurrences[digest] += 1
        return f"{digest.hex()}-{occurrences[digest]}"

    textless = 0
    for number, row in enumerate(rows, 1):
        if isinstance(row, BadRow):
            yield row
            continue
        try:
            yield parser.parse(row.value, make_id, seen_at, keyword, row.ids_are_rounded)
        except BadPostError as error:
            textless += isinstance(error, NoTextError)
            if textless == number == _GIVE_UP_AFTER:
                raise BadFileError(f"its first {number} rows have {error}") from error
            yield BadRow(row.place, str(error))


def _rows(raw: BinaryIO | io.FileIO, suffix: str, parser: PostParser) -> Iterator[Row | BadRow]:
    file = io.BufferedReader(cast(io.RawIOBase, raw), _HEAD_BYTES)
    head = file.peek()
    if head.startswith(b"\x1f\x8b"):
        return _rows(cast(BinaryIO, gzip.open(file)), suffix, parser)
    if head.startswith(b"PK\x03\x04"):
        return Tables(parser).xlsx_rows(io.BytesIO(file.read()))
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadFileError("it is an old or encrypted Excel file; save it as xlsx or CSV")

    detected = chardet.detect(
        head, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
    )
    if (encoding := detected["encoding"]) is None:
        raise BadFileError("it is not text; give JSON, CSV, xlsx or one post a line")
    start = head.decode(encoding, "replace")
    text = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")

    tables = Tables(parser)
    if suffix in (".csv", ".tsv"):
        return tables.csv_rows(bounded_lines(text))
    if suffix in _JSON_SUFFIXES or _JSON_START.match(JSONP_CALL.sub("", start)):
        return json_rows(text, parser, named_as_lines=suffix in (".jsonl", ".ndjson"))
    lines = bounded_lines(text)
    first_lines = list(islice(lines, HEADER_WITHIN))
    if first_lines and tables.is_table(first_lines):
        return tables.csv_rows(chain(first_lines, lines))
    return _plain_rows(chain(first_lines, lines))


def _plain_rows(lines: Iterable[str]) -> Iterator[Row | BadRow]:
    for number, line in enumerate(lines, 1):
        if flaw := flaw_in(line):
            yield BadRow(f"line {number}", flaw)
        elif line.strip():
            yield Row(f"line {number}", {"text": line.rstrip("\r\n")})

"""Rows from CSV, TSV and xlsx, as people save them."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain, islice
from typing import BinaryIO

from fengxiang.ingest import ids
from fengxiang.ingest.posts import FIELD_REMEDY, PostParser
from fengxiang.ingest.rows import BadRow, Row, flaw_in
from fengxiang.ingest.shapes import column_name
from fengxiang.schemas.errors import BadFileError
from fengxiang.schemas.post import MAX_ROW_CHARS

HEADER_WITHIN = 20
_DELIMITERS = ",\t;|"
_ID_SAMPLE_ROWS = 200
_TOTALS = frozenset({"total", "合计", "总计"})
_LIVE_PHOTO = "livephoto视频url"

Cells = list[str]
Record = tuple[str, Cells] | BadRow


class Tables:
    def __init__(self, parser: PostParser) -> None:
        shapes = parser.shapes
        self._text_names = {name for shape in shapes for name in shape.text}
        self._id_names = {name for shape in shapes for name in shape.id + shape.bid}
        self._known_names = self._text_names | self._id_names
        for shape in shapes:
            self._known_names.update(shape.marks, shape.created_at, shape.topic, shape.source)

    def is_table(self, head: Sequence[str]) -> bool:
        """For a file whose name does not say. A line such as 内容,不错 is a post, not a header."""
        first = [cell for d in _DELIMITERS for cell in _split(head[0], d) if cell.isascii()]
        return self._header_score(first) > 0 or self._dialect(head)[0] > 1

    def csv_rows(self, lines: Iterator[str]) -> Iterator[Row | BadRow]:
        head = list(islice(lines, HEADER_WITHIN))
        _, delimiter = self._dialect(head)
        header = max(head, key=lambda line: self._header_score(_split(line, delimiter)), default="")
        records = _csv_records(chain(head, lines), delimiter, f"{delimiter} " in header)
        return self._rows(records, delimiter)

    def xlsx_rows(self, file: BinaryIO) -> Iterator[Row | BadRow]:
        import openpyxl

        try:
            workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except KeyError as error:
            raise BadFileError("it is an archive but no xlsx workbook; unpack it") from error
        for sheet in workbook.worksheets:
            # Some writers state a wrong size, which would hide rows.
            sheet.reset_dimensions()
            records = (
                (f"sheet {sheet.title} row {number}", [_cell_text(cell) for cell in cells])
                for number, cells in enumerate(sheet.iter_rows(values_only=True), 1)
            )
            try:
                yield from self._rows(records, None)
            except BadFileError as error:
                yield BadRow(f"sheet {sheet.title}", str(error))

    def _dialect(self, head: Sequence[str]) -> tuple[int, str]:
        """The delimiter that shows the best header, with that header's score."""
        scores = [(self._header_score(_split(line, d)), d) for d in _DELIMITERS for line in head]
        return max(scores, key=lambda scored: scored[0], default=(0, ","))

    def _header_score(self, cells: Cells) -> int:
        names = {column_name(cell) for cell in cells}
        return len(names & self._known_names) if names & self._text_names else 0

    def _rows(self, records: Iterable[Record], delimiter: str | None) -> Iterator[Row | BadRow]:
        filled = (r for r in records if isinstance(r, BadRow) or any(map(str.strip, r[1])))
        head = list(islice(filled, HEADER_WITHIN + _ID_SAMPLE_ROWS))
        if not head:
            return
        candidates = [[] if isinstance(r, BadRow) else r[1] for r in head[:HEADER_WITHIN]]
        found = max(candidates, key=lambda cells: (self._header_score(cells), len(cells) > 1))
        if not self._header_score(found):
            if isinstance(head[0], BadRow):
                raise BadFileError(str(head[0]))
            shown = [cell[:30] for cell in found[:12]]
            raise BadFileError(
                f"no text column among {shown}; {FIELD_REMEDY}, or, for a file of one post a "
                "line, end its name in .txt"
            )
        body = head[candidates.index(found) + 1 :]
        header = _header(found)
        rounded = self._ids_are_rounded(header, body)
        for record in chain(body, filled):
            if isinstance(record, BadRow):
                yield record
                continue
            place, cells = record
            if self._repeats_header(cells, header):
                header = _header(cells)
            elif len(header) == 1 and delimiter:
                yield Row(place, {header[0]: delimiter.join(cells)})
            else:
                yield self._row(place, _with_live_photo(header, cells), cells, rounded)

    def _repeats_header(self, cells: Cells, header: Cells) -> bool:
        if column_name(cells[0]) != header[0]:
            return False
        return _header(cells) == header or self._header_score(cells) > 1

    def _row(self, place: str, header: Cells, cells: Cells, rounded: bool) -> Row | BadRow:
        if any(map(str.strip, cells[len(header) :])):
            return BadRow(place, "has more cells than the header; put its text in double quotes")
        fields: dict[str, str] = {}
        for name, cell in zip(header, cells, strict=False):
            # Of two columns with one name, the first is the post's own.
            fields.setdefault(name, cell if name in self._text_names else cell.strip())
        if column_name(cells[0]) in _TOTALS and not any(map(fields.get, self._text_names)):
            return BadRow(place, "is a row of totals, not a post")
        return Row(place, fields, rounded)

    def _ids_are_rounded(self, header: Cells, records: Sequence[Record]) -> bool:
        """Whether a column of long ids ends in zeros throughout, as sound ones do not."""
        rows = {tuple(record[1]) for record in records if not isinstance(record, BadRow)}
        for column in (i for i, name in enumerate(header) if name in self._id_names):
            cells = [row[column] for row in rows if column < len(row)]
            long_ids = [cell for cell in cells if len(cell) > 15 and cell.isdecimal()]
            if len(long_ids) > 1 and all(map(ids.may_be_rounded, long_ids)):
                return True
        return False


def _header(cells: Cells) -> Cells:
    return [column_name(cell) for cell in cells]


def _with_live_photo(header: Cells, cells: Cells) -> Cells:
    """Some weibo-crawler versions write this column without its heading, which shifts the rest."""
    if "完整日期" not in header or _LIVE_PHOTO in header:
        return header
    if not re.match(r"\d{4}[-/]", dict(zip(header, cells, strict=False)).get("工具", "")):
        return header
    return [
        name
        for written in header
        for name in ([written, _LIVE_PHOTO] if written.endswith("视频url") else [written])
    ]


def _split(line: str, delimiter: str) -> Cells:
    return [cell.strip().strip('"') for cell in line[:10_000].split(delimiter)]


def _csv_records(lines: Iterator[str], delimiter: str, spaced: bool) -> Iterator[Record]:
    """A stray quote swallows the lines after it, so on an error they are read again."""
    csv.field_size_limit(MAX_ROW_CHARS)
    again: deque[str] = deque()
    taken: list[str] = []

    def take() -> str | None:
        line = again.popleft() if again else next(lines, None)
        if line is not None:
            taken.append(line)
        return line

    number = 1
    while True:
        taken.clear()
        source = (line for line in iter(take, None) if line is not None)
        try:
            cells = next(
                csv.reader(source, delimiter=delimiter, skipinitialspace=spaced, strict=True), None
            )
            flaw = flaw_in("".join(taken))
        except csv.Error:
            again.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = []
            flaw = flaw_in(taken[0]) or 'has a stray quote; quote the cell and write " as ""'
        if cells is None:
            return
        yield BadRow(f"line {number}", flaw) if flaw else (f"line {number}", cells)
        number += len(taken)


def _cell_text(cell: object) -> str:
    if isinstance(cell, date):
        return cell.isoformat()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return "" if cell is None else str(cell)

"""Events as JSON Lines, CSV or xlsx. In a sheet, users' text never becomes a formula."""

import csv
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fengxiang.ingest.times import BEIJING
from fengxiang.schemas.errors import BadFileError
from fengxiang.schemas.event import EnrichedEvent
from fengxiang.schemas.labels import POLARITIES

Write = Callable[[Sequence[EnrichedEvent]], None]
Cell = str | float | None

COLUMNS: list[Cell] = [
    *("id", "source", "created_at", "text", "topic", "stance", "stance_score"),
    *("sentiment", "sentiment_score", *(f"{polarity}_aspects" for polarity in POLARITIES)),
    *("flags", "model"),
]
_FORMULA_STARTS = tuple("=+-@＝＋－＠")
_XLSX_CELL_UNITS = 32_767
_XLSX_ROWS = 1_048_576
_CUT_MARK = " [cut: too long for a cell]"


@contextmanager
def open_writer(path: Path | None) -> Iterator[Write]:
    """None is stdout. A file appears, or replaces an earlier one, only once it is whole."""
    if path is None:
        yield _json_lines(sys.stdout.buffer)
        return
    writers = {".jsonl": _jsonl_file, ".csv": _csv_file, ".xlsx": _xlsx_file}
    if path.suffix.lower() not in writers:
        raise BadFileError(f"Cannot write {path}: its name must end in .jsonl, .csv or .xlsx.")
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.touch()
    except OSError as error:
        raise BadFileError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        with writers[path.suffix.lower()](partial) as write:
            yield write
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _json_lines(file: BinaryIO) -> Write:
    def write(events: Sequence[EnrichedEvent]) -> None:
        file.writelines(event.model_dump_json().encode() + b"\n" for event in events)
        file.flush()

    return write


@contextmanager
def _jsonl_file(path: Path) -> Iterator[Write]:
    with path.open("wb") as file:
        yield _json_lines(file)


@contextmanager
def _csv_file(path: Path) -> Iterator[Write]:
    def as_text(cell: Cell) -> Cell:
        is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
        return f"'{cell}" if is_formula else cell

    # Without a BOM, Excel reads UTF-8 as the system's code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        # Text is always quoted, so that a sheet which splits at semicolons keeps it in one cell.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(COLUMNS)
        yield lambda events: writer.writerows(map(as_text, row) for row in _rows(events))


@contextmanager
def _xlsx_file(path: Path) -> Iterator[Write]:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    workbook = Workbook(write_only=True)
    rows_left = 0

    def as_text(value: Cell) -> object:
        if not isinstance(value, str):
            return value
        value = ILLEGAL_CHARACTERS_RE.sub(" ", value).replace("\ufffe", " ").replace("\uffff", " ")
        if len(units := value.encode("utf-16-le")) > 2 * _XLSX_CELL_UNITS:
            kept = units[: 2 * (_XLSX_CELL_UNITS - len(_CUT_MARK))]
            value = kept.decode("utf-16-le", "ignore") + _CUT_MARK
        cell = WriteOnlyCell(workbook.worksheets[-1], value)
        cell.data_type = "s"
        return cell

    def add_sheet() -> int:
        workbook.create_sheet("posts").append(COLUMNS)
        return _XLSX_ROWS - 1

    def write(events: Sequence[EnrichedEvent]) -> None:
        nonlocal rows_left
        for row in _rows(events):
            rows_left = (rows_left or add_sheet()) - 1
            workbook.worksheets[-1].append([as_text(value) for value in row])

    rows_left = add_sheet()
    try:
        yield write
    finally:
        workbook.save(path)


def _rows(events: Sequence[EnrichedEvent]) -> Iterator[list[Cell]]:
    """A row for each post and topic, and one for a post with no topic."""
    for event in events:
        time = event.created_at.astimezone(BEIJING).isoformat(" ", "seconds")
        sentiment = event.sentiment
        stances: list[list[Cell]] = [[s.topic, s.label, s.score] for s in event.stances]
        for stance in stances or [[None] * 3]:
            yield [
                *(event.id, event.source, time, event.text, *stance),
                *((sentiment.label, sentiment.score) if sentiment else (None, None)),
                *("、".join(a.text for a in event.aspects if a.polarity == p) for p in POLARITIES),
                *(" ".join(event.flags), event.model),
            ]

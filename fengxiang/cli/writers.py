"""Records as JSON Lines, CSV or xlsx. In a sheet, users' text never becomes a formula."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from fengxiang.cli.tables import Record, Table
from fengxiang.ingest import sheets
from fengxiang.ingest.sheets import Cell
from fengxiang.schemas.errors import BadFileError

Write = Callable[[Sequence[Record]], None]

_XLSX_CELL_UNITS = 32_767
_XLSX_ROWS = 1_048_576
_CUT_MARK = " [cut: too long for a cell]"


@contextmanager
def open_writer(path: Path | None, table: Table[Record]) -> Iterator[Write[Record]]:
    """None is stdout."""
    if path is None:
        yield _json_lines(sys.stdout.buffer)
        return
    writers = {".jsonl": _jsonl_file, ".csv": _csv_file, ".xlsx": _xlsx_file}
    if path.suffix.lower() not in writers:
        raise BadFileError(f"Cannot write {path}: its name must end in .jsonl, .csv or .xlsx.")
    with whole_file(path) as partial, writers[path.suffix.lower()](partial, table) as write:
        yield write


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """A file to write, which appears as `path`, or replaces it, only once it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.touch()
    except OSError as error:
        raise BadFileError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _json_lines(file: BinaryIO) -> Write[Record]:
    def write(records: Sequence[Record]) -> None:
        file.writelines(record.model_dump_json().encode() + b"\n" for record in records)
        file.flush()

    return write


@contextmanager
def _jsonl_file(path: Path, table: Table[Record]) -> Iterator[Write[Record]]:
    with path.open("wb") as file:
        yield _json_lines(file)


@contextmanager
def _csv_file(path: Path, table: Table[Record]) -> Iterator[Write[Record]]:
    with path.open("w", encoding=sheets.ENCODING, newline="") as file:
        sheets.write_rows(file, [table.columns])
        yield lambda records: sheets.write_rows(file, chain(*map(table.rows, records)))


@contextmanager
def _xlsx_file(path: Path, table: Table[Record]) -> Iterator[Write[Record]]:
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
        workbook.create_sheet("posts").append(table.columns)
        return _XLSX_ROWS - 1

    def write(records: Sequence[Record]) -> None:
        nonlocal rows_left
        for row in chain(*map(table.rows, records)):
            rows_left = (rows_left or add_sheet()) - 1
            workbook.worksheets[-1].append([as_text(value) for value in row])

    rows_left = add_sheet()
    try:
        yield write
    finally:
        workbook.save(path)

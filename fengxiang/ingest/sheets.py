"""CSV that a spreadsheet opens as it was meant: users' text never becomes a formula."""

import csv
from collections.abc import Iterable
from typing import TextIO

Cell = str | float | None

# Without a BOM, Excel reads UTF-8 as the system's code page.
ENCODING = "utf-8-sig"
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def write_rows(file: TextIO, rows: Iterable[Iterable[Cell]]) -> None:
    # Text is always quoted, so that a sheet which splits at semicolons keeps it in one cell.
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_text, row) for row in rows)


def as_typed(cell: str) -> str:
    """Without the mark that `write_rows` puts before what looks like a formula."""
    return cell[1:] if _as_text(cell[1:]) == cell else cell


def _as_text(cell: Cell) -> Cell:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell

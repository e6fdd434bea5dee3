"""What the readers of each file format have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

from fengxiang.ingest.cleaning import SURROGATE
from fengxiang.schemas.post import MAX_ROW_CHARS


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    value: object
    ids_are_rounded: bool = False


@dataclass(frozen=True, slots=True)
class BadRow:
    place: str
    reason: str

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


def bounded_lines(text: TextIO) -> Iterator[str]:
    """Lines with their ends. A line past the limit is cut just past it, to keep memory flat."""
    while line := text.readline(MAX_ROW_CHARS + 1):
        yield line
        while len(line) > MAX_ROW_CHARS and not line.endswith(("\n", "\r")):
            line = text.readline(MAX_ROW_CHARS + 1)


def flaw_in(line: str) -> str | None:
    if len(line) > MAX_ROW_CHARS:
        return f"over the limit of {MAX_ROW_CHARS:,} characters a row"
    # Files are decoded with surrogateescape, so that one bad byte costs one row.
    if SURROGATE.search(line):
        return "has bytes that do not fit the file's encoding; save the file as UTF-8"
    return None

"""Text that remembers where each of its characters stood in the original."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, slots=True)
class MappedText:
    """`text[i]` came from `original[starts[i]:ends[i]]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    @classmethod
    def of(cls, original: str) -> Self:
        return cls(original, range(len(original)), range(1, len(original) + 1))

    def original_span(self, start: int, end: int) -> tuple[int, int]:
        return self.starts[start], self.ends[end - 1]

    def slice(self, start: int, end: int) -> "MappedText":
        return MappedText(self.text[start:end], self.starts[start:end], self.ends[start:end])

    def strip(self) -> "MappedText":
        return self.slice(len(self.text) - len(self.text.lstrip()), len(self.text.rstrip()))

    def respell(self, text: str) -> "MappedText":
        """The same characters in another spelling, one for one."""
        return MappedText(text, self.starts, self.ends)

    def replace(
        self, pattern: re.Pattern[str], replacement: str | Callable[[re.Match[str]], str]
    ) -> "MappedText":
        """Every character of a replacement maps to the whole of what it replaced."""
        pieces: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        kept_from = 0
        for match in pattern.finditer(self.text):
            new = replacement if isinstance(replacement, str) else replacement(match)
            if new == match[0]:
                continue
            kept = slice(kept_from, match.start())
            start, end = self.original_span(*match.span())
            pieces += self.text[kept], new
            starts += *self.starts[kept], *[start] * len(new)
            ends += *self.ends[kept], *[end] * len(new)
            kept_from = match.end()
        if not pieces:
            return self
        return MappedText(
            "".join(pieces) + self.text[kept_from:],
            [*starts, *self.starts[kept_from:]],
            [*ends, *self.ends[kept_from:]],
        )

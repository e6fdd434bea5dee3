"""Text as words, and words as ids."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import rjieba
import torch
from torch import Tensor

from fengxiang.models.tokenizing import pad

UNKNOWN = 0


class Unit(NamedTuple):
    """A word or a subword, with its place in the text."""

    text: str
    start: int
    end: int


def words_of(text: str) -> list[Unit]:
    return [Unit(*word) for word in rjieba.tokenize(text) if not word[0].isspace()]


class Vocabulary:
    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(dict.fromkeys(["", *words]))
        self._ids = {word: i for i, word in enumerate(self.words)}

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]], at_most: int) -> Self:
        """The commonest first. A word seen once stays unknown, so that unknown is learnt too."""
        counts = Counter(word for sentence in sentences for word in sentence)
        return cls(word for word, count in counts.most_common(at_most) if count > 1)

    def __len__(self) -> int:
        return len(self.words)

    def ids(
        self, sentences: Sequence[Sequence[str]], device: torch.device
    ) -> tuple[Tensor, Tensor]:
        """Padded, and the mask of real words."""
        rows = [[self._ids.get(word, UNKNOWN) for word in words] for words in sentences]
        ids, mask = (torch.from_numpy(array).to(device) for array in pad(rows))
        return ids, mask

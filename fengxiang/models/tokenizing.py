"""Cleaned text to network inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Encoded:
    token_ids: Ints
    char_ids: Ints
    """Each character's own vocabulary entry, which tells the characters of one token apart."""
    char_tokens: Ints
    """The index of the token that each character lies in."""


class TextEncoder:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        # Characters outside the vocabulary share the entry of the opening sentinel.
        self._char_ids = np.full(0x110000, tokenizer.encode("").ids[0], np.int32)
        for piece, piece_id in tokenizer.get_vocab().items():
            if len(piece) == 1:
                self._char_ids[ord(piece)] = piece_id

    def encode(self, texts: Sequence[str]) -> list[Encoded]:
        encoded = []
        for text, tokens in zip(texts, self._tokenizer.encode_batch(list(texts)), strict=True):
            starts = [start for start, _ in tokens.offsets[1:-1]]
            code_points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
            encoded.append(
                Encoded(
                    token_ids=np.array(tokens.ids, np.int64),
                    char_ids=self._char_ids[code_points].astype(np.int64),
                    char_tokens=np.searchsorted(starts, np.arange(len(text)), side="right"),
                )
            )
        return encoded


def pad(rows: Sequence[Ints | Sequence[int]]) -> tuple[Ints, NDArray[np.bool_]]:
    """The rows as one matrix, and a mask of its real entries."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    matrix = np.zeros(mask.shape, np.int64)
    matrix[mask] = np.concatenate(rows)
    return matrix, mask


def length_sorted_batches(lengths: Sequence[int], token_budget: int) -> list[list[int]]:
    """Indices in batches of like length, longest first, each within the budget once padded."""
    batches: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        if not batches or lengths[batches[-1][0]] * (len(batches[-1]) + 1) > token_budget:
            batches.append([])
        batches[-1].append(index)
    return batches

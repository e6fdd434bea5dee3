"""ELMo: a word's vector from its bytes and from language models that read its sentence."""

from collections.abc import Sequence
from functools import reduce
from itertools import groupby

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d, pad

from fengxiang.models.papers.layers import reversed_rows
from fengxiang.models.papers.words import Vocabulary

MAX_BYTES = 50
_EDGE = 256
_BYTE_WIDTH = 16
_FILTER_WIDTHS = range(1, 8)
_PREDICTED_WORDS = 10_000


class Elmo(nn.Module):
    def __init__(self, vocabulary: Vocabulary, filters: int, width: int, layers: int) -> None:
        super().__init__()
        self._vocabulary = Vocabulary(vocabulary.words[:_PREDICTED_WORDS])
        self.bytes = nn.Embedding(_EDGE + 1, _BYTE_WIDTH)
        each = max(1, filters // len(_FILTER_WIDTHS))
        self.filters = nn.ModuleList(
            nn.Conv1d(_BYTE_WIDTH, each, n, bias=False) for n in _FILTER_WIDTHS
        )
        # All words have much the same maxima. Unless those are centred, training can stall.
        size = each * len(self.filters)
        self.project = nn.Sequential(
            nn.BatchNorm1d(size), nn.Linear(size, width), nn.LayerNorm(width)
        )
        self.directions = nn.ModuleList(
            nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(layers))
            for _ in range(2)
        )
        self.mix = nn.Parameter(torch.zeros(layers + 1))
        self.scale = nn.Parameter(torch.ones(()))
        self.next_word = nn.AdaptiveLogSoftmaxWithLoss(width, _PREDICTED_WORDS, [300, 2000], 2)

    def forward(self, sentences: Sequence[Sequence[str]]) -> tuple[Tensor, Tensor]:
        """A learnt mix of the layers, twice `width` wide; and the mask."""
        layers, mask = self._layers(sentences)
        shares = self.scale * self.mix.softmax(dim=0)
        return reduce(torch.add, map(torch.mul, shares, layers)), mask

    def language_loss(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Of each word from those before it, and from those after it."""
        (*_, top), mask = self._layers(sentences)
        ids, _ = self._vocabulary.ids(sentences, mask.device)
        (onward, backward), pairs = top.chunk(2, dim=2), mask[:, 1:]
        states = torch.cat([onward[:, :-1][pairs], backward[:, 1:][pairs]])
        targets = torch.cat([ids[:, 1:][pairs], ids[:, :-1][pairs]])
        with torch.autocast(states.device.type, enabled=False):
            likelihoods: Tensor = self.next_word(states.float(), targets).output
        return -likelihoods.sum()

    def _layers(self, sentences: Sequence[Sequence[str]]) -> tuple[list[Tensor], Tensor]:
        used = dict.fromkeys(word for words in sentences for word in words)
        distinct = Vocabulary(sorted(used, key=lambda word: len(word.encode())))
        ids, mask = distinct.ids(sentences, self.scale.device)
        spelled = self._spelled(distinct.words)[ids]
        onward, backward = spelled, reversed_rows(spelled, mask)
        layers = [torch.cat([spelled, spelled], dim=2)]
        for ahead, behind in zip(*self.directions, strict=True):
            onward, backward = onward + ahead(onward)[0], backward + behind(backward)[0]
            layers.append(torch.cat([onward, reversed_rows(backward, mask)], dim=2))
        return layers, mask

    def _spelled(self, words: Sequence[str]) -> Tensor:
        """Neighbours of one length are read together, since padding would be most of the work."""
        widest = _FILTER_WIDTHS[-1]
        filters = torch.cat([pad(f, (0, widest - f.shape[2])) for f in self.filters.parameters()])
        pooled = []
        for _, group in groupby(map(_bytes_of, words), key=len):
            vectors = self.bytes(torch.tensor(list(group), device=filters.device))
            windows = pad(vectors, (0, 0, 0, widest - 1)).unfold(1, widest, 1).flatten(2)
            maps = (windows @ filters.flatten(1).T)[:, None].permute(0, 3, 1, 2)
            # Several times as fast as `max`.
            pooled.append(max_pool2d(maps, maps.shape[2:]).flatten(1))
        spelled: Tensor = self.project(torch.cat(pooled))
        return spelled


def _bytes_of(word: str) -> list[int]:
    return [_EDGE, *word.encode()[:MAX_BYTES], _EDGE]

"""ELMo: a word's vector from its bytes and from language models that read its sentence."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from fengxiang.models.papers.layers import reversed_rows
from fengxiang.models.papers.words import Vocabulary
from fengxiang.models.tokenizing import pad

MAX_BYTES = 50
_BYTE_WIDTH = 16
_FILTER_WIDTHS = range(1, 8)
_PREDICTED_WORDS = 10_000


class Elmo(nn.Module):
    def __init__(self, vocabulary: Vocabulary, filters: int, width: int, layers: int) -> None:
        super().__init__()
        self._vocabulary = Vocabulary(vocabulary.words[:_PREDICTED_WORDS])
        # Entry 0 pads, and 257 marks a word's edges.
        self.bytes = nn.Embedding(258, _BYTE_WIDTH, padding_idx=0)
        each = max(1, filters // len(_FILTER_WIDTHS))
        self.filters = nn.ModuleList(nn.Conv1d(_BYTE_WIDTH, each, n) for n in _FILTER_WIDTHS)
        self.project = nn.Sequential(
            nn.Linear(each * len(self.filters), width), nn.LayerNorm(width)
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
        return torch.stack([s * layer for s, layer in zip(shares, layers, strict=True)]).sum(
            0
        ), mask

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
        distinct = Vocabulary(word for words in sentences for word in words)
        ids, mask = distinct.ids(sentences, self.scale.device)
        spelled = self._spelled(distinct.words)[ids]
        onward, backward = spelled, reversed_rows(spelled, mask)
        layers = [torch.cat([spelled, spelled], dim=2)]
        for ahead, behind in zip(*self.directions, strict=True):
            onward, backward = onward + ahead(onward)[0], backward + behind(backward)[0]
            layers.append(torch.cat([onward, reversed_rows(backward, mask)], dim=2))
        return layers, mask

    def _spelled(self, words: Sequence[str]) -> Tensor:
        rows = [[257, *(1 + byte for byte in word.encode()[:MAX_BYTES]), 257] for word in words]
        ids, mask = (torch.from_numpy(array).to(self.scale.device) for array in pad(rows))
        vectors = self.bytes(ids).mT
        maps = [f(nn.functional.pad(vectors, (0, n - 1))) for n, f in enumerate(self.filters, 1)]
        pooled = (torch.cat(maps, dim=1).relu() * mask[:, None]).max(dim=2).values
        spelled: Tensor = self.project(pooled)
        return spelled

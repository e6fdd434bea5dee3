"""Stance, after Bai, Li and Ji: a BiLSTM that has read the topic says where a CNN should look."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cosine_similarity
from torch.nn.utils.rnn import pack_padded_sequence

from fengxiang.models.papers.base import Classifier, Item, Options
from fengxiang.models.papers.layers import BiRnn, attention_weights
from fengxiang.models.papers.words import Vocabulary, words_of

_WIDTHS = 3, 4, 5
_K = 3


class BilstmCnnAttentionOptions(Options):
    epochs: PositiveInt = 12
    batch_rows: PositiveInt = 45
    l2: NonNegativeFloat = 0.05
    hidden: PositiveInt = 75
    pooling: Literal["attention", "max", "average", "k-max"] = "attention"
    parts: Literal["both", "cnn", "bilstm"] = "both"
    """With the CNN alone there is nothing to attend by, so attention becomes max pooling."""


class BilstmCnnAttention(Classifier[BilstmCnnAttentionOptions]):
    task = "stance"
    options_type = BilstmCnnAttentionOptions

    def __init__(self, options: BilstmCnnAttentionOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        width, size = options.width, 2 * options.hidden
        self.topic = nn.LSTM(width, options.hidden, batch_first=True, bidirectional=True)
        self.post = BiRnn(nn.LSTM, width, options.hidden)
        # Together they have as many filters as the BiLSTM has outputs.
        self.filters = nn.ModuleList(
            nn.Conv1d(width, len(range(i, size, len(_WIDTHS))), n) for i, n in enumerate(_WIDTHS)
        )
        self.stance = nn.Linear(size * (2 if options.parts == "both" else 1), 3)

    def logits(self, items: Sequence[Item]) -> Tensor:
        vectors, mask = self.embed([_words(item.text) for item in items])
        summary = None if self.options.parts == "cnn" else self._summary(items, vectors, mask)
        pooled = None if self.options.parts == "bilstm" else self._pooled(vectors, mask, summary)
        features = torch.cat([part for part in (summary, pooled) if part is not None], dim=1)
        logits: Tensor = self.stance(self.dropout(features))
        return logits

    def _summary(self, items: Sequence[Item], vectors: Tensor, mask: Tensor) -> Tensor:
        topics, topic_mask = self.embed([_words(item.topic) for item in items])
        lengths = topic_mask.sum(dim=1).cpu()
        _, (_, cells) = self.topic(pack_padded_sequence(topics, lengths, True, False))
        starts = tuple((torch.zeros_like(cell[None]), cell[None]) for cell in cells)
        onward, backward = self.post(vectors, mask, starts)
        return torch.cat([onward[range(len(items)), mask.sum(dim=1) - 1], backward[:, 0]], dim=1)

    def _pooled(self, vectors: Tensor, mask: Tensor, summary: Tensor | None) -> Tensor:
        maps = [
            convolve(nn.functional.pad(vectors.mT, ((n - 1) // 2, n // 2)))
            for n, convolve in zip(_WIDTHS, self.filters, strict=True)
        ]
        # No feature is negative, so zeros in the padding change no maximum.
        features = torch.cat(maps, dim=1).mT.relu() * mask[..., None]
        if self.options.pooling == "attention" and summary is not None:
            weights = attention_weights(cosine_similarity(summary[:, None], features, dim=2), mask)
            return (weights[..., None] * features).sum(dim=1)
        if self.options.pooling == "average":
            return features.sum(dim=1) / mask.sum(dim=1, keepdim=True)
        k = _K if self.options.pooling == "k-max" else 1
        return features.topk(min(k, features.shape[1]), dim=1).values.sum(dim=1) / k


def _words(text: str) -> list[str]:
    return [word.text for word in words_of(text) if any(map(str.isalnum, word.text))] or [""]

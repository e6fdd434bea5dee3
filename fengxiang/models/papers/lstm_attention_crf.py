"""Opinion targets, after Yang and Sun: words, an LSTM, a weight for each word, and a CRF."""

from typing import Literal
from zlib import crc32

import rjieba
import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from fengxiang.models.papers.base import Dropout, Extractor, Options, texts_of
from fengxiang.models.papers.layers import BiRnn, SpanCrf, attention_weights
from fengxiang.models.papers.words import Unit, Vocabulary
from fengxiang.models.tokenizing import pad

_FEATURE_SLOTS = 2**18
_PERCEPTRON_WIDTH = 24


class LstmAttentionCrfOptions(Options):
    epochs: PositiveInt = 20
    batch_rows: PositiveInt = 16
    rate: PositiveFloat = 4e-3
    l2: NonNegativeFloat = 0.1
    dropout: Dropout = 0.3
    hidden: PositiveInt = 200
    tune_vectors: bool = False
    attention: bool = True
    encoder: Literal["lstm", "bilstm", "features"] = "lstm"
    """`features` is a plain CRF on the words and parts of speech around each word."""


class LstmAttentionCrf(Extractor[LstmAttentionCrfOptions]):
    """A word's weight comes from its pairs with all the words, which is a one-way LSTM's only
    look ahead. A softmax over the sentence would shrink every state by its length, so the weights
    are multiplied by that length: their mean is then 1."""

    options_type = LstmAttentionCrfOptions

    def __init__(self, options: LstmAttentionCrfOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.crf = SpanCrf()
        if options.encoder == "features":
            self.features = nn.Embedding.from_pretrained(torch.zeros(_FEATURE_SLOTS, 3), False)
            return
        size = options.hidden * (2 if options.encoder == "bilstm" else 1)
        self.lstm = (
            BiRnn(nn.LSTM, options.width, options.hidden)
            if options.encoder == "bilstm"
            else nn.LSTM(options.width, options.hidden, batch_first=True)
        )
        self.own_and_other = nn.Linear(size, 2 * _PERCEPTRON_WIDTH)
        self.relate = nn.Linear(_PERCEPTRON_WIDTH, 1, bias=False)
        self.tags = nn.Linear(size, 3)

    def scores(self, pieces: list[list[Unit]]) -> tuple[Tensor, Tensor]:
        if self.options.encoder == "features":
            return self._feature_scores(texts_of(pieces))
        vectors, mask = self.embed(texts_of(pieces))
        is_two_way = isinstance(self.lstm, BiRnn)
        states = torch.cat(self.lstm(vectors, mask), 2) if is_two_way else self.lstm(vectors)[0]
        if self.options.attention:
            states = states * self._weights(states, mask)[..., None]
        return self.tags(self.dropout(states)), mask

    def _weights(self, states: Tensor, mask: Tensor) -> Tensor:
        own, other = self.own_and_other(states).chunk(2, dim=2)
        pairs = self.relate((own[:, :, None] + other[:, None]).tanh())[..., 0].float()
        scores = pairs.masked_fill(~mask[:, None], -torch.inf).logsumexp(dim=2)
        return attention_weights(scores, mask) * mask.sum(dim=1, keepdim=True)

    def _feature_scores(self, sentences: list[list[str]]) -> tuple[Tensor, Tensor]:
        slots = [[slot for own in _features(words) for slot in own] for words in sentences]
        mask = torch.from_numpy(pad([[0] * len(words) for words in sentences])[1]).to(self.device)
        return self.features(self.padded(slots).view(*mask.shape, -1)).sum(dim=2), mask


def _features(words: list[str]) -> list[list[int]]:
    edged = ["", "", *words, "", ""]
    parts = [rjieba.tag(word)[-1][1] if word else "" for word in edged]
    return [
        [
            crc32(f"{kind} {n} {values[i + n : i + n + size]}".encode()) % _FEATURE_SLOTS
            for kind, values in (("word", edged), ("part", parts))
            for size in (1, 2)
            for n in range(6 - size)
        ]
        for i in range(len(words))
    ]

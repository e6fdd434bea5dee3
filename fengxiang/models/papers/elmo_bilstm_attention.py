"""A whole post's sentiment, after Wang and Ma: ELMo vectors, a BiLSTM, and attention."""

from collections.abc import Sequence
from typing import Literal

import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor, nn

from fengxiang.models.papers.base import Classifier, Dropout, Item, Options
from fengxiang.models.papers.elmo import Elmo
from fengxiang.models.papers.layers import BiRnn, attention_weights
from fengxiang.models.papers.words import Vocabulary, words_of

_TRAINED_WORDS = 400


class ElmoBilstmAttentionOptions(Options):
    epochs: PositiveInt = 4
    l2: NonNegativeFloat = 0.01
    dropout: Dropout = 0.3
    hidden: PositiveInt = 64
    embedding: Literal["elmo", "word2vec"] = "elmo"
    attention: bool = True
    elmo_filters: PositiveInt = 1024
    elmo_layers: PositiveInt = 2
    elmo_epochs: NonNegativeInt = 2
    """Of pretraining the language models. They go on learning with the classifier."""


class ElmoBilstmAttention(Classifier[ElmoBilstmAttentionOptions]):
    task = "sentiment"
    options_type = ElmoBilstmAttentionOptions

    def __init__(self, options: ElmoBilstmAttentionOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        self.elmo = None
        if options.embedding == "elmo":
            self.elmo = Elmo(vocabulary, options.elmo_filters, options.width, options.elmo_layers)
            self.words = nn.Embedding(1, 1)
        self.bilstm = BiRnn(nn.LSTM, options.width * (2 if self.elmo else 1), options.hidden)
        self.attend = nn.Sequential(
            nn.Linear(options.hidden, options.hidden), nn.Tanh(), nn.Linear(options.hidden, 1)
        )
        self.sentiment = nn.Linear(options.hidden, 3)

    def logits(self, items: Sequence[Item]) -> Tensor:
        sentences = [[word.text for word in words_of(item.text)] or [""] for item in items]
        if self.training:
            sentences = [words[-_TRAINED_WORDS:] for words in sentences]
        vectors, mask = self.elmo(sentences) if self.elmo else self.embed(sentences)
        onward, backward = self.bilstm(self.dropout(vectors) if self.elmo else vectors, mask)
        if self.options.attention:
            states = onward + backward
            weights = attention_weights(self.attend(states)[..., 0], mask)
            summary = (weights[..., None] * states).sum(dim=1)
        else:
            summary = onward[torch.arange(len(items)), mask.sum(dim=1) - 1] + backward[:, 0]
        logits: Tensor = self.sentiment(self.dropout(summary))
        return logits

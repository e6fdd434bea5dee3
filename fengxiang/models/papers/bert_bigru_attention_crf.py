"""Aspects in reviews, after Su, Wu and Zhang: BERT, a BiGRU, self-attention and a CRF."""

from typing import Any

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from fengxiang.models.papers.base import Dropout, Extractor, Options, texts_of
from fengxiang.models.papers.layers import BiRnn, SpanCrf, attention_weights
from fengxiang.models.papers.words import Unit, Vocabulary, words_of

WORD2VEC = "word2vec"


class BertBigruAttentionCrfOptions(Options):
    epochs: PositiveInt = 6
    rate: PositiveFloat = 1e-3
    dropout: Dropout = 0.3
    encoder: str = "google-bert/bert-base-chinese"
    """A hub name or a folder; or `word2vec`, for word vectors in its place."""
    encoder_rate: PositiveFloat = 6e-5
    encoder_config: dict[str, Any] = Field(default_factory=dict)
    """Set by training, so that a model folder loads without the hub."""
    hidden: PositiveInt = 128
    bigru: bool = True
    attention: bool = True
    crf: bool = True


class BertBigruAttentionCrf(Extractor[BertBigruAttentionCrfOptions]):
    """What attention gathers is added to each state, which otherwise would lose its own word."""

    options_type = BertBigruAttentionCrfOptions
    longest = 510

    def __init__(
        self,
        options: BertBigruAttentionCrfOptions,
        vocabulary: Vocabulary,
        tokenizer: Tokenizer | None = None,
    ) -> None:
        super().__init__(options, vocabulary)
        self.tokenizer, width = tokenizer, options.width
        if tokenizer:
            tokenizer.no_padding()
            tokenizer.no_truncation()
            self.words = nn.Embedding(1, 1)
            self.bert = (
                AutoModel.from_config(AutoConfig.for_model(**options.encoder_config))
                if options.encoder_config
                else AutoModel.from_pretrained(options.encoder)
            )
            options.encoder_config = self.bert.config.to_diff_dict()
            width = self.bert.config.hidden_size
        self.bigru = BiRnn(nn.GRU, width, options.hidden) if options.bigru else None
        width = 2 * options.hidden if options.bigru else width
        self.query_key_value = nn.Linear(width, 3 * width) if options.attention else None
        self.tags = nn.Linear(width, 3)
        self.crf = SpanCrf() if options.crf else None

    def rate_of(self, parameter: str) -> float:
        return self.options.encoder_rate if parameter.startswith("bert.") else self.options.rate

    def units(self, text: str) -> list[Unit]:
        if not self.tokenizer:
            return words_of(text)
        tokens = self.tokenizer.encode(text, add_special_tokens=False)
        return [Unit(t, *span) for t, span in zip(tokens.tokens, tokens.offsets, strict=True)]

    def scores(self, pieces: list[list[Unit]]) -> tuple[Tensor, Tensor]:
        states, mask = self._encoded(texts_of(pieces))
        if self.bigru:
            states = torch.cat(self.bigru(states, mask), dim=2)
        if self.query_key_value:
            query, key, value = self.query_key_value(states).chunk(3, dim=2)
            weights = attention_weights(query @ key.mT / key.shape[2] ** 0.5, mask[:, None])
            states = states + weights @ value
        return self.tags(self.dropout(states)), mask

    def _encoded(self, sentences: list[list[str]]) -> tuple[Tensor, Tensor]:
        if not self.tokenizer:
            return self.embed(sentences)
        (first, last), id_of = self.tokenizer.encode("").ids, self.tokenizer.token_to_id
        rows = [[first, *(id_of(token) or 0 for token in tokens), last] for tokens in sentences]
        mask = self.padded([[1] * len(row) for row in rows])
        states = self.bert(self.padded(rows), attention_mask=mask).last_hidden_state
        return self.dropout(states[:, 1:-1]), mask[:, 2:].bool()

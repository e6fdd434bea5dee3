"""A network and a tokenizer that start from a pretrained BERT-style encoder."""

import json
import re
from collections import Counter
from collections.abc import Sequence

import torch
from tokenizers import Tokenizer, pre_tokenizers
from tokenizers.models import Unigram
from transformers import AutoModel

from fengxiang.ingest.cleaning import fold
from fengxiang.models.config import ModelConfig
from fengxiang.models.network import Network

_CHINESE_OR_EMOJI = re.compile("[\u3000-\u303f\u4e00-\u9fff\u2600-\u27bf\U0001f000-\U0001faff]")
_COMMON_ASCII_PIECES = 5000
_MIN_USES = 3
_BERT_LAYER_NAMES = {
    "attention_out": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "expand": "intermediate.dense",
    "contract": "output.dense",
    "output_norm": "output.LayerNorm",
}


def from_pretrained(
    name: str, encoder: str, post_layers: int, stance_layers: int, texts: Sequence[str]
) -> tuple[ModelConfig, Network, Tokenizer]:
    bert = AutoModel.from_pretrained(encoder)
    tokenizer, kept_ids = _pruned(Tokenizer.from_pretrained(encoder), texts)
    config = ModelConfig(
        name=name,
        encoder=encoder,
        vocabulary_size=len(kept_ids),
        width=bert.config.hidden_size,
        attention_heads=bert.config.num_attention_heads,
        feed_forward_width=bert.config.intermediate_size,
        post_layers=post_layers,
        stance_layers=stance_layers,
    )
    network = Network(config)
    embeddings = bert.embeddings
    segments = embeddings.token_type_embeddings.weight.data
    positions = embeddings.position_embeddings.weight.data[: config.max_tokens]
    network.post.words.weight.data = embeddings.word_embeddings.weight.data[kept_ids]
    network.post.positions.weight.data = positions + segments[0]
    network.post.embedding_norm.load_state_dict(embeddings.LayerNorm.state_dict())
    layers = [*network.post.layers, *network.stance.layers]
    for layer, source in zip(layers, bert.encoder.layer[: len(layers)], strict=True):
        theirs, ours = source.state_dict(), {}
        for kind in ("weight", "bias"):
            parts = [theirs[f"attention.self.{part}.{kind}"] for part in ("query", "key", "value")]
            ours[f"query_key_value.{kind}"] = torch.cat(parts)
            ours |= {f"{a}.{kind}": theirs[f"{b}.{kind}"] for a, b in _BERT_LAYER_NAMES.items()}
        layer.load_state_dict(ours)
    return config, network, tokenizer


def _pruned(tokenizer: Tokenizer, texts: Sequence[str]) -> tuple[Tokenizer, list[int]]:
    """A multilingual vocabulary cut to what cleaned Chinese text uses, and the ids kept."""
    tokenizer.no_padding()
    tokenizer.no_truncation()
    if not isinstance(tokenizer.model, Unigram):
        return tokenizer, list(range(tokenizer.get_vocab_size()))

    model = json.loads(tokenizer.to_str())["model"]
    pieces: list[tuple[str, float]] = [tuple(entry) for entry in model["vocab"]]
    uses = Counter(i for tokens in tokenizer.encode_batch(list(texts)) for i in tokens.ids)
    readable = [i for i, (piece, _) in enumerate(pieces) if fold(piece) == piece]
    ascii_ids = [i for i in readable if pieces[i][0].lstrip("▁").isascii()]
    kept = sorted(
        {
            *range(model["unk_id"] + 1),
            *ascii_ids[:_COMMON_ASCII_PIECES],
            *(i for i in ascii_ids if len(pieces[i][0].lstrip("▁")) == 1),
            *(
                i
                for i in readable
                if uses[i] >= _MIN_USES or _CHINESE_OR_EMOJI.search(pieces[i][0])
            ),
        }
    )
    # No normalizer: cleaning has done that work, and offsets must stay exact.
    small = Tokenizer(Unigram([pieces[i] for i in kept], model["unk_id"]))
    small.pre_tokenizer = pre_tokenizers.Metaspace()
    small.post_processor = tokenizer.post_processor
    return small, kept

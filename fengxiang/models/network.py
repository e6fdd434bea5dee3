"""One encoder for three tasks. A mask of None means that no row is padded."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fengxiang.models.config import ModelConfig

LABELS = 3
TAGS = 3
LAYER_NORM_EPSILON = 1e-12
DROPOUT = 0.1
_IGNORED = -1e4


class Dropout(nn.Dropout):
    """A batch's rows share one mask, since on a CPU drawing one for each is a tenth of a step."""

    def forward(self, states: Tensor) -> Tensor:
        return states * super().forward(torch.ones_like(states[:1])) if self.training else states


class Attention(nn.Module):
    def __init__(self, heads: int) -> None:
        super().__init__()
        self.heads = heads

    def forward(self, query_key_value: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = query_key_value.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        visible = None if mask is None else mask[:, None, None, :]
        if query.is_cuda:
            mixed = functional.scaled_dot_product_attention(query, key, value, visible)
        else:
            # On short posts, the CPU's fused kernels take longer than this.
            scores = query * query.shape[3] ** -0.5 @ key.mT
            scores = scores if visible is None else scores + visible.to(scores.dtype).log()
            mixed = scores.softmax(dim=3) @ value
        return mixed.transpose(1, 2).flatten(2)


class Layer(nn.Module):
    """A BERT layer."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.query_key_value = nn.Linear(config.width, 3 * config.width)
        self.attention = Attention(config.attention_heads)
        self.attention_out = nn.Linear(config.width, config.width)
        self.attention_norm = nn.LayerNorm(config.width, LAYER_NORM_EPSILON)
        self.expand = nn.Linear(config.width, config.feed_forward_width)
        self.contract = nn.Linear(config.feed_forward_width, config.width)
        self.output_norm = nn.LayerNorm(config.width, LAYER_NORM_EPSILON)
        self.dropout = Dropout(DROPOUT)

    def forward(self, states: Tensor, mask: Tensor | None) -> Tensor:
        attended = self.attention_out(self.attention(self.query_key_value(states), mask))
        states = self.attention_norm(states + self.dropout(attended))
        transformed = self.contract(functional.gelu(self.expand(states)))
        output: Tensor = self.output_norm(states + self.dropout(transformed))
        return output


class PostReader(nn.Module):
    """The lower layers, with the heads for sentiment, span tags and span polarity."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.words = nn.Embedding(config.vocabulary_size, config.width)
        self.positions = nn.Embedding(config.max_tokens, config.width)
        self.embedding_norm = nn.LayerNorm(config.width, LAYER_NORM_EPSILON)
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.post_layers))
        self.sentiment = nn.Linear(config.width, LABELS)
        self.polarity = nn.Linear(config.width, LABELS)
        self.token_features = nn.Linear(config.width, config.tagger_width)
        self.char_features = nn.Linear(config.width, config.tagger_width)
        self.neighbours = nn.Linear(3 * config.tagger_width, config.tagger_width)
        self.tags = nn.Linear(config.tagger_width, TAGS)
        self.dropout = Dropout(DROPOUT)

    def encode(self, token_ids: Tensor, mask: Tensor | None) -> Tensor:
        positions = self.positions(torch.arange(token_ids.shape[1], device=token_ids.device))
        states: Tensor = self.dropout(self.embedding_norm(self.words(token_ids) + positions))
        for layer in self.layers:
            states = layer(states, mask)
        return states

    def forward(
        self,
        token_ids: Tensor,
        char_ids: Tensor,
        char_tokens: Tensor,
        mask: Tensor | None = None,
        char_mask: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Token states, sentiment logits, and each character's tag scores and polarity logits."""
        states = self.encode(token_ids, mask)
        chars = _per_char(self.token_features(states), char_tokens)
        chars = chars + self.char_features(self.words(char_ids))
        if char_mask is not None:
            chars = chars * char_mask[..., None]
        edged = functional.pad(chars, (0, 0, 1, 1))
        trigrams = torch.cat([edged[:, :-2], chars, edged[:, 2:]], dim=2)
        return (
            states,
            self.sentiment(_mean(states, mask)),
            self.tags(functional.gelu(self.neighbours(trigrams))),
            _per_char(self.polarity(states), char_tokens),
        )


class StanceReader(nn.Module):
    """The upper layers, which read a post's states beside a topic's.

    They run once for each topic, so they get the post shortened: neighbouring tokens are merged.
    """

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.merged_tokens = config.merged_tokens
        self.salience = nn.Parameter(torch.zeros(config.width))
        self.topic_mark = nn.Parameter(torch.zeros(config.width))
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.stance_layers))
        self.stance = nn.Linear(2 * config.width, LABELS)

    def forward(
        self,
        post: Tensor,
        topic: Tensor,
        post_mask: Tensor | None = None,
        topic_mask: Tensor | None = None,
    ) -> Tensor:
        post, post_mask = self._merged(post, post_mask)
        states = torch.cat([post, topic + self.topic_mark], dim=1)
        mask = None
        if post_mask is not None and topic_mask is not None:
            mask = torch.cat([post_mask, topic_mask], dim=1)
        for layer in self.layers:
            states = layer(states, mask)
        split = post.shape[1]
        pooled = [_mean(states[:, :split], post_mask), _mean(states[:, split:], topic_mask)]
        logits: Tensor = self.stance(torch.cat(pooled, dim=1))
        return logits

    def _merged(self, states: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """Each run of tokens as their mean, weighted by what is learnt to matter."""
        size = self.merged_tokens
        scores = (states * self.salience).sum(dim=2, keepdim=True)
        if mask is not None:
            scores, mask = scores.masked_fill(~mask[..., None], _IGNORED), mask[:, ::size]
        runs = (states.shape[1] + size - 1) // size
        edge = 0, 0, 0, runs * size - states.shape[1]
        weights = functional.pad(scores, edge, value=_IGNORED).unflatten(1, (runs, size))
        grouped = functional.pad(states, edge).unflatten(1, (runs, size))
        return (grouped * weights.softmax(dim=2)).sum(dim=2), mask


class Network(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.post = PostReader(config)
        self.stance = StanceReader(config)

    @property
    def device(self) -> torch.device:
        return self.stance.topic_mark.device


def _mean(states: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None:
        return states.mean(dim=1)
    weights = mask / mask.sum(dim=1, keepdim=True)
    return (states * weights[..., None]).sum(dim=1).to(states.dtype)


def _per_char(token_values: Tensor, char_tokens: Tensor) -> Tensor:
    return token_values.gather(1, char_tokens[..., None].expand(-1, -1, token_values.shape[2]))

"""Layers that several of the models share. A mask is true for real positions."""

import torch
from torch import Tensor, nn
from torchcrf import CRF

from fengxiang.models.decoding import INSIDE, OUTSIDE

_FORBIDDEN = -1e4


def reversed_rows(values: Tensor, mask: Tensor) -> Tensor:
    """Each row backwards, with its padding still at the end."""
    positions = torch.arange(mask.shape[1], device=mask.device)
    mirrored = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - positions, positions)
    starts = mask.shape[1] * torch.arange(len(mask), device=mask.device)[:, None]
    return values.flatten(0, 1).index_select(0, (starts + mirrored).flatten()).view_as(values)


def attention_weights(scores: Tensor, mask: Tensor) -> Tensor:
    return scores.float().masked_fill(~mask, -torch.inf).softmax(dim=-1)


class BiRnn(nn.Module):
    """Two one-way networks, since on a CPU packed sequences take several times as long."""

    def __init__(self, kind: type[nn.LSTM | nn.GRU], width: int, hidden: int) -> None:
        super().__init__()
        self.onward, self.backward = (kind(width, hidden, batch_first=True) for _ in range(2))

    def forward(
        self, inputs: Tensor, mask: Tensor, starts: tuple[object, object] = (None, None)
    ) -> tuple[Tensor, Tensor]:
        """Each direction's states, both in the order of the text."""
        onward, _ = self.onward(inputs, starts[0])
        backward, _ = self.backward(reversed_rows(inputs, mask), starts[1])
        return onward, reversed_rows(backward, mask)


class SpanCrf(nn.Module):
    """A CRF over outside, begin and inside, in which inside never follows outside."""

    def __init__(self) -> None:
        super().__init__()
        self._crf = CRF(3, batch_first=True)

    def loss(self, scores: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        likelihood: Tensor = self._constrained()(scores.float(), tags, mask)
        return -likelihood

    def decode(self, scores: Tensor, mask: Tensor) -> list[list[int]]:
        tags: list[list[int]] = self._constrained().decode(scores.float(), mask)
        return tags

    def _constrained(self) -> CRF:
        self._crf.transitions.data[OUTSIDE, INSIDE] = _FORBIDDEN
        self._crf.start_transitions.data[INSIDE] = _FORBIDDEN
        return self._crf

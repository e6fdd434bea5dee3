"""Targets and their polarity in one tag set, after Cai, Yin and Xu.

Two direction-aware Transformers learn boundaries and sentiment; their sum feeds a third.
"""

from typing import Literal

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from fengxiang.models.papers.base import Dropout, Item, Options, Tagger, joined, texts_of, touched
from fengxiang.models.papers.layers import BiRnn, attention_weights
from fengxiang.models.papers.words import Unit, Vocabulary
from fengxiang.models.verdicts import Choice, Span

# Tag 0 is outside. A joint tag is 1 + 3 * (place - 1) + polarity.
BEGIN, INSIDE, END, SINGLE = 1, 2, 3, 4
_TAG_COUNTS = {"boundary": 5, "sentiment": 4, "joint": 13}
_UNKNOWN = -100
_NARROW_HEADS, _NARROW_FOCUS, _WIDE_FOCUS = 4, 3.0, 0.5
# Unscaled scores soon saturate, so queries and keys start small, and queries learn slowly.
_FIRST_QUERY, _FIRST_KEY, _QUERY_PACE = 0.02, 0.2, 0.1
_FIRST_GATE = 2.0


class DntsaOptions(Options):
    epochs: PositiveInt = 60
    rate: PositiveFloat = 1e-3
    l2: NonNegativeFloat = 0.1
    dropout: Dropout = 0.4
    """Within a layer it is a quarter of this."""
    word_dropout: Dropout = 0.1
    width: PositiveInt = 300
    heads: PositiveInt = 10
    encoder: Literal["dat", "bilstm", "transformer"] = "dat"
    boundary_branch: bool = True
    sentiment_branch: bool = True


def sinusoids(positions: Tensor, width: int) -> Tensor:
    angles = positions[:, None] / 10_000 ** (torch.arange(0, width, 2).to(positions) / width)
    return torch.cat([angles.sin(), angles.cos()], dim=1)[:, :width]


class Dat(nn.Module):
    """TENER's layer: attention by signed distance, and not scaled. Or else the plain one."""

    def __init__(self, width: int, heads: int, dropout: float, is_plain: bool = False) -> None:
        super().__init__()
        self.heads, self.size, self.is_plain = heads, max(1, width // heads), is_plain
        self.query, self.key, self.value = (nn.Linear(width, heads * self.size) for _ in range(3))
        for parameter in self.query.parameters():
            parameter.data *= _FIRST_QUERY
        self.key.weight.data *= _FIRST_KEY
        # A small set is slow to teach that near words matter. So the first heads start on one
        # neighbour each, and the rest on one side.
        sides = torch.tensor([(-1.0) ** i for i in range(heads)])
        neighbours = sides * (1 + torch.arange(heads) // 2)
        narrow, wide = (sinusoids(at, self.size)[:, None] for at in (neighbours, sides))
        starts = _NARROW_FOCUS * narrow[:_NARROW_HEADS], _WIDE_FOCUS * wide[_NARROW_HEADS:]
        self.u = nn.Parameter(torch.zeros(heads, 1, self.size))
        self.v = nn.Parameter(torch.cat(starts))
        self.out = nn.Linear(heads * self.size, width)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        positions = torch.arange(states.shape[1], device=states.device)
        if self.is_plain:
            states = states + sinusoids(positions.float(), states.shape[2])
        query, key, value = (
            project(states).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for project in (self.query, self.key, self.value)
        )
        if self.is_plain:
            scores = query @ key.mT / self.size**0.5
        else:
            last = len(positions) - 1
            distances = sinusoids(
                torch.arange(-last, last + 1).to(states.device).float(), self.size
            )
            index = (positions[:, None] - positions + last).expand(*query.shape[:2], -1, -1)
            # In bfloat16, neighbouring distances would get the same score.
            with torch.autocast(states.device.type, enabled=False):
                by_distance = ((query + self.v) @ distances.T).gather(3, index)
            scores = (query + self.u) @ key.mT + by_distance
        mixed = attention_weights(scores, mask[:, None, None]) @ value
        states = self.norms[0](states + self.dropout(self.out(mixed.transpose(1, 2).flatten(2))))
        output: Tensor = self.norms[1](states + self.dropout(self.feed_forward(states)))
        return output


class _SummedBiLstm(BiRnn):
    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:  # type: ignore[override]
        return torch.add(*super().forward(inputs, mask))


class Dntsa(Tagger[DntsaOptions]):
    options_type = DntsaOptions

    def __init__(self, options: DntsaOptions, vocabulary: Vocabulary) -> None:
        super().__init__(options, vocabulary)
        width, is_plain = options.width, options.encoder == "transformer"
        used = options.boundary_branch, options.sentiment_branch, True
        names = [name for name, is_used in zip(_TAG_COUNTS, used, strict=True) if is_used]
        self.encoders = nn.ModuleDict(
            {
                name: _SummedBiLstm(nn.LSTM, width, width)
                if options.encoder == "bilstm"
                else Dat(width, options.heads, options.dropout / 4, is_plain)
                for name in names
            }
        )
        self.tags = nn.ModuleDict({name: nn.Linear(width, _TAG_COUNTS[name]) for name in names})
        self.gate = nn.Linear(width, width)
        self.gate.bias.data += _FIRST_GATE

    def rate_of(self, parameter: str) -> float:
        is_slow = self.options.encoder == "dat" and ".query." in parameter
        return self.options.rate * (_QUERY_PACE if is_slow else 1)

    def logits(self, pieces: list[list[Unit]]) -> tuple[dict[str, Tensor], Tensor]:
        vectors, mask = self.embed(texts_of(pieces))
        states = {n: encode(vectors, mask) for n, encode in self.encoders.items() if n != "joint"}
        summed = torch.stack(list(states.values())).sum(dim=0) if states else vectors
        joint = self.encoders["joint"](summed, mask)
        # The gate carries a state on to the next word, which keeps one polarity within a target.
        gates, carried = self.gate(joint).sigmoid().to(joint).unbind(1), [joint[:, 0]]
        for gate, state in zip(gates[1:], joint.unbind(1)[1:], strict=True):
            carried.append(torch.lerp(carried[-1], state, gate))
        states["joint"] = torch.stack(carried, dim=1)
        return {name: self.tags[name](self.dropout(own)) for name, own in states.items()}, mask

    def losses(self, pieces: list[list[Unit]], items: list[Item]) -> dict[str, Tensor]:
        tags = {name: [[0] * len(units) for units in pieces] for name in _TAG_COUNTS}
        for row, (units, item) in enumerate(zip(pieces, items, strict=True)):
            for start, end, polarity in item.spans:
                own = touched(units, start, end)
                places = [SINGLE] if len(own) == 1 else [BEGIN, *[INSIDE] * (len(own) - 2), END]
                for i, place in zip(own, places, strict=False):
                    tags["boundary"][row][i] = place
                    for name, first in (("sentiment", 1), ("joint", 3 * place - 2)):
                        tags[name][row][i] = _UNKNOWN if polarity is None else first + polarity
        logits, mask = self.logits(pieces)
        return {
            name: cross_entropy(own[mask].float(), self.padded(tags[name])[mask], reduction="sum")
            for name, own in logits.items()
        }

    def spans(self, pieces: list[list[Unit]]) -> list[list[Span]]:
        scores, tags = self.logits(pieces)[0]["joint"].float().softmax(dim=2).max(dim=2)
        return [
            joined(
                units,
                [
                    (tag > 0, (tag + 2) // 3 in (BEGIN, SINGLE), Choice((tag - 1) % 3, round(p, 4)))
                    for tag, p in zip(row, own, strict=True)
                ],
            )
            for units, row, own in zip(pieces, tags.tolist(), scores.tolist(), strict=True)
        ]

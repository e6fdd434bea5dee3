"""The label sets. Their order is the order of a model's outputs."""

from typing import Literal, get_args

Polarity = Literal["positive", "negative", "neutral"]
StanceLabel = Literal["favor", "against", "none"]

POLARITIES: tuple[Polarity, ...] = get_args(Polarity)
STANCES: tuple[StanceLabel, ...] = get_args(StanceLabel)
STANCE_OF: dict[Polarity, StanceLabel] = dict(zip(POLARITIES, STANCES, strict=True))

"""The figures that a post counts in. Every number shown is one of them, for some period.

A figure is a name such as `against`, or an opinion such as `negative:电池`.
"""

from collections.abc import Mapping
from typing import NamedTuple

from fengxiang.schemas.aggregate import Counts
from fengxiang.schemas.errors import BadQueryError
from fengxiang.schemas.event import WORDLESS
from fengxiang.schemas.labels import POLARITIES
from fengxiang.schemas.mention import Mention

ASPECTS_PER_WINDOW = 1000
PLATFORMS_PER_TOPIC = 12
EXAMPLES_PER_FIGURE = 5

REPEATED = "repeated"
# Each post is in exactly one. `neither` has words of its author's, yet takes no side.
SIDES = "favor", "against", "neither", "reposts"
STORED = *SIDES, *POLARITIES, REPEATED
_SUMS = {"posts": SIDES, "none": ("neither", "reposts")}
# Beside its figures, a window holds how many opinions it has kept and left out.
ASPECTS_KEPT, UNCOUNTED = "#kept", "#uncounted"


class Cell(NamedTuple):
    """One figure in one window."""

    posts: int
    examples: list[int]
    """The offsets of the latest mentions, newest first."""


Cells = Mapping[str, Cell]


def labels_of(mention: Mention) -> list[str]:
    if not WORDLESS.isdisjoint(mention.flags):
        return ["reposts"]
    side = "neither" if mention.stance == "none" else mention.stance
    return [side, mention.sentiment.label] if mention.sentiment else [side]


def opinions_of(mention: Mention) -> list[str]:
    """Each once, however often the post says it."""
    return list({f"{a.polarity}:{a.name}": None for a in mention.aspects if a.name})


def split_opinion(field: str) -> tuple[str, str] | None:
    """The polarity and the aspect, or None for any other field."""
    polarity, _, name = field.partition(":")
    return (polarity, name) if name and polarity in POLARITIES else None


def on_platform(figure: str, platform: str | None) -> str:
    return f"{figure}@{platform}" if platform else figure


def fields_counted(mention: Mention, labels: list[str]) -> list[str]:
    return [*labels, *(on_platform(x, mention.source) for x in labels), *opinions_of(mention)]


def fields_of(figure: str, platform: str | None = None) -> list[str]:
    """The stored fields that add up to a figure. Raises BadQueryError."""
    if split_opinion(figure):
        if platform:
            raise BadQueryError("Aspects are not split by platform.")
    elif figure not in (*STORED, *_SUMS):
        known = ", ".join((*_SUMS, *STORED))
        raise BadQueryError(f"A figure is one of {known}; or an opinion such as negative:电池.")
    return [on_platform(part, platform) for part in _SUMS.get(figure, (figure,))]


def to_counts(posts: Mapping[str, int], platform: str | None = None) -> Counts:
    named = {figure: posts.get(on_platform(figure, platform), 0) for figure in STORED}
    return Counts(none=named.pop("neither") + named["reposts"], **named)

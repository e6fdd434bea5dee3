"""Something that an analyst should look at."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel

AlertKind = Literal["surge", "swing", "complaint", "silence"]
Episode = tuple[AlertKind, str | None, str | None]


class Finding(BaseModel):
    kind: AlertKind
    topic: str | None
    """None for silence, which concerns all topics."""
    subject: str | None
    """The side that a swing moves toward, or the aspect of a complaint."""
    figure: str | None
    """The figure that moved, from `start` to `end`."""
    start: AwareDatetime
    end: AwareDatetime
    observed: float
    """Posts for a surge, a share for a swing or a complaint, minutes for silence."""
    expected: float
    sample: int
    """The posts that `observed` rests on."""

    @property
    def episode(self) -> Episode:
        return self.kind, self.topic, self.subject


class _AlertHeader(BaseModel):
    version: Literal[1] = 1
    id: str
    state: Literal["open", "closed"]
    """An episode has one record when it opens, and one with the same id when it closes."""
    opened_at: AwareDatetime
    closed_at: AwareDatetime | None = None


class Alert(Finding, _AlertHeader):
    message: str
    message_zh: str

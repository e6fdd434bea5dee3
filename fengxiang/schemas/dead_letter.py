"""A message that gave no event."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel


class Origin(BaseModel):
    kafka_topic: str
    partition: int
    offset: int
    timestamp: AwareDatetime

    def __str__(self) -> str:
        return f"{self.kafka_topic}:{self.partition}:{self.offset}"


class DeadLetter(BaseModel):
    version: Literal[1] = 1
    reason: str
    origin: Origin
    value_base64: str | None
    """The message's bytes; None for a null value."""
    size: int
    sha256: str
    truncated: bool = False
    """The bytes did not fit, so these are only their start. The whole is still at `origin`."""

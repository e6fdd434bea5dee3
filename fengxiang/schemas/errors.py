"""Failures that the user can mend. Each message names the cause and, where it can, the remedy."""

from collections.abc import Sequence
from typing import Any, Protocol


class FengxiangError(Exception):
    """The command line prints these as one line, with no traceback."""


class BadPostError(FengxiangError, ValueError):
    """One row or message is not a post. The rest of the input is unaffected."""


class BadFileError(FengxiangError):
    """A file cannot be read, or no further."""


class BadTopicError(FengxiangError):
    """A topic cannot be watched or removed as asked."""


class BadQueryError(FengxiangError):
    """A period or a figure cannot be read as asked."""


class UnknownTopicError(BadQueryError):
    """Nothing has been counted for the topic."""


class ModelError(FengxiangError):
    """A model cannot be loaded or run as asked."""


class ServerError(FengxiangError):
    """Kafka, Redis or a local program is missing, unreachable or set up wrongly."""


class StoredStateError(FengxiangError):
    """Redis and Kafka no longer fit together, so going on would give wrong counts."""


class Invalid(Protocol):
    def errors(self) -> Sequence[Any]:
        """As a pydantic ValidationError's."""


def summarize(error: Invalid) -> str:
    """One line that leaves out the values, which may be post text or secrets."""
    return "; ".join(
        ": ".join(filter(None, (".".join(map(str, problem["loc"])), problem["msg"])))
        for problem in error.errors()
    )

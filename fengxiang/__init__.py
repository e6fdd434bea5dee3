"""Real-time public-opinion monitoring for Chinese text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fengxiang.models.analyzer import Analyzer

__all__ = ["Analyzer"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that commands which run no model start quickly.
    if name != "Analyzer":
        raise AttributeError(name)
    from fengxiang.models.analyzer import Analyzer

    return Analyzer

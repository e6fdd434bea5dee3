"""Tells a post that the model cannot take from a model that cannot take posts."""

from collections.abc import Sequence
from itertools import count

from fengxiang.models.analyzer import Analyzer
from fengxiang.models.enricher import Task, enrich
from fengxiang.schemas.errors import BadPostError, ModelError
from fengxiang.schemas.event import EnrichedEvent

_KNOWN_GOOD_TEXTS = ["很好", "质量不错，就是有点贵。" * 30]
_checks = count()


def check_model(analyzer: Analyzer) -> None:
    """Raises ModelError if it fails on ordinary text. This also warms it up."""
    try:
        # A new text each time, or the cache would answer for the model.
        analyzer.analyze([f"{text}{next(_checks)}" for text in _KNOWN_GOOD_TEXTS], ["质量"])
    except Exception as error:
        raise ModelError(f"The model {analyzer.model} fails on any text: {error!r}") from error


def enrich_each(analyzer: Analyzer, tasks: Sequence[Task]) -> list[EnrichedEvent | BadPostError]:
    """An event or a reason for each task. Raises ModelError if the model itself is broken."""
    try:
        return list(enrich(analyzer, tasks))
    except Exception as error:  # a runtime may raise anything, and one post must not stall the rest
        reason = f"the model raised {error!r}"
    if len(tasks) <= 1:
        check_model(analyzer)
        return [BadPostError(reason) for _ in tasks]
    half = len(tasks) // 2
    return enrich_each(analyzer, tasks[:half]) + enrich_each(analyzer, tasks[half:])

"""What the model says of cleaned text, before that is traced back to the post."""

import math
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import NamedTuple, Protocol

import numpy as np

from fengxiang.ingest.cleaning import fold
from fengxiang.models.config import Transitions
from fengxiang.models.decoding import best_spans, softmax, word_starts
from fengxiang.models.lessons import Lesson
from fengxiang.models.runtime import Logits
from fengxiang.models.tokenizing import Floats
from fengxiang.models.windows import join_characters, join_opinions
from fengxiang.schemas.errors import ModelError

_LONGEST_REMEMBERED_CHARS = 500


class Question(NamedTuple):
    text: str
    targets: tuple[str, ...]


class Choice(NamedTuple):
    label: int
    score: float


Span = tuple[int, int, Choice | None]


class Verdict(NamedTuple):
    sentiment: Choice
    stances: list[Choice]
    spans: list[tuple[int, int, Choice]]


class Ruling(NamedTuple):
    """A specialist's answer to its own task. The network answers whatever is None."""

    sentiment: Floats | None = None
    stances: list[Floats] | None = None
    spans: list[Span] | None = None


class Specialist(Protocol):
    name: str

    def rule(self, questions: Sequence[Question]) -> list[Ruling]:
        """One for each question."""


def decide(
    question: Question,
    windows: Sequence[Logits],
    ruling: Ruling,
    transitions: Transitions,
    lessons: Mapping[str, Lesson],
) -> Verdict:
    feeling, *stances = opinions(windows)
    for i, target in enumerate(question.targets if lessons else ()):
        if lesson := lessons.get(fold(target)):
            stances[i] = lesson.stance(question.text, feeling, stances[i])
    if (spans := ruling.spans) is None:
        tags = join_characters([window.tags for window in windows])
        spans = [
            (*span, None) for span in best_spans(tags, word_starts(question.text), transitions)
        ]
    polarities = join_characters([window.polarity for window in windows])
    return Verdict(
        _best(feeling if ruling.sentiment is None else ruling.sentiment),
        [_best(stance) for stance in ruling.stances or stances],
        [
            (start, end, own or _best(softmax(polarities[start:end].sum(axis=0) / (end - start))))
            for start, end, own in spans
        ],
    )


def opinions(windows: Sequence[Logits]) -> list[Floats]:
    """The sentiment's probabilities, then each topic's."""
    probabilities = softmax(np.array([[w.sentiment, *w.stances] for w in windows]))
    return [join_opinions(opinion) for opinion in probabilities.swapaxes(0, 1)]


def _best(probabilities: Floats) -> Choice:
    label = int(probabilities.argmax())
    if math.isnan(score := float(probabilities[label])):
        raise ModelError("The model's output is not a number.")
    return Choice(label, round(score, 4))


class RecentVerdicts:
    """Reposts and campaigns repeat a text within minutes, so a small memory saves much."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._verdicts: OrderedDict[Question, Verdict] = OrderedDict()
        self._lock = Lock()

    def known(self, questions: Sequence[Question]) -> dict[Question, Verdict]:
        with self._lock:
            return {q: self._verdicts[q] for q in questions if q in self._verdicts}

    def keep(self, verdicts: Mapping[Question, Verdict]) -> None:
        with self._lock:
            for question, verdict in verdicts.items():
                if len(question.text) <= _LONGEST_REMEMBERED_CHARS:
                    self._verdicts[question] = verdict
                    self._verdicts.move_to_end(question)
            while len(self._verdicts) > self._size:
                self._verdicts.popitem(last=False)

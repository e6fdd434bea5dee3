"""Accuracy figures. A pair is (true label, predicted label)."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence, Set
from statistics import fmean, harmonic_mean

Pair = tuple[str, str]
RowSpan = tuple[int, int, int]

_CONFIDENCE_BINS = 10


def f1(hits: float, true: float, predicted: float) -> float:
    return 2 * hits / (true + predicted) if hits else 0.0


def mean_f1(pairs: Sequence[Pair], labels: Sequence[str]) -> float:
    true, predicted = Counter(t for t, _ in pairs), Counter(p for _, p in pairs)
    hits = Counter(t for t, p in pairs if t == p)
    return fmean(f1(hits[label], true[label], predicted[label]) for label in labels)


def accuracy(pairs: Sequence[Pair]) -> float:
    return fmean(true == predicted for true, predicted in pairs)


def set_f1(true: Set[Hashable], predicted: Set[Hashable]) -> float:
    return f1(len(true & predicted), len(true), len(predicted))


def lenient_f1(true: Set[RowSpan], predicted: Set[RowSpan]) -> float:
    """A span earns the share of it that the other side covers."""

    def covered(spans: Set[RowSpan], others: Set[RowSpan]) -> float:
        marked = {(row, i) for row, start, end in others for i in range(start, end)}
        shares = [fmean((row, i) in marked for i in range(start, end)) for row, start, end in spans]
        return fmean(shares or [0])

    return harmonic_mean([covered(predicted, true), covered(true, predicted)])


def calibration_error(pairs: Sequence[Pair], scores: Sequence[float]) -> float:
    """The expected gap between a score and how often answers with that score are right."""
    gaps: dict[int, float] = defaultdict(float)
    for (true, predicted), score in zip(pairs, scores, strict=True):
        gaps[min(int(score * _CONFIDENCE_BINS), _CONFIDENCE_BINS - 1)] += score - (
            true == predicted
        )
    return sum(map(abs, gaps.values())) / len(pairs)


def share_error(pairs: Sequence[Pair]) -> float:
    """The mean gap, in points, between one topic's true and predicted shares of each side."""
    gaps = (sum((p == side) - (t == side) for t, p in pairs) for side in ("favor", "against"))
    return 100 * fmean(map(abs, gaps)) / len(pairs)

"""Scores a model through `Analyzer`, on whichever labels the rows have."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from fengxiang.ingest.cleaning import clean
from fengxiang.models.analyzer import Analyzer
from fengxiang.schemas.event import Analysis
from fengxiang.schemas.labels import STANCES
from fengxiang.schemas.topic import Topic
from fengxiang.training import metrics
from fengxiang.training.examples import LabelledRow

Scored = Sequence[tuple[LabelledRow, Analysis]]
Figures = dict[str, float]

# Below this many posts, a topic's shares are mostly chance.
_MIN_POSTS_FOR_SHARES = 50


def score(analyzer: Analyzer, rows: Sequence[LabelledRow]) -> Figures:
    requests = [
        (clean(row.text), [Topic(name=row.topic)] if row.topic and row.stance else [])
        for row in rows
    ]
    scored = list(zip(rows, analyzer.analyze_cleaned(requests), strict=True))
    return _stance(scored) | _sentiment(scored) | _spans(scored)


def _stance(scored: Scored) -> Figures:
    rows = [
        (row.stance, result.stances[0]) for row, result in scored if row.stance and result.stances
    ]
    if not rows:
        return {}
    pairs = [(true, stance.label) for true, stance in rows]
    figures = {
        "stance_favg": metrics.mean_f1(pairs, ("favor", "against")),
        "stance_macro_f1": metrics.mean_f1(pairs, STANCES),
        "stance_calibration_error": metrics.calibration_error(pairs, [s.score for _, s in rows]),
    }
    by_topic = defaultdict(list)
    for pair, (_, stance) in zip(pairs, rows, strict=True):
        by_topic[stance.topic].append(pair)
    if large := [topic for topic in by_topic.values() if len(topic) >= _MIN_POSTS_FOR_SHARES]:
        figures["share_error_points"] = fmean(map(metrics.share_error, large))
    return figures


def _sentiment(scored: Scored) -> Figures:
    rows = [(row.sentiment, result.sentiment) for row, result in scored if row.sentiment]
    if not rows:
        return {}
    pairs = [(true, said.label if said else "neutral") for true, said in rows]
    scores = [said.score if said else 1.0 for _, said in rows]
    return {
        "sentiment_accuracy": metrics.accuracy(pairs),
        "sentiment_macro_f1": metrics.mean_f1(pairs, sorted({true for true, _ in pairs})),
        "sentiment_calibration_error": metrics.calibration_error(pairs, scores),
    }


def _spans(scored: Scored) -> Figures:
    rows = [(row.spans, result.aspects) for row, result in scored if row.spans is not None]
    if not rows:
        return {}
    true = {(i, s.start, s.end): s.polarity for i, (spans, _) in enumerate(rows) for s in spans}
    found = {
        (i, a.start, a.end): a.polarity for i, (_, aspects) in enumerate(rows) for a in aspects
    }
    figures = {"span_f1": metrics.set_f1(true.keys(), found.keys())}
    pairs = [
        (polarity, found[span]) for span, polarity in true.items() if polarity and span in found
    ]
    if pairs:
        figures["polarity_accuracy"] = metrics.accuracy(pairs)
    if all(true.values()):
        figures["span_and_polarity_f1"] = metrics.set_f1(true.items(), found.items())
    return figures

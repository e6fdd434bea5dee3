"""Scores a model through `Analyzer`, on whichever labels the rows have."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from fengxiang.ingest.cleaning import clean
from fengxiang.models.analyzer import Analyzer
from fengxiang.schemas.event import Analysis
from fengxiang.schemas.labels import STANCES
from fengxiang.schemas.topic import Topic
from fengxiang.training import metrics
from fengxiang.training.labelled import LabelledRow

Scored = Sequence[tuple[LabelledRow, Analysis]]
Figures = dict[str, float]

# Below this many posts, a topic's shares are mostly chance.
_MIN_POSTS_FOR_SHARES = 50
_ROWS_AT_ONCE = 2000


class Mistake(NamedTuple):
    score: float
    about: str
    said: str
    true: str
    text: str


def answered(analyzer: Analyzer, rows: Sequence[LabelledRow]) -> Scored:
    analyses = []
    for i in range(0, len(rows), _ROWS_AT_ONCE):
        analyses += analyzer.analyze_cleaned(
            [
                (clean(row.text), [Topic(name=row.topic)] if row.topic and row.stance else [])
                for row in rows[i : i + _ROWS_AT_ONCE]
            ]
        )
    return list(zip(rows, analyses, strict=True))


def figures_of(scored: Scored) -> Figures:
    return _stance(scored) | _sentiment(scored) | _spans(scored)


def worst_mistakes(scored: Scored) -> list[Mistake]:
    """The wrong answers that the model was surest of come first."""
    answers = []
    for row, result in scored:
        answers += [
            Mistake(s.score, f"stance on {s.topic}", s.label, row.stance or s.label, row.text)
            for s in result.stances
        ]
        if row.sentiment and (said := result.sentiment):
            answers.append(Mistake(said.score, "sentiment", said.label, row.sentiment, row.text))
        if row.spans is not None:
            marked = {(span.start, span.end): span.polarity for span in row.spans}
            for a in result.aspects:
                true = marked.pop((a.start, a.end), "no aspect") or a.polarity
                answers.append(Mistake(a.score, a.text, a.polarity, true, row.text))
            answers += [
                Mistake(0, row.text[start:end], "no aspect", polarity or "an aspect", row.text)
                for (start, end), polarity in marked.items()
            ]
    return sorted((answer for answer in answers if answer.said != answer.true), reverse=True)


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
    figures = {
        "sentiment_accuracy": metrics.accuracy(pairs),
        "sentiment_macro_f1": metrics.mean_f1(pairs, sorted({true for true, _ in pairs})),
    }
    # A bare repost gets no sentiment, and so makes no claim that could be miscalibrated.
    if claims := [(true, said) for true, said in rows if said]:
        figures["sentiment_calibration_error"] = metrics.calibration_error(
            [(true, said.label) for true, said in claims], [said.score for _, said in claims]
        )
    return figures


def _spans(scored: Scored) -> Figures:
    rows = [(row.spans, result.aspects) for row, result in scored if row.spans is not None]
    if not rows:
        return {}
    true = {(i, s.start, s.end): s.polarity for i, (spans, _) in enumerate(rows) for s in spans}
    found = {(i, a.start, a.end): a for i, (_, aspects) in enumerate(rows) for a in aspects}
    figures = {
        "span_f1": metrics.set_f1(true.keys(), found.keys()),
        "span_lenient_f1": metrics.lenient_f1(true.keys(), found.keys()),
    }
    if hits := [(label, found[span]) for span, label in true.items() if label and span in found]:
        pairs = [(label, aspect.polarity) for label, aspect in hits]
        scores = [aspect.score for _, aspect in hits]
        figures["polarity_accuracy"] = metrics.accuracy(pairs)
        figures["polarity_calibration_error"] = metrics.calibration_error(pairs, scores)
    if all(true.values()):
        said = {(span, aspect.polarity) for span, aspect in found.items()}
        figures["span_and_polarity_f1"] = metrics.set_f1(true.items(), said)
    return figures

"""Rows that a language model wrote (written/), and its labels for public text (model_labels/).

Columns are split by tabs and lists by "|". A label is a sign: + for positive or favor, - for
negative or against, = for neutral or none.

    written/       text, with an aspect as {屏幕+}; sentiment; stances, as 折叠屏-
    model_labels/  a hash of the text; sentiment; spans, as 4:6+, or ? if unknown; stances
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from fengxiang.schemas.labels import POLARITIES, STANCE_OF
from fengxiang.training.examples import Example, to_example
from fengxiang.training.labelled import LabelledRow, LabelledSpan

_POLARITY_OF = dict(zip("+-=", POLARITIES, strict=True))
_ASPECT = re.compile(r"\{([^{}]+)([-+=])\}")


def written_examples() -> list[Example]:
    examples = []
    for text, sentiment, stances in _rows("written"):
        spans = []
        while mark := _ASPECT.search(text):
            text = text[: mark.start()] + mark[1] + text[mark.end() :]
            spans.append(_span(mark.start(), mark.start() + len(mark[1]), mark[2]))
        # Rows written for their stances are marked too sparsely for silence to mean anything.
        is_marked = spans or not stances
        examples.append(_example(text, sentiment, spans if is_marked else None, stances))
    return examples


def labelled_examples(public_texts: Iterable[str]) -> list[Example]:
    """For those of the texts that have labels."""
    texts = {hashlib.sha256(text.encode()).hexdigest()[:12]: text for text in public_texts}
    examples = []
    for digest, sentiment, marks, stances in _rows("model_labels"):
        spans = [_span(int(a), int(b), s) for a, b, s in re.findall(r"(\d+):(\d+)(.)", marks)]
        if text := texts.get(digest):
            examples.append(_example(text, sentiment, None if marks == "?" else spans, stances))
    return examples


def _rows(folder: str) -> list[list[str]]:
    files = sorted(Path(__file__).with_name(folder).glob("*.tsv"))
    return [line.split("\t") for file in files for line in file.read_text("utf-8").splitlines()]


def _span(start: int, end: int, sign: str) -> LabelledSpan:
    return LabelledSpan(start=start, end=end, polarity=_POLARITY_OF[sign])


def _example(text: str, sentiment: str, spans: list[LabelledSpan] | None, stances: str) -> Example:
    example = to_example(LabelledRow(text=text, sentiment=_POLARITY_OF.get(sentiment), spans=spans))
    example.stances = [(s[:-1], STANCE_OF[_POLARITY_OF[s[-1]]]) for s in stances.split("|") if s]
    return example

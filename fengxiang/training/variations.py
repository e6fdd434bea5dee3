"""New examples from old ones, against the shortcuts that would not hold on unseen text."""

import random
from collections.abc import Sequence
from dataclasses import replace

from fengxiang.training.examples import Example
from fengxiang.training.labelled import LabelledSpan


def with_other_aspects(example: Example, words: Sequence[str], rng: random.Random) -> Example:
    """Teaches finding an aspect by its place in the sentence. Its polarity is then unknown."""
    text, spans, read = "", [], 0
    for span in example.spans or []:
        text += example.text[read : span.start]
        word, read = rng.choice(words), span.end
        spans.append(LabelledSpan(start=len(text), end=len(text) + len(word)))
        text += word
    return Example(text + example.text[read:], spans)


def with_unrelated_topic(example: Example, topics: Sequence[str], rng: random.Random) -> Example:
    """However heated, a post takes no side on what it does not touch."""
    topic = rng.choice(topics)
    if set(topic) & set(example.text):
        return example
    return replace(example, stances=[*example.stances, (topic, "none")])


def joined(parts: Sequence[Example]) -> Example:
    """Span sets have only short rows, so on their own they teach nothing about long reviews."""
    text, spans = "", []
    for part in parts:
        for span in part.spans or []:
            shifted = {"start": span.start + len(text), "end": span.end + len(text)}
            spans.append(span.model_copy(update=shifted))
        text += part.text + ("。" if part.text[-1].isalnum() else "")
    return Example(text, spans)

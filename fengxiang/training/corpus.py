"""The default model's training mix: which public sets, how often, and what is derived from them."""

import random
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from fengxiang.schemas.labels import STANCE_OF
from fengxiang.training.examples import Example, to_example
from fengxiang.training.labelled import LabelledRow, read_labelled
from fengxiang.training.written import invented_name, written_examples

_FINISHING_SHARE = 0.3
_WRITTEN_ROWS = 12_000
_JOINED_ROWS = 500
_DEV_ROWS = 400

Prepare = Callable[[list[LabelledRow], random.Random], list[Example]]


def _as_labelled(rows: list[LabelledRow], rng: random.Random) -> list[Example]:
    return [to_example(row) for row in rows]


def _open_topics(rows: list[LabelledRow], rng: random.Random) -> list[Example]:
    """One example a post, so that it is encoded once for all its topics."""
    posts: dict[str, Example] = {}
    for row in rows:
        # Users configure noun phrases; claims are longer and teach less of that.
        if row.extra("topic_type") == "noun_phrases" or rng.random() < 0.15:
            example = to_example(row)
            posts.setdefault(row.text, Example(example.text)).stances += example.stances
    return list(posts.values())


def _first_replies(rows: list[LabelledRow], rng: random.Random) -> list[Example]:
    """Deeper replies are labelled in the light of a thread that the model does not see."""
    return [
        to_example(row)
        for row in rows
        if not isinstance(context := row.extra("context"), list) or len(context) <= 1
    ]


def _targets(rows: list[LabelledRow], rng: random.Random) -> list[Example]:
    """An opinion on a named target is also a stance toward it, whatever it is called."""
    examples = _as_labelled(rows, rng)
    for example in examples:
        targets = [span for span in example.spans or [] if span.polarity and span.kind != "aspect"]
        for span in rng.sample(targets, min(2, len(targets))):
            if span.polarity:
                example.stances.append(
                    (example.text[span.start : span.end], STANCE_OF[span.polarity])
                )
    return examples


def _aspect_reviews(rows: list[LabelledRow], rng: random.Random) -> list[Example]:
    """A review whose opinions all agree has that sentiment."""
    examples = _as_labelled(rows, rng)
    for row, example in zip(rows, examples, strict=True):
        implicit = row.extra("implicit")
        polarities = {span.polarity for span in row.spans or []}
        polarities.update(implicit if isinstance(implicit, list) else [])
        if len(polarities) == 1 and "neutral" not in polarities:
            example.sentiment = polarities.pop()
    return examples


def _reviews(subject: str) -> Prepare:
    """Reviews rarely name their subject, yet take a side on it under any name."""

    def prepare(rows: list[LabelledRow], rng: random.Random) -> list[Example]:
        examples = [replace(to_example(row), two_class=True) for row in rows]
        for row, example in zip(rows, examples, strict=True):
            if example.sentiment and len(example.text) < 60 and rng.random() < 0.35:
                kind, name = str(row.extra("category") or subject), invented_name(rng)
                topic = rng.choice([kind or name, name, name, name + kind])
                example.stances.append((topic, STANCE_OF[example.sentiment]))
                if topic != kind and rng.random() < 0.3:
                    example.text = topic + rng.choice(["", ",", " "]) + example.text
        return examples

    return prepare


def _emotions(rows: list[LabelledRow], rng: random.Random) -> list[Example]:
    """Everyday posts, however heated, take no side on an issue that they do not touch."""
    examples = _as_labelled(rows, rng)
    for example in examples:
        other = rng.choice(examples)
        if example.sentiment == "neutral" and rng.random() < 0.2:
            example.stances.append((invented_name(rng), "none"))
        elif other.sentiment == "neutral" and len(example.text) > 20 and rng.random() < 0.15:
            example.stances.append((other.text[: rng.randint(4, 8)], "none"))
    return examples


# Each set with its number of passes.
MIX: dict[str, tuple[float, Prepare]] = {
    "stance/nlpcc2016": (5, _as_labelled),
    "stance/cstance": (2.5, _open_topics),
    "stance/cmtcsd": (2, _first_replies),
    "spans/diaasq": (4, _targets),
    "spans/nlpcc2012": (5, _targets),
    "spans/zhijiang_makeup": (2, _aspect_reviews),
    "spans/mabsa_zh": (2, _aspect_reviews),
    "sentiment/ewect_usual": (1.5, _emotions),
    "sentiment/ewect_virus": (0.5, _as_labelled),
    "sentiment/waimai": (1.5, _reviews("外卖")),
    "sentiment/chnsenticorp": (1.2, _reviews("")),
    "sentiment/shopping": (0.7, _reviews("")),
}


def public_examples(data: Path, scale: float, seed: int) -> list[Example]:
    """Every pass over every set, shuffled together. Derived labels are drawn anew each pass."""
    rng = random.Random(seed)
    examples: list[Example] = []
    for name, (passes, prepare) in MIX.items():
        rows = read_labelled(data / name / "train.jsonl.gz")
        remaining = passes * scale
        while remaining > 0:
            prepared = [example for example in prepare(rows, rng) if example.text]
            examples += rng.sample(prepared, round(len(prepared) * min(1, remaining)))
            remaining -= 1
    rng.shuffle(examples)
    return examples


def finishing_examples(data: Path, scale: float, seed: int) -> list[Example]:
    """A shorter second stage, which adds what the public sets lack."""
    rng = random.Random(seed)
    examples = public_examples(data, _FINISHING_SHARE * scale, seed + 1)
    examples += written_examples(round(_WRITTEN_ROWS * scale), rng)
    tagged = [example for example in examples if example.spans is not None]
    # Span sets have only short rows, so on their own they teach nothing about long reviews.
    joined = round(_JOINED_ROWS * scale)
    examples += [_joined(rng.sample(tagged, rng.randint(2, 9))) for _ in range(joined)]
    rng.shuffle(examples)
    return examples


def dev_examples(data: Path, seed: int) -> list[Example]:
    """As many from each set, and of the open topics only the noun phrases."""
    rng, examples = random.Random(seed), []
    for name in MIX:
        rows = read_labelled(data / name / "dev.jsonl.gz")
        rows = [row for row in rows if row.extra("topic_type") in (None, "noun_phrases")]
        prepare = _first_replies if MIX[name][1] is _first_replies else _as_labelled
        prepared = [example for example in prepare(rows, rng) if example.text]
        examples += rng.sample(prepared, min(len(prepared), _DEV_ROWS))
    return examples


def _joined(parts: list[Example]) -> Example:
    text, spans = "", []
    for part in parts:
        for span in part.spans or []:
            shifted = {"start": span.start + len(text), "end": span.end + len(text)}
            spans.append(span.model_copy(update=shifted))
        text += part.text + ("。" if part.text[-1].isalnum() else "")
    return Example(text, spans)

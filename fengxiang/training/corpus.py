"""The default model's training mix: which public sets, how often, and what is derived from them."""

import math
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from fengxiang.schemas.labels import STANCE_OF
from fengxiang.training.composed import composed_examples, invented_name
from fengxiang.training.examples import Example, to_example
from fengxiang.training.labelled import LabelledRow, read_labelled
from fengxiang.training.model_labelled import labelled_examples, written_examples
from fengxiang.training.self_labelling import unlabelled_posts
from fengxiang.training.variations import joined, with_other_aspects, with_unrelated_topic

# Never trained on, so that transfer and teaching can be measured on real posts.
LEFT_OUT_TOPIC = "预制菜"
_MODEL_LABELLED = [
    f"unlabelled/{n}" for n in ("reviews", "weibo_2012", "weibo_covid", "weibo_topics")
]
_WRITTEN_PASSES, _LABELLED_PASSES = 8, 3.5
_COMPOSED_ROWS, _SWAPPED_ROWS, _JOINED_ROWS = 8000, 3000, 900
_LONGEST_CLAIM = 16
_UNRELATED, _LAST_UNRELATED = 0.04, 0.012
_LAST_PASSES = {"stance/nlpcc2016": 8, "stance/cmtcsd": 4}
_DEV_ROWS = 400

Prepare = Callable[[list[LabelledRow], random.Random], list[Example]]


def _as_labelled(rows: list[LabelledRow], rng: random.Random) -> list[Example]:
    return [to_example(row) for row in rows]


def _open_topics(rows: list[LabelledRow], rng: random.Random) -> list[Example]:
    """One example a post, so that it is encoded once for all its topics."""
    posts: dict[str, Example] = {}
    for row in rows:
        # Users configure noun phrases; claims are longer and teach less of that.
        is_short = len(row.topic or "") <= _LONGEST_CLAIM
        if row.extra("topic_type") == "noun_phrases" or (is_short and rng.random() < 0.5):
            example = to_example(row)
            posts.setdefault(row.text, Example(example.text)).stances += example.stances
    return list(posts.values())


def is_first_reply(row: LabelledRow) -> bool:
    """Deeper replies are labelled in the light of a thread that the model does not see."""
    return not isinstance(context := row.extra("context"), list) or len(context) <= 1


def _first_replies(rows: list[LabelledRow], rng: random.Random) -> list[Example]:
    return [to_example(row) for row in rows if is_first_reply(row)]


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
            if example.sentiment and len(example.text) < 60 and rng.random() < 0.2:
                kind, name = str(row.extra("category") or subject), invented_name(rng)
                topic = rng.choice([kind or name, name, name, name + kind])
                example.stances.append((topic, STANCE_OF[example.sentiment]))
                if topic != kind and rng.random() < 0.3:
                    example.text = topic + rng.choice(["", ",", " "]) + example.text
        return examples

    return prepare


# Each set with its number of passes, of which a stage takes its share.
MIX: dict[str, tuple[float, Prepare]] = {
    "stance/nlpcc2016": (4.5, _as_labelled),
    "stance/cstance": (2.4, _open_topics),
    "stance/cmtcsd": (2.5, _first_replies),
    "spans/diaasq": (5, _targets),
    "spans/nlpcc2012": (6, _targets),
    "spans/zhijiang_makeup": (2.5, _aspect_reviews),
    "spans/mabsa_zh": (1, _aspect_reviews),
    "sentiment/ewect_usual": (2, _as_labelled),
    "sentiment/ewect_virus": (1, _as_labelled),
    "sentiment/waimai": (2, _reviews("外卖")),
    "sentiment/chnsenticorp": (2, _reviews("")),
    "sentiment/shopping": (0.6, _reviews("")),
}


def training_examples(data: Path, scale: float, seed: int, is_last: bool) -> list[Example]:
    """One stage's passes over every set, shuffled together. Derived labels are drawn anew each
    pass. The last stage adds the written rows, and leans less toward `none`."""
    rng = random.Random(seed)
    sets = {name: read_labelled(data / name / "train.jsonl.gz") for name in MIX}
    examples: list[Example] = []
    for name, (passes, prepare) in MIX.items():
        passes = _LAST_PASSES.get(name, passes) if is_last else passes
        examples += _passes(partial(prepare, sets[name], rng), passes * scale, rng)

    texts = [row.text for rows in sets.values() for row in rows]
    texts += [post.text for name in _MODEL_LABELLED for post in unlabelled_posts(data, name)]
    labelled, written = labelled_examples(texts), written_examples() if is_last else []
    if is_last:
        # On NLPCC 2016's topics, the model's labels say none far more often than people did.
        labelled = [e for e in labelled if e.sentiment or e.stances[0][1] != "none"]
    examples += _passes(lambda: written, _WRITTEN_PASSES * scale, rng)
    examples += _passes(lambda: labelled, _LABELLED_PASSES * scale, rng)
    examples += composed_examples(round(_COMPOSED_ROWS * scale), rng)
    unrelated = _LAST_UNRELATED if is_last else _UNRELATED
    examples = _varied(examples, written + labelled, unrelated, scale, rng)
    rng.shuffle(examples)
    return [e for e in examples if not any(LEFT_OUT_TOPIC in topic for topic, _ in e.stances)]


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


def _passes(
    one_pass: Callable[[], list[Example]], count: float, rng: random.Random
) -> list[Example]:
    examples = []
    for done in range(math.ceil(count)):
        prepared = [example for example in one_pass() if example.text]
        examples += rng.sample(prepared, round(len(prepared) * min(1, count - done)))
    return examples


def _varied(
    examples: list[Example],
    broad: list[Example],
    unrelated: float,
    scale: float,
    rng: random.Random,
) -> list[Example]:
    """`broad` are those that cover many domains and topics."""
    topics = sorted({topic for example in broad for topic, _ in example.stances})
    tagged = [example for example in broad if example.spans]
    words = sorted({e.text[span.start : span.end] for e in tagged for span in e.spans or []})
    swapped = rng.choices(tagged, k=round(_SWAPPED_ROWS * scale))
    groups = [rng.sample(tagged, rng.randint(2, 7)) for _ in range(round(_JOINED_ROWS * scale))]
    return [
        *(
            with_unrelated_topic(e, topics, rng) if rng.random() < unrelated else e
            for e in examples
        ),
        *(with_other_aspects(example, words, rng) for example in swapped),
        *map(joined, groups),
    ]

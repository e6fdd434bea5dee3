"""Teaches a model a user's labels, and keeps what it knew."""

import random
import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch

from fengxiang.ingest.cleaning import clean, fold
from fengxiang.models import folder as files
from fengxiang.models.analyzer import Analyzer
from fengxiang.models.folder import ModelFolder
from fengxiang.models.lessons import LESSONS
from fengxiang.models.tokenizing import TextEncoder
from fengxiang.models.weights import dither, load_network
from fengxiang.training.evaluation import answered, figures_of
from fengxiang.training.examples import Example, to_example
from fengxiang.training.export import save_model
from fengxiang.training.labelled import LabelledRow, LabelledSpan
from fengxiang.training.lessons import fit_lesson
from fengxiang.training.model_labelled import written_examples
from fengxiang.training.objective import Objective
from fengxiang.training.trainer import train

HELD_OUT_SHARE = 0.2
FEWEST_TO_HOLD_OUT = 30
# Past this many topics, the labels are about stance in general, which is the network's matter.
MAX_LESSONS = 50
_FEWEST_REHEARSED = 600
_MOST_EPOCHS = 25
_PACE = 0.4


def latest_labels(rows: Sequence[LabelledRow]) -> list[LabelledRow]:
    """Of two labels of one kind for one post, the later is a correction."""
    return list(
        {
            (row.text, row.topic, row.spans is None, not row.stance, not row.sentiment): row
            for row in rows
            if clean(row.text).own.text
        }.values()
    )


def hold_out(rows: Sequence[LabelledRow], seed: int) -> tuple[list[LabelledRow], list[LabelledRow]]:
    """Rows to learn from, and rows to score on. No text is in both."""
    texts = sorted({clean(row.text).own.text for row in rows})
    count = round(HELD_OUT_SHARE * len(texts)) if len(texts) >= FEWEST_TO_HOLD_OUT else 0
    held = set(random.Random(seed).sample(texts, count))
    parts: tuple[list[LabelledRow], list[LabelledRow]] = [], []
    for row in rows:
        parts[clean(row.text).own.text in held].append(row)
    return parts


def teach_network(
    start: ModelFolder,
    rows: Sequence[LabelledRow],
    out: Path,
    name: str,
    epochs: int | None,
    seed: int,
) -> None:
    """Writes the model folder, with `start`'s lessons. Without labels for it, it is unchanged."""
    examples = [to_example(row) for row in rows]
    if len(_by_topic(rows)) <= MAX_LESSONS:
        for example in examples:
            example.stances = []
    examples = [e for e in examples if e.spans is not None or e.sentiment or e.stances]
    config = start.config.model_copy(update={"name": name})
    for file in files.model_files(start.path):
        shutil.copyfile(file, out / file.name)
    if examples:
        rng = random.Random(seed)
        # A few labels need more passes, or the rehearsal would drown them.
        epochs = epochs or min(max(4, _FEWEST_REHEARSED // len(examples)), _MOST_EPOCHS)
        rehearsed = _rehearsal(Analyzer.load(start.path), examples, epochs, rng)
        mixed = examples * epochs + rehearsed
        rng.shuffle(mixed)
        objective = Objective(config, load_network(start), TextEncoder(start.tokenizer()))
        objective.to("cuda" if torch.cuda.is_available() else "cpu")
        train(objective, mixed, None, seed, _PACE)
        config.transitions = objective.transitions()
        dither(objective.network)
        save_model(config, objective.network, start.tokenizer(), out)
    files.save_config(config, out)


def teach_topics(model: Path, rows: Sequence[LabelledRow]) -> None:
    """Adds a lesson for each topic to the folder, in place of any that it had."""
    if 0 < len(topics := _by_topic(rows)) <= MAX_LESSONS:
        analyzer, lessons = Analyzer.load(model), dict(ModelFolder(model).lessons())
        lessons |= {topic: fit_lesson(analyzer, topic, own) for topic, own in topics.items()}
        (model / files.LESSONS_FILE).write_bytes(LESSONS.dump_json(lessons))


def comparison(before: Path, after: Path, held: Sequence[LabelledRow]) -> str:
    if not held:
        return f"Too few posts to score on: that takes {FEWEST_TO_HOLD_OUT}."
    old, new = (figures_of(answered(Analyzer.load(model), held)) for model in (before, after))
    lines = [f"{name:<30}{old[name]:>8.3f}{new[name]:>8.3f}" for name in new if name in old]
    return "\n".join([f"{'':<30}{'before':>8}{'after':>8}", *lines])


def _by_topic(rows: Sequence[LabelledRow]) -> dict[str, list[LabelledRow]]:
    topics = defaultdict(list)
    for row in rows:
        if row.topic and row.stance:
            topics[fold(row.topic)].append(row)
    return topics


def _rehearsal(
    start: Analyzer, examples: Sequence[Example], epochs: int, rng: random.Random
) -> list[Example]:
    """Rows on other matters, and the user's texts with the answers that they did not dispute."""
    written = rng.choices(written_examples(), k=max(_FEWEST_REHEARSED, len(examples) * epochs // 2))
    topics = [topic for example in written for topic, _ in example.stances]
    rehearsed = []
    for example in examples:
        [said] = start.analyze([example.text], [rng.choice(topics)])
        spans = [LabelledSpan(start=a.start, end=a.end, polarity=a.polarity) for a in said.aspects]
        rehearsed.append(
            Example(
                example.text,
                spans=spans if example.spans is None else None,
                sentiment=said.sentiment.label
                if said.sentiment and not example.sentiment
                else None,
                stances=[(stance.topic, stance.label) for stance in said.stances],
            )
        )
    return written + rehearsed

"""Labels for unlabelled reviews, from a model's own surest answers."""

import random
from pathlib import Path

from fengxiang.ingest.files import read_posts
from fengxiang.ingest.posts import PostParser
from fengxiang.models.analyzer import Analyzer
from fengxiang.schemas.event import Analysis
from fengxiang.schemas.post import Post
from fengxiang.training.examples import Example, to_example
from fengxiang.training.labelled import LabelledRow, LabelledSpan

_REVIEWS = 7000
_SURE = 0.75


def unlabelled_posts(data: Path, name: str) -> list[Post]:
    posts = read_posts(data / name / "train.jsonl.gz", PostParser())
    return [post for post in posts if isinstance(post, Post)]


def self_labelled(teacher: Analyzer, data: Path, scale: float, seed: int) -> list[Example]:
    """Aspects and sentiments. Its stances are not good enough to learn from."""
    reviews = unlabelled_posts(data, "unlabelled/reviews")
    chosen = random.Random(seed).sample(reviews, min(len(reviews), round(_REVIEWS * scale)))
    rows = map(_row, teacher.analyze(post.text for post in chosen))
    return [to_example(row) for row in rows if row]


def _row(said: Analysis) -> LabelledRow | None:
    # A review in which nothing was found may be one in which something was missed.
    if not said.aspects or not said.sentiment:
        return None
    return LabelledRow(
        text=said.text,
        sentiment=said.sentiment.label if said.sentiment.score >= _SURE else None,
        spans=[
            LabelledSpan(
                start=a.start, end=a.end, polarity=a.polarity if a.score >= _SURE else None
            )
            for a in said.aspects
        ],
    )

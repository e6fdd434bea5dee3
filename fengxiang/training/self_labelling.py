"""Labels for unlabelled text, from a model's own surest answers."""

import random
from pathlib import Path

from fengxiang.ingest.cleaning import clean
from fengxiang.ingest.files import read_posts
from fengxiang.ingest.posts import PostParser
from fengxiang.models.analyzer import Analyzer
from fengxiang.schemas.event import Analysis
from fengxiang.schemas.post import Post
from fengxiang.schemas.topic import Topic
from fengxiang.training.examples import Example, to_example
from fengxiang.training.labelled import LabelledRow, LabelledSpan

# Each set with the number of its posts that are read.
UNLABELLED = {"unlabelled/reviews": 10_000, "unlabelled/weibo_topics": 7_000}
_SURE = 0.75


def unlabelled_posts(data: Path, name: str) -> list[Post]:
    posts = read_posts(data / name / "train.jsonl.gz", PostParser())
    return [post for post in posts if isinstance(post, Post)]


def self_labelled(teacher: Analyzer, data: Path, scale: float, seed: int) -> list[Example]:
    """A post with a topic gets a stance; a review gets its aspects and sentiment."""
    rng, posts = random.Random(seed), []
    for name, count in UNLABELLED.items():
        own = unlabelled_posts(data, name)
        posts += rng.sample(own, min(len(own), round(count * scale)))
    requests = [(clean(p.text), [Topic(name=p.topic)] if p.topic else []) for p in posts]
    rows = map(_row, teacher.analyze_cleaned(requests))
    return [example for row in rows if row and (example := to_example(row)).text]


def _row(said: Analysis) -> LabelledRow | None:
    for stance in said.stances:
        is_sure = stance.score >= _SURE
        return (
            LabelledRow(text=said.text, topic=stance.topic, stance=stance.label)
            if is_sure
            else None
        )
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

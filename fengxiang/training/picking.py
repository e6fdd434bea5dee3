"""Which posts a person's label would teach the most."""

import random
from collections import defaultdict
from collections.abc import Iterable

from pydantic import BaseModel

from fengxiang.ingest.cleaning import letters
from fengxiang.models.enricher import Task
from fengxiang.schemas.event import EnrichedEvent
from fengxiang.schemas.labels import StanceLabel


class PickedPost(BaseModel):
    text: str
    topic: str
    stance: None = None
    model_stance: StanceLabel
    model_score: float


def worth_labelling(posts: Iterable[tuple[Task, EnrichedEvent]], count: int) -> list[PickedPost]:
    """For each topic, half are those that the model is least sure of, and half are drawn by lot.

    A model can be sure and wrong on a new topic, and only the second half finds that out.
    """
    by_topic: dict[str, dict[str, PickedPost]] = defaultdict(dict)
    for task, event in posts:
        if wording := letters(task.cleaned.own.text):
            for topic, stance in zip(task.topics, event.stances, strict=True):
                by_topic[topic.target][wording] = PickedPost(
                    text=event.text,
                    topic=topic.target,
                    model_stance=stance.label,
                    model_score=stance.score,
                )
    rng, picked = random.Random(0), []
    for distinct in by_topic.values():
        ranked = sorted(distinct.values(), key=lambda post: post.model_score)
        unsure, rest = ranked[: count // 2], ranked[count // 2 :]
        chosen = unsure + rng.sample(rest, min(len(rest), count - len(unsure)))
        # Shuffled, so that a sheet which is filled in only in part has both kinds.
        picked += rng.sample(chosen, len(chosen))
    return picked

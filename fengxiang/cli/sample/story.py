"""The demo's stream: a calm past, and then trouble for one topic. It sets no label."""

import random
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from fengxiang.aggregates.windows import MINUTE, as_datetime
from fengxiang.cli.sample import sample_texts, sample_topics
from fengxiang.ingest.cleaning import fold
from fengxiang.ingest.matching import TopicMatcher
from fengxiang.schemas.post import Post

_HISTORY_MINUTES = 45
_POSTS_A_MINUTE = 26, 34
# It has just begun when the demo starts, and comes back while the demo runs.
_TROUBLE_BEGAN, _TROUBLE_MINUTES, _TROUBLE_EVERY = -3, 15, 300
_COMPLAINTS_A_MINUTE = 70
_CAMPAIGN_MINUTES = range(-25, -15)
_SOURCES = "sample microblog", "sample microblog", "sample forum"


def story(now: float) -> Iterator[tuple[float, Post]]:
    """Without end, each with its time, oldest first. The first ones lie in the past."""
    script = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    matcher, by_topic = TopicMatcher(sample_topics()), defaultdict(list)
    for text in sample_texts():
        by_topic[next((topic.name for topic in matcher.match(fold(text))), None)].append(text)

    for elapsed in count(-_HISTORY_MINUTES):
        minute = int(now) // MINUTE + elapsed
        # Seeded by the minute, so that the past of a second run is not counted again.
        rng = random.Random(minute)
        texts = [
            text
            for own in by_topic.values()
            for text in rng.choices(own, k=min(len(own), rng.randint(*_POSTS_A_MINUTE)))
        ]
        if (elapsed - _TROUBLE_BEGAN) % _TROUBLE_EVERY < _TROUBLE_MINUTES:
            texts += rng.choices(script["complaints"], k=_COMPLAINTS_A_MINUTE)
        texts = [
            t if "@" in t else rng.choice(script["openers"]) + t + rng.choice(script["closers"])
            for t in texts
        ]
        if elapsed in _CAMPAIGN_MINUTES:
            texts += [script["campaign"]] * _POSTS_A_MINUTE[0]
        timed = [((minute + rng.random()) * MINUTE, n, text) for n, text in enumerate(texts)]
        for time, number, text in sorted(timed):
            post_id, source = f"{minute}-{number}", _SOURCES[number % len(_SOURCES)]
            yield (
                time,
                Post(id=post_id, source=source, created_at=as_datetime(int(time)), text=text),
            )

"""Real posts that the model was not trained on."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, cycle, islice
from pathlib import Path

from fengxiang.ingest.files import read_posts
from fengxiang.ingest.posts import PostParser
from fengxiang.schemas.post import Post

TOPICS = "这项政策", "售后服务", "新款手机", "春节放鞭炮", "开放二胎"
KINDS = {
    "short comments": "stance/cmtcsd",
    "ordinary posts": "stance/nlpcc2016",
    "long reviews": "sentiment/chnsenticorp",
}


@dataclass
class Corpora:
    data: Path
    large: int

    def texts(self, kind: str, count: int) -> list[str]:
        texts = _texts(self.data / KINDS[kind] / "test.jsonl.gz")
        return list(islice(cycle(texts), count))

    @cached_property
    def mixed(self) -> list[str]:
        """Weibo posts and reviews, all different."""
        texts = list(chain.from_iterable(map(_texts, sorted(self.data.glob("unlabelled/*/*.gz")))))
        random.Random(0).shuffle(texts)
        return texts[: self.large]


def as_posts(texts: Sequence[str]) -> list[Post]:
    """With one topic each."""
    return [
        Post(id=str(i), source="weibo", text=text, topic=TOPICS[i % len(TOPICS)])
        for i, text in enumerate(texts)
    ]


def _texts(file: Path) -> list[str]:
    texts = sorted({row.text for row in read_posts(file, PostParser()) if isinstance(row, Post)})
    random.Random(0).shuffle(texts)
    return texts

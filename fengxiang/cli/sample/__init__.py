"""The demo's posts: model-written, on invented topics, and never used in training."""

from pathlib import Path

from fengxiang.ingest.topic_files import read_topics
from fengxiang.schemas.topic import Topic

POSTS = Path(__file__).with_name("posts.txt")
TOPICS = Path(__file__).with_name("topics.toml")


def sample_topics() -> list[Topic]:
    return read_topics(TOPICS)


def sample_texts() -> list[str]:
    return POSTS.read_text(encoding="utf-8").splitlines()

"""The names and value forms in Redis. docs/architecture.md describes each."""

import json
from urllib.parse import urlsplit

import redis

from fengxiang.schemas.aggregate import Counts
from fengxiang.schemas.settings import Settings

FORMAT_VERSION = 1
UNREACHABLE = redis.ConnectionError, redis.TimeoutError


def connect(settings: Settings) -> redis.Redis:
    return redis.Redis.from_url(
        settings.redis, decode_responses=True, socket_timeout=10, socket_connect_timeout=3
    )


def address(settings: Settings) -> str:
    """For messages: without the password."""
    url = urlsplit(settings.redis)
    return url.netloc.rpartition("@")[2] or url.path


def layout_key(namespace: str) -> str:
    return f"{namespace}:layout"


def partition_key(namespace: str, partition: int, name: str) -> str:
    # The braces keep a partition's keys in one Redis Cluster slot.
    return f"{{{namespace}:{partition}}}:{name}"


def unpack_counts(packed: str) -> Counts:
    favor, against, none, reposts = json.loads(packed)
    return Counts(favor=favor, against=against, none=none, reposts=reposts)

"""The names and value forms in Redis. docs/architecture.md describes each."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import redis
from pydantic import BaseModel
from redis.exceptions import RedisClusterException

from fengxiang.schemas.errors import ServerError
from fengxiang.schemas.settings import Settings

FORMAT_VERSION = 1
FAILURES = redis.RedisError, RedisClusterException


class Layout(BaseModel):
    """The conditions under which the stored counts were made."""

    version: int = FORMAT_VERSION
    mentions_topic_id: str
    partitions: int
    timezone: ZoneInfo
    minute_retention_hours: int


def connect(settings: Settings) -> redis.Redis:
    """A cluster's client has the same commands, but connects at once, and so may raise."""
    kind = redis.RedisCluster if settings.redis_cluster else redis.Redis
    client = kind.from_url(
        settings.redis, decode_responses=True, socket_timeout=10, socket_connect_timeout=3
    )
    return cast(redis.Redis, client)


def address(settings: Settings) -> str:
    """For messages: without the password."""
    url = urlsplit(settings.redis)
    return url.netloc.rpartition("@")[2] or url.path


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    """Turns a Redis failure into one line for the user."""
    try:
        yield
    except FAILURES as error:
        raise ServerError(
            f"Redis at {address(settings)} failed: {error} Check FENGXIANG_REDIS."
        ) from error


def layout_key(namespace: str) -> str:
    return f"{namespace}:layout"


def alerts_key(namespace: str) -> str:
    return f"{namespace}:alerts"


def partition_key(namespace: str, partition: int, name: str) -> str:
    # The braces keep a partition's keys in one Redis Cluster slot.
    return f"{{{namespace}:{partition}}}:{name}"

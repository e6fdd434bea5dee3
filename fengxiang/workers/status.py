"""Lag and health, as Kafka and Redis see them."""

import json
from datetime import UTC, datetime
from math import ceil

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    KafkaError,
    KafkaException,
)
from confluent_kafka.admin import AdminClient
from pydantic import BaseModel

from fengxiang.aggregates.view import View
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients
from fengxiang.workers.member import Partition
from fengxiang.workers.offsets import log_bounds, partitions_of, read_ranges

_RECENT_EVENTS = 1200


class GroupStatus(BaseModel):
    members: int
    lag: int
    """Offsets not yet committed."""


class Status(BaseModel):
    namespace: str
    workers: GroupStatus
    aggregators: GroupStatus
    rebuilding: bool
    last_counted_at: datetime | None
    counted_topics: int
    over_topic_limit: int
    dead_letters: int
    recent_events: int
    recent_unmatched: int


def read_status(settings: Settings, view: View) -> Status:
    admin = clients.admin(settings)
    mentions = [settings.kafka_topic("mentions")]
    workers, _ = _group(admin, settings.group("workers"), settings.input_topics)
    aggregators, published = _group(admin, settings.group("aggregators"), mentions)
    states = view.states()
    applied = {number: state.applied for number, state in enumerate(states)}
    latest = max((state.latest or 0 for state in states), default=0)

    enriched = log_bounds(admin, partitions_of(admin, [settings.kafka_topic("enriched")]))
    share = ceil(_RECENT_EVENTS / max(1, len(enriched)))
    recent = read_ranges(settings, {partition: log[-share:] for partition, log in enriched.items()})
    matched = [bool(json.loads(message.value() or "{}").get("stances")) for message in recent]
    dead = log_bounds(admin, partitions_of(admin, [settings.kafka_topic("dead-letters")]))
    return Status(
        namespace=settings.namespace,
        workers=workers,
        aggregators=aggregators,
        rebuilding=any(applied.get(n, 0) < offset for (_, n), offset in published.items()),
        last_counted_at=datetime.fromtimestamp(latest, UTC) if latest else None,
        counted_topics=len(view.topics()),
        over_topic_limit=sum(state.refused for state in states),
        dead_letters=sum(1 for _ in read_ranges(settings, dead)),
        recent_events=len(matched),
        recent_unmatched=matched.count(False),
    )


def _group(
    admin: AdminClient, group: str, kafka_topics: list[str]
) -> tuple[GroupStatus, dict[Partition, int]]:
    logs = log_bounds(admin, partitions_of(admin, kafka_topics))
    try:
        described = admin.describe_consumer_groups([group], request_timeout=clients.TIMEOUT_S)
        members = len(described[group].result().members)
        listed = admin.list_consumer_group_offsets(
            [ConsumerGroupTopicPartitions(group)], request_timeout=clients.TIMEOUT_S
        )
        offsets = listed[group].result().topic_partitions
    except KafkaException as error:
        if error.args[0].code() != KafkaError.GROUP_ID_NOT_FOUND:
            raise
        members, offsets = 0, []
    committed = {(p.topic, p.partition): p.offset for p in offsets}
    lag = sum(max(0, log.stop - max(log.start, committed.get(p, 0))) for p, log in logs.items())
    return GroupStatus(members=members, lag=lag), committed

"""Lag and health, as Kafka and Redis see them."""

from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from math import ceil

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from pydantic import BaseModel, ValidationError

from fengxiang.aggregates.view import View
from fengxiang.schemas.event import EnrichedEvent
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients
from fengxiang.workers.dead_letters import DeadLetters
from fengxiang.workers.offsets import Partition, committed_offsets, read_ranges, stored
from fengxiang.workers.records import origin_of

DEAD_LETTERS_COUNTED = 10_000
_RECENT_EVENTS = 1200
# A log may begin with a few transaction markers.
_FIRST_OFFSETS = 3


class GroupStatus(BaseModel):
    members: int
    lag: int
    """Offsets not yet committed."""


class Pipeline(BaseModel):
    namespace: str
    workers: GroupStatus
    aggregators: GroupStatus
    rebuilding: bool
    last_counted_at: datetime | None


class Status(Pipeline):
    counted_topics: int
    over_topic_limit: int
    dead_letters: int
    """Not yet sent again; counted up to DEAD_LETTERS_COUNTED."""
    recent_events: int
    recent_unmatched: int
    replay_from: datetime | None


def read_pipeline(settings: Settings, admin: AdminClient, view: View) -> Pipeline:
    workers, _ = _group(settings, admin, settings.group("workers"), settings.input_topics)
    aggregators, published = _group(
        settings, admin, settings.group("aggregators"), [settings.kafka_topic("mentions")]
    )
    states = view.states()
    applied = {number: state.applied for number, state in enumerate(states)}
    latest = max((state.latest or 0 for state in states), default=0)
    return Pipeline(
        namespace=settings.namespace,
        workers=workers,
        aggregators=aggregators,
        rebuilding=any(applied.get(n, 0) < offset for (_, n), offset in published.items()),
        last_counted_at=datetime.fromtimestamp(latest, UTC) if latest else None,
    )


def read_status(settings: Settings, view: View) -> Status:
    admin = clients.admin(settings)
    pipeline = read_pipeline(settings, admin, view)
    recent = recent_events(settings, _RECENT_EVENTS)
    return Status(
        **vars(pipeline),
        counted_topics=len(view.counted_topics()),
        over_topic_limit=sum(state.refused for state in view.states()),
        dead_letters=sum(1 for _ in islice(DeadLetters(settings), DEAD_LETTERS_COUNTED)),
        recent_events=len(recent),
        recent_unmatched=sum(not event.stances for event in recent),
        replay_from=_replay_from(settings, stored(admin, settings.input_topics)),
    )


def recent_events(settings: Settings, at_most: int) -> list[EnrichedEvent]:
    logs = stored(clients.admin(settings), [settings.kafka_topic("enriched")])
    share = ceil(at_most / max(1, len(logs)))
    events = []
    for message in read_ranges(settings, {p: log[-share:] for p, log in logs.items()}):
        with suppress(ValidationError):
            events.append(EnrichedEvent.model_validate_json(message.value() or b""))
    return events


def _group(
    settings: Settings, admin: AdminClient, group: str, kafka_topics: list[str]
) -> tuple[GroupStatus, dict[Partition, int]]:
    """With its committed offsets."""
    # First, since of all calls this one says best why Kafka does not answer.
    logs = stored(admin, kafka_topics)
    committed = committed_offsets(settings, group, logs)
    try:
        described = admin.describe_consumer_groups([group], request_timeout=clients.TIMEOUT_S)
        members = len(described[group].result().members)
    except KafkaException as error:
        if error.args[0].code() != KafkaError.GROUP_ID_NOT_FOUND:
            raise
        members = 0
    lag = sum(max(0, log.stop - max(log.start, committed.get(p, 0))) for p, log in logs.items())
    return GroupStatus(members=members, lag=lag), committed


def _replay_from(settings: Settings, inputs: dict[Partition, range]) -> datetime | None:
    """The time from which no post has been deleted."""
    firsts: dict[Partition, datetime] = {}
    for message in read_ranges(settings, {p: log[:_FIRST_OFFSETS] for p, log in inputs.items()}):
        firsts.setdefault(clients.coordinates(message)[:2], origin_of(message).timestamp)
    trimmed = [time for partition, time in firsts.items() if inputs[partition].start > 0]
    return max(trimmed) if trimmed else min(firsts.values(), default=None)

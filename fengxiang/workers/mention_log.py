"""The posts behind a figure. Redis holds their offsets; their words stay in Kafka."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from confluent_kafka import Message, TopicPartition
from pydantic import ValidationError

from fengxiang.aggregates import figures
from fengxiang.aggregates.source import CountedTopic
from fengxiang.aggregates.tally import Sightings
from fengxiang.aggregates.windows import minute_of
from fengxiang.schemas.errors import StoredStateError
from fengxiang.schemas.mention import Mention
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients
from fengxiang.workers.offsets import log_bounds, read_ranges

# Reading on costs less than a seek for about this many records.
_NEAR = 500
_SMALL_FETCHES = {
    "fetch.wait.max.ms": 1,
    "max.partition.fetch.bytes": 262_144,
    "queued.min.messages": 1,
}


def mentions_at(settings: Settings, partition: int, offsets: Sequence[int]) -> dict[int, Mention]:
    """By offset, without those that Kafka has deleted."""
    found: dict[int, Mention] = {}
    kafka_topic = settings.kafka_topic("mentions")
    if not offsets:
        return found
    reader = clients.consumer(settings, settings.group("readers"), tuning=_SMALL_FETCHES)
    with closing(reader):
        reader.assign([TopicPartition(kafka_topic, partition, min(offsets))])
        position = min(offsets) - 1
        for offset in sorted(offsets):
            if offset - position > _NEAR:
                reader.seek(TopicPartition(kafka_topic, partition, offset))
            while position < offset:
                if clients.is_end(message := clients.next_message(reader)):
                    return found
                position = message.offset() or 0
                if position in offsets and (mention := _parsed(message)):
                    found[position] = mention
    return found


def mentions_behind(
    settings: Settings,
    topic: CountedTopic,
    applied: int,
    figure: str,
    period: range,
    platform: str | None,
) -> Iterator[Mention]:
    """Every post that Redis, at the offset `applied`, counts in the figure."""
    wanted = set(figures.fields_of(figure, platform))
    partition = settings.kafka_topic("mentions"), topic.partition
    if log_bounds(clients.admin(settings), [partition])[partition].start > topic.first_offset:
        raise StoredStateError(
            f"Kafka has deleted the oldest mentions of {topic.name}, so the export would be short."
        )
    sightings = Sightings()
    for message in read_ranges(settings, {partition: range(topic.first_offset, applied)}):
        if message.key() not in (topic.name.encode(), None):
            continue
        mention = _parsed(message)
        if mention and mention.topic == topic.name and (labels := sightings.labels(mention)):
            fields = figures.fields_counted(mention, labels)
            if minute_of(mention.created_at) in period and not wanted.isdisjoint(fields):
                yield mention


def _parsed(message: Message) -> Mention | None:
    with suppress(ValidationError):
        return Mention.model_validate_json(message.value() or b"")
    return None

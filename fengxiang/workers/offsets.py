"""How far Kafka's logs reach, and reading a part of them."""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients

Partition = tuple[str, int]


def log_bounds(admin: AdminClient, partitions: Sequence[Partition]) -> dict[Partition, range]:
    def offsets(spec: OffsetSpec) -> dict[Partition, int]:
        asked = {TopicPartition(*partition): spec for partition in partitions}
        futures = admin.list_offsets(asked, request_timeout=clients.TIMEOUT_S)
        return {(p.topic, p.partition): future.result().offset for p, future in futures.items()}

    if not partitions:
        return {}
    starts, ends = offsets(OffsetSpec.earliest()), offsets(OffsetSpec.latest())
    return {partition: range(starts[partition], ends[partition]) for partition in partitions}


def committed_offsets(
    settings: Settings, group: str, partitions: Iterable[Partition]
) -> dict[Partition, int]:
    """Of those partitions that have one.

    Not through the admin client, which crashes the process if the broker has just restarted.
    """
    with closing(clients.onlooker(settings, group)) as consumer:
        return ask_committed(consumer, partitions)


def ask_committed(
    consumer: Consumer, partitions: Iterable[Partition], timeout_s: float = clients.TIMEOUT_S
) -> dict[Partition, int]:
    """A broker that has just started says at first that it is not the group's coordinator."""
    asked = [TopicPartition(*partition) for partition in partitions]
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            committed = consumer.committed(asked, timeout_s) if asked else []
            if refusal := next((p.error for p in committed if p.error), None):
                raise KafkaException(refusal)
            return {(p.topic, p.partition): p.offset for p in committed if p.offset >= 0}
        except KafkaException as error:
            if error.args[0].code() != KafkaError.NOT_COORDINATOR or time.monotonic() > deadline:
                raise
            time.sleep(0.1)


def stored(admin: AdminClient, kafka_topics: Sequence[str]) -> dict[Partition, range]:
    """The offsets that each partition of these topics holds now."""
    existing = clients.cluster(admin).topics
    names = [name for name in kafka_topics if name in existing]
    return log_bounds(admin, [(name, n) for name in names for n in existing[name].partitions])


def read_ranges(settings: Settings, ranges: Mapping[Partition, range]) -> Iterator[Message]:
    """The committed messages in these ranges of offsets."""
    left = {partition: offsets for partition, offsets in ranges.items() if offsets}
    with closing(clients.consumer(settings, settings.group("readers"))) as consumer:
        consumer.assign([TopicPartition(*p, offsets.start) for p, offsets in left.items()])
        while left:
            message = clients.next_message(consumer)
            kafka_topic, number, offset = clients.coordinates(message)
            if not clients.is_end(message) and offset in left.get((kafka_topic, number), ()):
                yield message
            else:
                left.pop((kafka_topic, number), None)

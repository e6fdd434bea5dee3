"""A member of a consumer group, whose outputs and offsets commit in one transaction."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Generic, NamedTuple, Protocol, TypeVar

import structlog
from confluent_kafka import Consumer, KafkaException, Message, TopicPartition

from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients

IDLE_WAIT_S = 0.5
# Long enough for a dead member's transaction to time out, which unblocks its offsets.
_OFFSETS_TIMEOUT_S = 30

Partition = tuple[str, int]
Item = TypeVar("Item")
Item_co = TypeVar("Item_co", covariant=True)

_log = structlog.get_logger()


class Output(NamedTuple):
    kafka_topic: str
    key: bytes | None
    value: bytes | None


@dataclass
class Batch(Generic[Item]):
    items: list[Item] = field(default_factory=list)
    next_offsets: dict[Partition, int] = field(default_factory=dict)
    cost: int = 0


class Reader(Protocol[Item_co]):
    def start_offsets(self, committed: dict[Partition, int | None]) -> dict[Partition, int]:
        """Where to read from, on each assignment and rewind. Earlier state is void."""

    def read(self, message: Message) -> tuple[Item_co, int]:
        """The message as an item of a batch, and its cost against the batch's budget."""


class Member(Generic[Item]):
    """A KafkaException from any method means: close this member and make another."""

    def __init__(
        self,
        settings: Settings,
        group: str,
        transactional_id: str,
        kafka_topics: list[str],
        reader: Reader[Item],
        when_out_of_range: str,
    ) -> None:
        self._reader = reader
        self._batch: Batch[Item] = Batch()
        self._positions: dict[Partition, int] = {}
        self._producer = clients.producer(settings, transactional_id)
        # This also settles any transaction that an earlier member with this id left open.
        self._producer.init_transactions(clients.TIMEOUT_S)
        self._consumer = clients.consumer(settings, group, when_out_of_range)
        self._group_metadata = self._consumer.consumer_group_metadata()
        self._consumer.subscribe(kafka_topics, on_assign=self._assigned, on_revoke=self._revoked)

    def read_batch(self, budget: int, wait_s: float) -> Batch[Item]:
        """Blocks until the budget is spent, or for `wait_s` after the first message.

        With nothing to read, returns an empty batch after IDLE_WAIT_S.
        """
        self._batch = Batch()
        deadline = monotonic() + IDLE_WAIT_S
        while self._batch.cost < budget:
            # Past the deadline, what has been fetched already still joins the batch.
            message = self._consumer.poll(max(0, deadline - monotonic()))
            if message is None:
                break
            was_empty = not self._batch.next_offsets
            self._add(message)
            if was_empty and self._batch.next_offsets:
                deadline = monotonic() + wait_s
        return self._batch

    def commit(self, outputs: Iterable[Output], next_offsets: Mapping[Partition, int]) -> bool:
        """All or nothing. False means nothing, and that the member has rewound."""
        producer = self._producer
        try:
            producer.begin_transaction()
            for output in outputs:
                clients.publish(producer, *output)
            offsets = _topic_partitions(next_offsets)
            producer.send_offsets_to_transaction(offsets, self._group_metadata, clients.TIMEOUT_S)
            producer.commit_transaction(clients.TIMEOUT_S)
        except KafkaException as error:
            if not error.args[0].txn_requires_abort():
                raise
            _log.warning("Transaction aborted; reading its input again", cause=error.args[0].str())
            producer.abort_transaction(clients.TIMEOUT_S)
            self.rewind()
            return False
        return True

    def rewind(self) -> None:
        for start in self._start(list(self._positions)):
            self._consumer.seek(start)

    def close(self) -> None:
        """Leaves the group, so that the others take over at once."""
        with suppress(KafkaException):
            self._producer.abort_transaction(1)
        with suppress(KafkaException):
            self._consumer.close()

    def _add(self, message: Message) -> None:
        kafka_topic, number, offset = clients.coordinates(message)
        if not clients.is_end(message):
            item, cost = self._reader.read(message)
            self._batch.items.append(item)
            self._batch.cost += cost
            offset += 1
        elif offset <= self._positions.get((kafka_topic, number), offset):
            return
        partition = kafka_topic, number
        self._positions[partition] = self._batch.next_offsets[partition] = offset

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        # Taken now and not at commit: once expelled, a member's metadata is blank, and the broker
        # takes blank metadata without asking whether the partitions are still this member's.
        self._group_metadata = consumer.consumer_group_metadata()
        consumer.assign(self._start([(p.topic, p.partition) for p in partitions]))
        _log.info("Partitions assigned", partitions=len(partitions))

    def _revoked(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._batch = Batch()
        self._positions = {}
        self._reader.start_offsets({})

    def _start(self, partitions: list[Partition]) -> list[TopicPartition]:
        asked = [TopicPartition(*partition) for partition in partitions]
        committed = self._consumer.committed(asked, _OFFSETS_TIMEOUT_S) if asked else []
        if error := next((p.error for p in committed if p.error), None):
            raise KafkaException(error)
        self._positions = self._reader.start_offsets(
            {(p.topic, p.partition): p.offset if p.offset >= 0 else None for p in committed}
        )
        return _topic_partitions(self._positions)


def _topic_partitions(offsets: Mapping[Partition, int]) -> list[TopicPartition]:
    return [TopicPartition(*partition, offset) for partition, offset in offsets.items()]

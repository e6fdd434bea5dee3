"""A member of a consumer group, whose outputs and offsets commit in one transaction."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, Generic, Protocol, TypeVar

import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients, monitoring
from fengxiang.workers.offsets import Partition, ask_committed
from fengxiang.workers.transactions import Output, Transactions

IDLE_WAIT_S = 0.5
_KEEP_ALIVE_S = 2
# Long enough for a dead member's transaction to time out, which unblocks its offsets.
_OFFSETS_TIMEOUT_S = 30
# Longer than any rebalance. A client can lose its way to the group, and never say so.
_LONGEST_OUTSIDE_S = 55

Item = TypeVar("Item")
Item_co = TypeVar("Item_co", covariant=True)

_log = structlog.get_logger()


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
        self._group = group
        self._reader = reader
        self._failure: Exception | None = None
        self._batch: Batch[Item] = Batch()
        self._positions: dict[Partition, int] = {}
        self._outside_since: float | None = monotonic()
        self._health = monitoring.health_of(group)
        self._transactions = Transactions(settings, transactional_id)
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
            message = self._poll(max(0, deadline - monotonic()))
            if message is None:
                break
            was_empty = not self._batch.next_offsets
            self._add(message)
            if was_empty and self._batch.next_offsets:
                deadline = monotonic() + wait_s
        self._report()
        return self._batch

    def stay_in_group(self, work: Future[Any]) -> bool:
        """Blocks until the work is done. False if the last batch was revoked meanwhile."""
        batch, skipped = self._batch, False
        while not wait([work], _KEEP_ALIVE_S).done:
            skipped |= self._poll(0) is not None
        if skipped:
            self._seek_to_positions()
        return self._batch is batch

    def commit(self, outputs: Iterable[Output], next_offsets: Mapping[Partition, int]) -> bool:
        """All or nothing. False means nothing, and that the member has rewound."""
        offsets = _topic_partitions(next_offsets)
        if self._transactions.commit(outputs, offsets, self._group_metadata):
            return True
        self.rewind()
        return False

    def rewind(self) -> None:
        self._start(list(self._positions))
        self._seek_to_positions()

    def close(self) -> None:
        """Leaves the group, so that the others take over at once."""
        self._health.is_ready = False
        self._transactions.close()
        with suppress(KafkaException):
            self._consumer.close()

    def _poll(self, timeout_s: float) -> Message | None:
        message = self._consumer.poll(timeout_s)
        if self._failure:
            raise self._failure
        if self._outside_since and monotonic() - self._outside_since > _LONGEST_OUTSIDE_S:
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, "not let into the group"))
        return message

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
        try:
            self._start([(p.topic, p.partition) for p in partitions])
        except Exception as error:
            # Raised through the client's callback, it would come out as another type.
            self._failure, self._positions = error, {}
            consumer.assign([])
            return
        consumer.assign(_topic_partitions(self._positions))
        self._health.is_ready, self._outside_since = True, None
        _log.info("Partitions assigned", group=self._group, partitions=len(partitions))

    def _revoked(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._batch = Batch()
        self._positions = {}
        self._reader.start_offsets({})
        self._health.is_ready, self._outside_since = False, monotonic()
        for partition in partitions:
            monitoring.LAG.remove(partition.topic, partition.partition)

    def _start(self, partitions: list[Partition]) -> None:
        committed = ask_committed(self._consumer, partitions, _OFFSETS_TIMEOUT_S)
        self._positions = self._reader.start_offsets({p: committed.get(p) for p in partitions})

    def _seek_to_positions(self) -> None:
        for position in _topic_partitions(self._positions):
            self._consumer.seek(position)

    def _report(self) -> None:
        self._health.beat()
        if self._batch.items:
            monitoring.BATCH_RECORDS.observe(len(self._batch.items))
        for position in _topic_partitions(self._positions):
            start, end = self._consumer.get_watermark_offsets(position, cached=True)
            lag = max(0, end - max(0, start, position.offset))
            monitoring.LAG.labels(position.topic, position.partition).set(lag)


def _topic_partitions(offsets: Mapping[Partition, int]) -> list[TopicPartition]:
    return [TopicPartition(*partition, offset) for partition, offset in offsets.items()]

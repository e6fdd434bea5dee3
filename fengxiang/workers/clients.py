"""Kafka clients, with the settings that the guarantees and the speed rest on."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient, ClusterMetadata

from fengxiang.schemas.errors import ServerError
from fengxiang.schemas.settings import Settings
from fengxiang.workers import monitoring

TIMEOUT_S = 10
MAX_MESSAGE_BYTES = 1_000_000


# Bootstrapping again loses a group's coordinator for good. A client that fails is replaced anyway.
_NO_REBOOTSTRAP: dict[str, Any] = {"metadata.recovery.strategy": "none"}
_SILENT = logging.Logger("librdkafka", logging.CRITICAL + 1)

Client = TypeVar("Client")


def admin(settings: Settings) -> AdminClient:
    return _make(AdminClient, settings, _NO_REBOOTSTRAP | {"error_cb": _raise})


def cluster(admin: AdminClient) -> ClusterMetadata:
    try:
        return admin.list_topics(timeout=TIMEOUT_S)
    except KafkaException:
        # That only says "transport failure". The callback raises the cause, such as a password.
        admin.poll(0)
        raise


def producer(
    settings: Settings, transactional_id: str | None = None, batch_bytes: int = MAX_MESSAGE_BYTES
) -> Producer:
    config: dict[str, Any] = {
        "enable.idempotence": True,
        # As Java's clients do, so that a key finds the same partition whoever writes it.
        "partitioner": "murmur2_random",
        "message.max.bytes": MAX_MESSAGE_BYTES,
        # A broker's size limit holds for a whole batch of messages.
        "batch.size": batch_bytes,
        "queue.buffering.max.kbytes": 65_536,
    }
    if transactional_id is None:
        config["message.timeout.ms"] = 60_000
    else:
        # A dead worker's open transaction hides every worker's later output until it times out.
        config |= {"transactional.id": transactional_id, "transaction.timeout.ms": 10_000}
        config |= _NO_REBOOTSTRAP
    return _make(Producer, settings, config)


def consumer(
    settings: Settings,
    group: str,
    when_out_of_range: str = "earliest",
    tuning: Mapping[str, int] | None = None,
) -> Consumer:
    config = {
        "group.id": group,
        "isolation.level": "read_committed",
        "auto.offset.reset": when_out_of_range,
        "enable.auto.commit": False,
        # The end of a partition tells of offsets that hold no message, so lag can reach 0.
        "enable.partition.eof": True,
        # Eager: each generation revokes everything, so no state outlives its assignment.
        "partition.assignment.strategy": "roundrobin",
        "session.timeout.ms": 10_000,
        "heartbeat.interval.ms": 1000,
        # Also the longest that a rebalance waits for a member. The default is five minutes.
        "max.poll.interval.ms": 45_000,
        "fetch.queue.backoff.ms": 10,
        "fetch.wait.max.ms": 100,
        "fetch.max.bytes": 8_388_608,
        "queued.max.messages.kbytes": 16_384,
    }
    return _make(Consumer, settings, {**config, **(tuning or {})})


def onlooker(settings: Settings, group: str) -> Consumer:
    """Reads a group's offsets without joining it, or waiting for its open transactions."""
    return _make(Consumer, settings, {"group.id": group, "isolation.level": "read_uncommitted"})


def publish(
    producer: Producer, kafka_topic: str, key: bytes | None, value: bytes | None, **options: Any
) -> None:
    """Blocks while the producer's queue is full."""
    while True:
        try:
            return producer.produce(kafka_topic, value, key, **options)
        except BufferError:
            producer.poll(0.05)


def next_message(consumer: Consumer) -> Message:
    """For a reader that has not met the end yet, to which silence means a failure."""
    message = consumer.poll(TIMEOUT_S)
    if message is None:
        raise KafkaException(KafkaError(KafkaError._TIMED_OUT, "no answer to a fetch"))
    return message


def is_end(message: Message) -> bool:
    """Whether this only marks the end of a partition. Raises the error that it may carry."""
    error = message.error()
    if error is not None and error.code() != KafkaError._PARTITION_EOF:
        raise KafkaException(error)
    return error is not None


def coordinates(message: Message) -> tuple[str, int, int]:
    return message.topic() or "", message.partition() or 0, message.offset() or 0


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    """Turns a Kafka failure into one line for the user."""
    try:
        yield
    except KafkaException as error:
        raise ServerError(
            f"Kafka at {settings.kafka} failed: {error.args[0].str()}. Check FENGXIANG_KAFKA, or "
            "start servers on this machine with `fengxiang local`."
        ) from error


def _make(
    kind: Callable[[dict[str, Any]], Client], settings: Settings, own: dict[str, Any]
) -> Client:
    common = {
        "bootstrap.servers": settings.kafka,
        "client.id": "fengxiang",
        # The client repeats itself on every attempt; `_warn` says each thing once.
        "log_level": 0,
        "logger": _SILENT,
        "error_cb": _warn,
        # The default of 100 ms is paid by every transaction that follows another.
        "retry.backoff.ms": 10,
        "reconnect.backoff.max.ms": 2000,
        "socket.nagle.disable": True,
    }
    try:
        return kind(common | own | settings.kafka_options)
    except KafkaException as error:
        raise ServerError(f"kafka_options is not valid: {error.args[0].str()}") from error


def _raise(error: KafkaError) -> None:
    if error.code() != KafkaError._ALL_BROKERS_DOWN:
        raise KafkaException(error)


def _warn(error: KafkaError) -> None:
    if error.code() != KafkaError._ALL_BROKERS_DOWN:
        monitoring.warn("Waiting for Kafka", cause=error.str())

"""Kafka clients, with the settings that the guarantees and the speed rest on."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from time import monotonic
from typing import Any

import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient

from fengxiang.schemas.errors import ServerError
from fengxiang.schemas.settings import Settings

TIMEOUT_S = 10
MAX_MESSAGE_BYTES = 1_000_000

_REPEAT_WARNING_S = 60
_YEAR_3000_MS = 32_503_680_000_000

_log = structlog.get_logger()
_warned_at: dict[int, float] = {}


def admin(settings: Settings) -> AdminClient:
    return AdminClient(_common(settings))


def producer(settings: Settings, transactional_id: str | None = None) -> Producer:
    config = _common(settings) | {
        "enable.idempotence": True,
        # As Java's clients do, so that a key finds the same partition whoever writes it.
        "partitioner": "murmur2_random",
        "message.max.bytes": MAX_MESSAGE_BYTES,
        "queue.buffering.max.kbytes": 65_536,
    }
    if transactional_id is None:
        return Producer(config | {"message.timeout.ms": 60_000})
    # A dead worker's open transaction hides every worker's later output until it times out.
    return Producer(
        config | {"transactional.id": transactional_id, "transaction.timeout.ms": 10_000}
    )


def consumer(settings: Settings, group: str, when_out_of_range: str = "earliest") -> Consumer:
    return Consumer(
        _common(settings)
        | {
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
            "fetch.queue.backoff.ms": 10,
            "fetch.wait.max.ms": 100,
            "fetch.max.bytes": 8_388_608,
            "queued.max.messages.kbytes": 16_384,
        }
    )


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


def timestamp(message: Message) -> datetime:
    """The record's own time, so that a replay decides as the first reading did."""
    _, milliseconds = message.timestamp()
    if 0 < milliseconds < _YEAR_3000_MS:
        return datetime.fromtimestamp(milliseconds // 1000, UTC)
    return datetime.now(UTC)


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


def _common(settings: Settings) -> dict[str, Any]:
    return {
        "bootstrap.servers": settings.kafka,
        "client.id": "fengxiang",
        # The client repeats itself on every attempt; `_warn` says each thing once.
        "log_level": 0,
        "error_cb": _warn,
        # The default of 100 ms is paid by every transaction that follows another.
        "retry.backoff.ms": 10,
        "reconnect.backoff.max.ms": 2000,
        "socket.nagle.disable": True,
    }


def _warn(error: KafkaError) -> None:
    is_new = monotonic() - _warned_at.get(error.code(), -_REPEAT_WARNING_S) >= _REPEAT_WARNING_S
    if is_new and error.code() != KafkaError._ALL_BROKERS_DOWN:
        _warned_at[error.code()] = monotonic()
        _log.warning("Kafka connection failed; trying again", cause=error.str())

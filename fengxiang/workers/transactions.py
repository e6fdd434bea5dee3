"""Outputs and input offsets, committed together."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import NamedTuple

import structlog
from confluent_kafka import KafkaError, KafkaException, TopicPartition

from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients, monitoring
from fengxiang.workers.kafka_topics import max_output_bytes

_GIVE_UP_AFTER_S = clients.TIMEOUT_S + 2

_log = structlog.get_logger()


class Output(NamedTuple):
    kafka_topic: str
    key: bytes | None
    value: bytes | None


class Transactions:
    """After a KafkaException, close this and make another with the same id."""

    def __init__(self, settings: Settings, transactional_id: str) -> None:
        self._producer = clients.producer(settings, transactional_id, max_output_bytes(settings))
        self._is_stuck = False
        # This also settles any transaction that an earlier producer with this id left open.
        self._producer.init_transactions(clients.TIMEOUT_S)

    @monitoring.PHASE_SECONDS.labels("commit").time()
    def commit(
        self, outputs: Iterable[Output], offsets: list[TopicPartition], group_metadata: object
    ) -> bool:
        """All, or nothing and False."""
        producer = self._producer
        try:
            producer.begin_transaction()
            for output in outputs:
                clients.publish(producer, *output)
            self._within_deadline(
                lambda: producer.send_offsets_to_transaction(
                    offsets, group_metadata, clients.TIMEOUT_S
                )
            )
            producer.commit_transaction(clients.TIMEOUT_S)
        except KafkaException as error:
            if not error.args[0].txn_requires_abort():
                raise
            _log.warning("Transaction aborted; reading its input again", cause=error.args[0].str())
            producer.abort_transaction(clients.TIMEOUT_S)
            monitoring.ABORTS.inc()
            return False
        return True

    def close(self) -> None:
        if not self._is_stuck:
            with suppress(KafkaException):
                self._producer.abort_transaction(1)

    def _within_deadline(self, call: Callable[[], object]) -> None:
        """librdkafka waits past any timeout for a group coordinator that has left the cluster."""
        done: Future[object] = Future()

        def run() -> None:
            try:
                done.set_result(call())
            except Exception as error:
                done.set_exception(error)

        # Not an executor's thread, which Python would wait for at exit.
        Thread(target=run, daemon=True).start()
        try:
            done.result(_GIVE_UP_AFTER_S)
        except TimeoutError as error:
            self._is_stuck = True
            cause = KafkaError(KafkaError._TIMED_OUT, "no answer from the group's coordinator")
            raise KafkaException(cause) from error

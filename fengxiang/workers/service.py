"""Keeps a loop running while its servers come and go."""

import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from threading import Event
from time import monotonic

from confluent_kafka import KafkaException

from fengxiang.aggregates import keys
from fengxiang.schemas.settings import Settings
from fengxiang.workers import monitoring

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.2, 3.0
_STEADY_AFTER_S = 60


def run_together(
    settings: Settings, loops: Sequence[Callable[[Settings, Event], None]], stop: Event
) -> None:
    """Blocks until all have stopped. When one raises, it stops the others."""
    with ThreadPoolExecutor(len(loops)) as threads:
        running = [threads.submit(loop, settings, stop) for loop in loops]
        wait(running, return_when=FIRST_COMPLETED)
        stop.set()
    for loop in running:
        loop.result()


def keep_running(
    settings: Settings, group: str, session: Callable[[str], None], stop: Event
) -> None:
    """Calls `session` with this loop's transactional id, and again when a server fails it."""
    transactional_id = f"{settings.namespace}.{uuid.uuid4()}"
    pause = _FIRST_PAUSE_S
    while not stop.is_set():
        monitoring.health_of(group).beat()
        started = monotonic()
        try:
            session(transactional_id)
        except KafkaException as error:
            monitoring.warn("Waiting for Kafka", address=settings.kafka, cause=error.args[0].str())
        except keys.FAILURES as error:
            monitoring.warn("Waiting for Redis", address=keys.address(settings), cause=str(error))
        if monotonic() - started > _STEADY_AFTER_S:
            pause = _FIRST_PAUSE_S
        stop.wait(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_S)

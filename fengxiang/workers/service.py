"""Keeps a loop running while its servers come and go."""

import uuid
from collections.abc import Callable
from threading import Event
from time import monotonic

import structlog
from confluent_kafka import KafkaException

from fengxiang.aggregates import keys
from fengxiang.schemas.settings import Settings

_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.2, 3.0
_REPEAT_WARNING_S = 60

_log = structlog.get_logger()


def keep_running(settings: Settings, session: Callable[[str], None], stop: Event) -> None:
    """Calls `session` with this process's transactional id, and again when a server fails it."""
    transactional_id = f"{settings.namespace}.{uuid.uuid4()}"
    pause, warned_at = _FIRST_PAUSE_S, None
    while not stop.is_set():
        try:
            session(transactional_id)
            continue
        except KafkaException as error:
            server, cause = f"Kafka at {settings.kafka}", error.args[0].str()
        except keys.UNREACHABLE as error:
            server, cause = f"Redis at {keys.address(settings)}", str(error)
        if warned_at is None or monotonic() - warned_at > _REPEAT_WARNING_S:
            _log.warning(f"Waiting for {server}", cause=cause)
            pause, warned_at = _FIRST_PAUSE_S, monotonic()
        stop.wait(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_S)

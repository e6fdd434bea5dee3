"""Prometheus metrics, liveness, readiness and warnings of a worker or an aggregator."""

import time
from collections.abc import Iterable
from datetime import datetime
from http.server import ThreadingHTTPServer
from threading import Thread

import structlog
from prometheus_client import Counter, Gauge, Histogram, MetricsHandler

from fengxiang.schemas.errors import ServerError
from fengxiang.schemas.settings import Settings

STUCK_AFTER_S = 600
_REPEAT_WARNING_S = 60

RECORDS = Counter("fengxiang_records", "Records done: event, dead_letter or mention.", ["outcome"])
ABORTS = Counter("fengxiang_aborted_transactions", "Transactions whose input was read again.")
ALERTS = Counter("fengxiang_alerts", "Alerts opened.")
LAG = Gauge("fengxiang_lag", "Offsets not yet read.", ["kafka_topic", "partition"])
BATCH_RECORDS = Histogram(
    "fengxiang_batch_records", "Records in a batch.", buckets=[4**n for n in range(8)]
)
PHASE_SECONDS = Histogram("fengxiang_phase_seconds", "Time to infer, count or commit.", ["phase"])
_LATENCY_SECONDS = Histogram(
    "fengxiang_latency_seconds",
    "From a post reaching Kafka to its event (worker) or its count in Redis (aggregator).",
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2, 5, 20, 60, 600, 3600),
)


class Health:
    def __init__(self) -> None:
        self.is_ready = False
        """In its consumer group, with its servers answering."""
        self._beat_at = time.monotonic()

    def beat(self) -> None:
        self._beat_at = time.monotonic()

    @property
    def is_alive(self) -> bool:
        """Waiting for a server is alive: a restart would not help."""
        return time.monotonic() - self._beat_at < STUCK_AFTER_S


_healths: dict[str, Health] = {}
_warned_at: dict[str, float] = {}


def health_of(group: str) -> Health:
    """Of this process's loop in that consumer group."""
    return _healths.setdefault(group, Health())


def warn(message: str, **details: object) -> None:
    """At most once a minute for each message."""
    if time.monotonic() - _warned_at.get(message, -_REPEAT_WARNING_S) >= _REPEAT_WARNING_S:
        _warned_at[message] = time.monotonic()
        structlog.get_logger().warning(message, **details)


def observe_latency(received: Iterable[datetime]) -> None:
    now = time.time()
    for received_at in received:
        _LATENCY_SECONDS.observe(max(0, now - received_at.timestamp()))


def serve(settings: Settings) -> None:
    """In the background, if a port is set."""
    if settings.metrics_port is None:
        return
    try:
        server = ThreadingHTTPServer((settings.host, settings.metrics_port), _Handler)
    except OSError as error:
        raise ServerError(
            f"Cannot serve metrics on port {settings.metrics_port}: {error.strerror}."
        ) from error
    Thread(target=server.serve_forever, daemon=True).start()


class _Handler(MetricsHandler):
    def do_GET(self) -> None:  # noqa: N802
        loops = list(_healths.values())
        is_alive = all(loop.is_alive for loop in loops)
        is_ready = bool(loops) and all(loop.is_ready for loop in loops)
        checks = {"/healthz": is_alive, "/readyz": is_alive and is_ready}
        if self.path in checks:
            self.send_response(200 if checks[self.path] else 503)
            self.end_headers()
        else:
            super().do_GET()

"""What changes from moment to moment: the stream of updates, and the pipeline's state."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from threading import Lock
from time import monotonic
from typing import Generic, TypeVar

from fastapi import APIRouter
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel

from fengxiang.aggregates import keys
from fengxiang.aggregates.view import PartitionState, View
from fengxiang.schemas.aggregate import TopicTotals
from fengxiang.schemas.alert import Alert
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients
from fengxiang.workers.status import Pipeline, read_pipeline

_POLL_S = 0.25
_PIPELINE_FRESH_S = 2

Value = TypeVar("Value")


class Health(BaseModel):
    status: str = "ok"
    rebuilding: bool


class Update(BaseModel):
    topics: list[TopicTotals]
    """Those that changed; with `is_whole`, all there are."""
    is_whole: bool
    alerts: list[Alert]
    timezone: str


@dataclass(frozen=True)
class _Snapshot:
    states: list[PartitionState]
    topics: dict[str, TopicTotals]
    alerts: list[Alert]


class _Shared(Generic[Value]):
    """One read serves every open page for a while."""

    def __init__(self, read: Callable[[Value | None], Value], fresh_s: float) -> None:
        self._read, self._fresh_s = read, fresh_s
        self._lock = Lock()
        self._value: Value | None = None
        self._stale_at = 0.0

    def get(self) -> Value:
        with self._lock:
            if self._value is None or monotonic() >= self._stale_at:
                self._value = self._read(self._value)
                self._stale_at = monotonic() + self._fresh_s
            return self._value


def live_routes(settings: Settings, view: View) -> APIRouter:
    router = APIRouter(tags=["service"])

    def read_snapshot(last: _Snapshot | None) -> _Snapshot:
        states = view.states()
        if last and last.states == states:
            return _Snapshot(states, last.topics, view.alerts())
        return _Snapshot(states, {totals.topic: totals for totals in view.topics()}, view.alerts())

    snapshots = _Shared(read_snapshot, _POLL_S / 2)
    pipeline: _Shared[Pipeline] = _Shared(
        lambda _: read_pipeline(settings, clients.admin(settings), view), _PIPELINE_FRESH_S
    )

    @router.get("/api/stream", response_class=EventSourceResponse)
    async def stream() -> AsyncIterator[ServerSentEvent]:
        """An `update` at once and on each change; `unavailable` while Redis is."""
        sent: _Snapshot | None = None
        while True:
            try:
                now = await asyncio.to_thread(snapshots.get)
            except keys.FAILURES:
                sent = None
                yield ServerSentEvent(event="unavailable", data="Redis cannot be reached.")
                await asyncio.sleep(1)
                continue
            known = sent.topics if sent and sent.topics.keys() <= now.topics.keys() else None
            changed = [t for name, t in now.topics.items() if not known or known.get(name) != t]
            if sent is None or known is None or changed or sent.alerts != now.alerts:
                update = Update(
                    topics=changed,
                    is_whole=known is None,
                    alerts=now.alerts,
                    timezone=settings.timezone.key,
                )
                yield ServerSentEvent(event="update", data=update, retry=1000)
            sent = now
            await asyncio.sleep(_POLL_S)

    @router.get("/api/status")
    def status() -> Pipeline:
        """Members, lag and freshness."""
        return pipeline.get()

    @router.get("/healthz")
    def health() -> Health:
        """200 while Redis answers, 503 otherwise. It needs no token."""
        return Health(rebuilding=any(state.rebuilding for state in view.states()))

    return router

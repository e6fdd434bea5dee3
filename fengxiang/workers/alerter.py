"""Raises alerts. Of all aggregators, the one that holds the alerts topic's one partition does.

That topic is also the state: read from its start, it says which episodes are open, and the
group's offset in it says which alerts have reached every webhook.
"""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from threading import Event

from confluent_kafka import OFFSET_BEGINNING, Message
from pydantic import ValidationError

from fengxiang.aggregates import keys, rules
from fengxiang.aggregates.episodes import Episodes
from fengxiang.aggregates.rules import Signal
from fengxiang.aggregates.view import ALERTS, View
from fengxiang.aggregates.windows import MINUTE, as_datetime
from fengxiang.schemas.alert import Alert, Episode, Finding
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients, kafka_topics, monitoring
from fengxiang.workers.member import Member
from fengxiang.workers.offsets import Partition, ask_committed, log_bounds, stored
from fengxiang.workers.service import keep_running
from fengxiang.workers.transactions import Output
from fengxiang.workers.webhooks import Outbox

CHECK_EVERY_S = 2
_SILENCE: Episode = "silence", None, None


def run_alerter(settings: Settings, stop: Event) -> None:
    """Blocks until `stop` is set."""
    group, inputs = settings.group("alerters"), [settings.kafka_topic("alerts")]

    def session(transactional_id: str) -> None:
        kafka_topics.ensure_topics(settings)
        with closing(Alerter(settings)) as alerter:
            member = Member(settings, group, transactional_id, inputs, alerter, "earliest")
            with closing(member):
                while not stop.is_set():
                    alerter.step(member)

    keep_running(settings, group, session, stop)


class Alerter:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._admin = clients.admin(settings)
        self._onlooker = clients.onlooker(settings, settings.group("aggregators"))
        self._mention_partitions = list(stored(self._admin, [settings.kafka_topic("mentions")]))
        self._view = View(settings)
        self._redis = keys.connect(settings)
        self._log: Partition = settings.kafka_topic("alerts"), 0
        self._outboxes: list[Outbox] = []
        self.start_offsets({})

    def start_offsets(self, committed: dict[Partition, int | None]) -> dict[Partition, int]:
        self._close_outboxes()
        self._is_leader = self._log in committed
        self._outboxes = [Outbox(w) for w in self._settings.webhooks if self._is_leader]
        self._episodes = Episodes()
        self._position, self._delivered = 0, committed.get(self._log) or 0
        self._volumes: dict[str, int] = {}
        self._input_mark: int | None = None
        self._input_moved_at = self._check_at = time.time()
        return dict.fromkeys(committed, OFFSET_BEGINNING)

    def read(self, message: Message) -> tuple[None, int]:
        offset = message.offset() or 0
        with suppress(ValidationError):
            alert = Alert.model_validate_json(message.value() or b"")
            self._episodes.take(alert, time.time())
            if alert.state == "open" and offset >= self._delivered:
                for outbox in self._outboxes:
                    outbox.add(offset, alert)
        return None, 1

    def step(self, member: Member[None]) -> None:
        batch = member.read_batch(1000, 0)
        if not self._is_leader:
            return
        self._position = batch.next_offsets.get(self._log, self._position)
        if not batch.items and time.time() < self._check_at:
            return
        # Only with the whole log in hand, or an open episode would be opened again.
        if self._position < log_bounds(self._admin, [self._log])[self._log].stop:
            return
        shown = ALERTS.dump_json(self._episodes.newest_first())
        self._redis.set(keys.alerts_key(self._settings.namespace), shown)

        started = time.time()
        alerts = self._changes(started)
        # With very many busy topics, checks thin out and leave the counting its time.
        self._check_at = time.time() + max(CHECK_EVERY_S, 4 * (time.time() - started))
        pending = (outbox.oldest_pending() for outbox in self._outboxes)
        delivered = min(
            (offset for offset in pending if offset is not None), default=self._position
        )
        if alerts or delivered > self._delivered:
            outputs = [
                Output(self._log[0], alert.id.encode(), alert.model_dump_json().encode())
                for alert in alerts
            ]
            if member.commit(outputs, {self._log: max(delivered, self._delivered)}):
                self._delivered = max(delivered, self._delivered)
                monitoring.ALERTS.inc(sum(alert.state == "open" for alert in alerts))

    def close(self) -> None:
        self._close_outboxes()
        self._onlooker.close()

    def _close_outboxes(self) -> None:
        for outbox in self._outboxes:
            outbox.close()

    def _changes(self, now: float) -> list[Alert]:
        enriched = stored(self._admin, [self._settings.kafka_topic("enriched")])
        mark = sum(log.stop for log in enriched.values())
        has_moved = self._input_mark not in (None, mark)
        self._input_mark = mark
        if has_moved:
            self._input_moved_at = now
        signals = [*self._silence(now), *self._topic_signals(now)]
        return self._episodes.changes(signals, now, [_SILENCE] if has_moved else [])

    def _silence(self, now: float) -> Iterator[Signal]:
        limit = self._settings.silence_minutes
        if limit and self._input_mark:
            finding = Finding(
                kind="silence",
                topic=None,
                subject=None,
                figure=None,
                start=as_datetime(int(self._input_moved_at)),
                end=as_datetime(int(now)),
                observed=limit,
                expected=0,
                sample=0,
            )
            yield Signal((now - self._input_moved_at) / (limit * MINUTE), finding)

    def _topic_signals(self, now: float) -> list[Signal]:
        # Kafka's offsets, since a Redis that was just flushed does not know that it is behind.
        published = ask_committed(self._onlooker, self._mention_partitions)
        before = dict(enumerate(state.applied for state in self._view.states()))
        found = {
            topic.name: (topic, rules.signals(self._view, topic, now))
            for topic in self._view.counted_topics()
            if topic.volume >= rules.MIN_POSTS and topic.volume != self._volumes.get(topic.name)
        }
        after = dict(enumerate(state.applied for state in self._view.states()))
        rebuilding = {
            n
            for (_, n), offset in published.items()
            if min(before.get(n, 0), after.get(n, 0)) < offset
        }
        signals = []
        for topic, own in found.values():
            if topic.partition not in rebuilding:
                self._volumes[topic.name] = topic.volume
                signals += own
        return signals

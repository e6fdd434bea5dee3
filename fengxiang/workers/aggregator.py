"""The aggregator: counts mentions in Redis, and publishes the totals that changed.

Kafka and Redis cannot commit together, so each partition has two offsets: how far Redis has
`applied` it, and how far its totals are `published`. docs/architecture.md gives the protocol.
"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from threading import Event
from time import monotonic

import structlog
from confluent_kafka import Message

from fengxiang.aggregates import keys
from fengxiang.aggregates.store import Applied, OffsetMismatchError, Store
from fengxiang.aggregates.windows import Window
from fengxiang.schemas.aggregate import Counts
from fengxiang.schemas.errors import StoredStateError
from fengxiang.schemas.mention import BACKFILL
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients, kafka_topics, monitoring
from fengxiang.workers.member import Batch, Member
from fengxiang.workers.offsets import Partition, log_bounds
from fengxiang.workers.pieces import Piece, pieces_of
from fengxiang.workers.service import keep_running
from fengxiang.workers.transactions import Output

BATCH_MENTIONS = 12_000
BATCH_WAIT_S = 0.02
CHECK_REDIS_EVERY_S = 1.0
# A larger message counts as several, which bounds a batch's memory.
_BYTES_PER_MENTION = 4096

_log = structlog.get_logger()


@dataclass
class Progress:
    """One partition, for the length of one assignment."""

    applied: int
    published: int
    position: int
    unpublished: dict[Window, Counts] = field(default_factory=dict)
    expired: list[Window] = field(default_factory=list)

    @property
    def is_publishable(self) -> bool:
        # Totals from beyond the position would have to go down again after a rebuild.
        return self.position > self.published and self.position == self.applied


def run_aggregator(settings: Settings, stop: Event) -> None:
    """Blocks until `stop` is set. Raises StoredStateError where going on would miscount."""
    group, inputs = settings.group("aggregators"), [settings.kafka_topic("mentions")]

    def session(transactional_id: str) -> None:
        kafka_topics.ensure_topics(settings)
        kafka_topics.check_mentions_are_kept(settings)
        with closing(keys.connect(settings)) as client:
            store = Store(client, settings)
            store.check_nothing_is_evicted()
            aggregator = Aggregator(settings, store)
            member = Member(settings, group, transactional_id, inputs, aggregator, "error")
            _log.info("Aggregator started")
            with closing(member):
                while not stop.is_set():
                    batch = member.read_batch(BATCH_MENTIONS, BATCH_WAIT_S)
                    try:
                        aggregator.apply(batch)
                        aggregator.publish(member)
                    except OffsetMismatchError:
                        _log.warning("Redis has changed; resuming from what it holds")
                        member.rewind()

    keep_running(settings, group, session, stop)


class Aggregator:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings = settings
        self._store = store
        self._admin = clients.admin(settings)
        self._mentions = settings.kafka_topic("mentions")
        self._progress: dict[int, Progress] = {}
        self._checked_at = monotonic()
        self._warned_of_limit = False
        self.check_layout()

    def check_layout(self) -> None:
        self._layout = kafka_topics.id_and_partitions(self._admin, self._mentions)
        self._store.claim_layout(*self._layout)

    def start_offsets(self, committed: dict[Partition, int | None]) -> dict[Partition, int]:
        self._progress = {}
        if committed:
            self.check_layout()
        for partition, log in log_bounds(self._admin, list(committed)).items():
            published = committed[partition] or 0
            applied = self._store.resume(partition[1], published)
            if not log.start <= applied <= log.stop:
                raise StoredStateError(
                    f"Redis has counted partition {partition[1]} of {self._mentions} up to offset "
                    f"{applied}, but Kafka holds only {log.start} to {log.stop}. Restore a Redis "
                    "backup from that range, or start anew under another FENGXIANG_NAMESPACE."
                )
            position = max(log.start, min(applied, published))
            self._progress[partition[1]] = Progress(applied, published, position)
        return {(self._mentions, n): progress.position for n, progress in self._progress.items()}

    def read(self, message: Message) -> tuple[Message, int]:
        return message, 1 + len(message) // _BYTES_PER_MENTION

    def apply(self, batch: Batch[Message]) -> None:
        """Raises OffsetMismatchError if Redis is not as this process left it."""
        if batch.next_offsets:
            self._count(batch)
        # An idle partition applies nothing, so a flush would go unnoticed there.
        if monotonic() - self._checked_at > CHECK_REDIS_EVERY_S:
            self._checked_at = monotonic()
            # With every offset at 0 a flush shows in none, yet readers need the layout.
            self._store.claim_layout(*self._layout)
            expected = [progress.applied for progress in self._progress.values()]
            if self._store.applied(list(self._progress)) != expected:
                raise OffsetMismatchError

    def publish(self, member: Member[Message]) -> None:
        ready = {n: progress for n, progress in self._progress.items() if progress.is_publishable}
        if ready:
            outputs = [output for progress in ready.values() for output in self._outputs(progress)]
            offsets = {(self._mentions, n): progress.position for n, progress in ready.items()}
            if not member.commit(outputs, offsets):
                return
            for progress in ready.values():
                progress.published = progress.position
                progress.unpublished = {}
        for number, progress in self._progress.items():
            if progress.expired and progress.applied <= progress.published:
                self._store.forget(number, progress.expired)
                progress.expired = []

    @monitoring.PHASE_SECONDS.labels("count").time()
    def _count(self, batch: Batch[Message]) -> None:
        # Redis counts one piece while the next is parsed.
        redis_thread, started = ThreadPoolExecutor(1), []
        reached = {number: progress.applied for number, progress in self._progress.items()}
        try:
            for piece in pieces_of(batch):
                number, records, next_offset = piece
                count = self._store.prepare(number, reached[number], next_offset, records)
                started.append((piece, redis_thread.submit(count)))
                reached[number] = max(reached[number], next_offset)
            for piece, counting in started:
                self._advance(piece, counting.result())
        finally:
            redis_thread.shutdown(cancel_futures=True)

    def _advance(self, piece: Piece, applied: Applied) -> None:
        progress = self._progress[piece.partition]
        first_new = max(progress.applied, progress.published)
        new = [record.mention for record in piece.records if record.offset >= first_new]
        monitoring.RECORDS.labels("mention").inc(len(new))
        monitoring.observe_latency(m.received_at for m in new if BACKFILL not in m.flags)
        progress.applied = max(progress.applied, piece.next_offset)
        progress.position = piece.next_offset
        progress.expired = applied.expired
        if piece.next_offset > progress.published:
            progress.unpublished |= applied.totals
        if applied.refused and not self._warned_of_limit:
            self._warned_of_limit = True
            _log.warning("Too many topics: new ones go uncounted; see max_producer_topics")

    def _outputs(self, progress: Progress) -> list[Output]:
        kafka_topic = self._settings.kafka_topic("aggregates")
        outputs = []
        for window, counts in (progress.unpublished | dict.fromkeys(progress.expired)).items():
            aggregate = window.aggregate(counts or Counts())
            value = aggregate.model_dump_json().encode() if counts else None
            outputs.append(Output(kafka_topic, aggregate.key(), value))
        return outputs

"""The worker: each input record becomes one enriched event or one dead letter."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from threading import Event
from time import monotonic

import structlog
from confluent_kafka import OFFSET_BEGINNING, Message

from fengxiang.ingest.posts import PostParser
from fengxiang.models.analyzer import Analyzer
from fengxiang.models.enricher import Task, plan
from fengxiang.schemas.dead_letter import Origin
from fengxiang.schemas.errors import BadPostError
from fengxiang.schemas.event import EnrichedEvent
from fengxiang.schemas.settings import Settings
from fengxiang.workers import kafka_topics, monitoring
from fengxiang.workers.dead_letters import dead_letter
from fengxiang.workers.isolation import check_model, enrich_each
from fengxiang.workers.member import Member
from fengxiang.workers.mentions import Mentions
from fengxiang.workers.offsets import Partition
from fengxiang.workers.records import origin_of, post_of
from fengxiang.workers.service import keep_running
from fengxiang.workers.transactions import Output
from fengxiang.workers.watch_list import WatchList

# Bulk that the model never reads counts against a batch too, which bounds its memory.
_BYTES_PER_TOKEN = 64
_UNREADABLE_COST = 8
# A slow model gets smaller batches, so that a rebalance or a stop loses little time.
_LONGEST_BATCH_S = 1.5
# A fast one gets larger batches behind a backlog, so that it commits less often.
_MOST_GROWTH = 32

_log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class Record:
    message: Message
    origin: Origin
    task: Task | BadPostError


def run_worker(settings: Settings, analyzer: Analyzer, stop: Event) -> None:
    """Blocks until `stop` is set, then commits the batch in hand and leaves the group."""
    check_model(analyzer)
    group, committed = settings.group("workers"), 0

    def session(transactional_id: str) -> None:
        nonlocal committed
        kafka_topics.ensure_topics(settings)
        kafka_topics.check_inputs_exist(settings)
        kafka_topics.check_mentions_are_kept(settings)
        with closing(WatchList(settings)) as watch_list, ThreadPoolExecutor(1) as model_thread:
            worker = Worker(settings, analyzer, watch_list, model_thread)
            inputs = settings.input_topics
            member = Member(settings, group, transactional_id, inputs, worker, "earliest")
            _log.info(
                "Worker started", model=analyzer.model, runtime=type(analyzer.runtime).__name__
            )
            with closing(member):
                while not stop.is_set():
                    committed += worker.step(member)

    monitoring.serve(settings)
    keep_running(settings, group, session, stop)
    _log.info("Worker stopped", records=committed)


class Worker:
    def __init__(
        self,
        settings: Settings,
        analyzer: Analyzer,
        watch_list: WatchList,
        model_thread: ThreadPoolExecutor,
    ) -> None:
        self._settings = settings
        self._analyzer = analyzer
        self._watch_list = watch_list
        self._model_thread = model_thread
        self._parser = PostParser(settings.fields)
        self._mentions = Mentions(settings.synonyms, watch_list.revision)
        self._max_bytes = kafka_topics.max_output_bytes(settings)
        self._budget = settings.batch_tokens or analyzer.runtime.batch_tokens
        self._full_budget = settings.batch_tokens or _MOST_GROWTH * self._budget

    def step(self, member: Member[Record]) -> int:
        """Reads, enriches and commits one batch. Returns the number of records committed."""
        batch = member.read_batch(self._budget, self._settings.batch_wait_ms / 1000)
        if not batch.next_offsets:
            self._watch_list.refresh()
            return 0
        # Inference comes first, so that the transaction is open only briefly.
        started = monotonic()
        work = self._model_thread.submit(self._outputs, batch.items)
        is_still_ours = member.stay_in_group(work)
        outputs = work.result()
        self._watch_list.refresh()
        if monotonic() - started > _LONGEST_BATCH_S:
            self._budget = max(1, min(self._budget, batch.cost) // 2)
        elif monotonic() - started < _LONGEST_BATCH_S / 3 and batch.cost >= self._budget:
            self._budget = min(self._full_budget, 2 * self._budget)
        if not (is_still_ours and member.commit(outputs, batch.next_offsets)):
            return 0
        self._report(batch.items, outputs)
        return len(batch.items)

    def start_offsets(self, committed: dict[Partition, int | None]) -> dict[Partition, int]:
        return {
            p: OFFSET_BEGINNING if offset is None else offset for p, offset in committed.items()
        }

    def read(self, message: Message) -> tuple[Record, int]:
        origin = origin_of(message)
        bulk = len(message) // _BYTES_PER_TOKEN
        try:
            post = post_of(message, origin, self._parser)
        except BadPostError as error:
            # A fresh error, since the raised one's traceback would keep the parsed value alive.
            return Record(message, origin, BadPostError(str(error))), _UNREADABLE_COST + bulk
        watched, limit = self._watch_list.matcher, self._settings.max_topics_per_post
        task = plan(post, origin.timestamp, watched, limit)
        return Record(message, origin, task), task.tokens + bulk

    @monitoring.PHASE_SECONDS.labels("infer").time()
    def _outputs(self, records: list[Record]) -> list[Output]:
        tasks = [record.task for record in records if isinstance(record.task, Task)]
        results = iter(enrich_each(self._analyzer, tasks))
        outputs = []
        for record in records:
            result = next(results) if isinstance(record.task, Task) else record.task
            if isinstance(record.task, Task) and isinstance(result, EnrichedEvent):
                outputs += self._enriched(record, record.task, result)
            else:
                outputs.append(self._dead_letter(record, str(result)))
        return outputs

    def _enriched(self, record: Record, task: Task, event: EnrichedEvent) -> list[Output]:
        enriched = self._settings.kafka_topic("enriched")
        mentions = self._settings.kafka_topic("mentions")
        outputs = [Output(enriched, event.id.encode(), event.model_dump_json().encode())]
        outputs += (
            Output(mentions, mention.topic.encode(), mention.model_dump_json().encode())
            for mention in self._mentions.of(task, event)
        )
        # The broker would refuse it on every try, and stall the partition for good.
        if (size := max(len(output.value or b"") for output in outputs)) > self._max_bytes:
            reason = f"its event of {size:,} bytes is over the limit of {self._max_bytes:,}"
            return [self._dead_letter(record, reason)]
        return outputs

    def _dead_letter(self, record: Record, reason: str) -> Output:
        letter = dead_letter(record.message.value(), record.origin, reason, self._max_bytes)
        return Output(
            self._settings.kafka_topic("dead-letters"), str(record.origin).encode(), letter
        )

    def _report(self, records: list[Record], outputs: list[Output]) -> None:
        dead_letters = self._settings.kafka_topic("dead-letters")
        dead = sum(output.kafka_topic == dead_letters for output in outputs)
        if dead:
            monitoring.warn("Writing dead letters; see `fengxiang dead-letters list`")
        monitoring.RECORDS.labels("dead_letter").inc(dead)
        monitoring.RECORDS.labels("event").inc(len(records) - dead)
        monitoring.observe_latency(record.origin.timestamp for record in records)

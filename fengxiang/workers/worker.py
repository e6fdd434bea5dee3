"""The worker: each input record becomes one enriched event or one dead letter."""

from contextlib import closing
from threading import Event

import structlog
from confluent_kafka import OFFSET_BEGINNING, Message

from fengxiang.ingest.posts import PostParser, parse_json
from fengxiang.models.analyzer import Analyzer
from fengxiang.models.enricher import Task, enrich, plan
from fengxiang.schemas.errors import BadPostError
from fengxiang.schemas.event import EnrichedEvent
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients, kafka_topics
from fengxiang.workers.dead_letters import dead_letter
from fengxiang.workers.member import Member, Output, Partition
from fengxiang.workers.mentions import mentions_of
from fengxiang.workers.service import keep_running
from fengxiang.workers.watch_list import WatchList

# Bulk that the model never reads counts against a batch too, which bounds its memory.
_BYTES_PER_TOKEN = 64
_UNREADABLE_COST = 8

Item = tuple[Message, Task | BadPostError]

_log = structlog.get_logger()


def run_worker(settings: Settings, analyzer: Analyzer, stop: Event) -> None:
    """Blocks until `stop` is set, then commits the batch in hand and leaves the group."""
    committed = 0

    def session(transactional_id: str) -> None:
        nonlocal committed
        kafka_topics.ensure_topics(settings)
        kafka_topics.check_inputs_exist(settings)
        kafka_topics.check_mentions_are_kept(settings)
        budget = settings.batch_tokens or analyzer.runtime.batch_tokens
        with closing(WatchList(settings)) as watch_list:
            worker = Worker(settings, analyzer, watch_list)
            group, inputs = settings.group("workers"), settings.input_topics
            member = Member(settings, group, transactional_id, inputs, worker, "earliest")
            _log.info(
                "Worker started", model=analyzer.model, runtime=type(analyzer.runtime).__name__
            )
            with closing(member):
                while not stop.is_set():
                    watch_list.refresh()
                    batch = member.read_batch(budget, settings.batch_wait_ms / 1000)
                    # Inference comes first, so that the transaction is open only briefly.
                    outputs = worker.outputs(batch.items)
                    if batch.next_offsets and member.commit(outputs, batch.next_offsets):
                        committed += len(batch.items)

    keep_running(settings, session, stop)
    _log.info("Worker stopped", records=committed)


class Worker:
    def __init__(self, settings: Settings, analyzer: Analyzer, watch_list: WatchList) -> None:
        self._settings = settings
        self._analyzer = analyzer
        self._watch_list = watch_list
        self._parser = PostParser(settings.fields)
        self._max_bytes = kafka_topics.max_output_bytes(settings)

    def start_offsets(self, committed: dict[Partition, int | None]) -> dict[Partition, int]:
        return {
            p: OFFSET_BEGINNING if offset is None else offset for p, offset in committed.items()
        }

    def read(self, message: Message) -> tuple[Item, int]:
        value = message.value()
        bulk = len(value or b"") // _BYTES_PER_TOKEN
        received_at = clients.timestamp(message)
        try:
            if not value:
                raise BadPostError("the message has no value")
            post = self._parser.parse(
                parse_json(value),
                lambda _: ":".join(map(str, clients.coordinates(message))),
                received_at,
            )
        except BadPostError as error:
            return (message, error), _UNREADABLE_COST + bulk
        task = plan(post, received_at, self._watch_list.matcher, self._settings.max_topics_per_post)
        return (message, task), task.tokens + bulk

    def outputs(self, items: list[Item]) -> list[Output]:
        tasks = [task for _, task in items if isinstance(task, Task)]
        events = iter(enrich(self._analyzer, tasks))
        outputs = []
        for message, task in items:
            if isinstance(task, Task):
                outputs += self._enriched(message, task, next(events))
            else:
                outputs.append(self._dead_letter(message, str(task)))
        return outputs

    def _enriched(self, message: Message, task: Task, event: EnrichedEvent) -> list[Output]:
        enriched = self._settings.kafka_topic("enriched")
        mentions = self._settings.kafka_topic("mentions")
        outputs = [Output(enriched, event.id.encode(), event.model_dump_json().encode())]
        outputs += (
            Output(mentions, mention.topic.encode(), mention.model_dump_json().encode())
            for mention in mentions_of(task, event, self._watch_list.revision)
        )
        # The broker would refuse it on every try, and stall the partition for good.
        if (size := max(len(output.value or b"") for output in outputs)) > self._max_bytes:
            reason = f"its event of {size:,} bytes is over the limit of {self._max_bytes:,}"
            return [self._dead_letter(message, reason)]
        return outputs

    def _dead_letter(self, message: Message, reason: str) -> Output:
        origin = ":".join(map(str, clients.coordinates(message)))
        _log.warning("Dead letter", origin=origin)
        letter = dead_letter(message, reason, self._max_bytes)
        return Output(self._settings.kafka_topic("dead-letters"), origin.encode(), letter)

"""The watched topics. They live in a compacted Kafka topic, so they outlast Redis."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager

import structlog
from confluent_kafka import Message, TopicPartition
from pydantic import ValidationError

from fengxiang.ingest.matching import TopicMatcher
from fengxiang.schemas.errors import BadPostError, BadTopicError, summarize
from fengxiang.schemas.settings import Settings
from fengxiang.schemas.topic import Topic, TopicRecord
from fengxiang.workers import clients
from fengxiang.workers.kafka_topics import ensure_topics
from fengxiang.workers.sender import Sender

_log = structlog.get_logger()


@contextmanager
def open_watch_list(settings: Settings) -> Iterator["WatchList"]:
    ensure_topics(settings)
    with closing(WatchList(settings)) as watch_list:
        yield watch_list


class WatchList:
    def __init__(self, settings: Settings) -> None:
        """Blocks until the whole list is read."""
        self.records: dict[str, TopicRecord] = {}
        self._matcher: TopicMatcher | None = None
        self._settings = settings
        self._consumer = clients.consumer(settings, settings.group("readers"))
        self._consumer.assign([TopicPartition(settings.kafka_topic("topics"), 0, 0)])
        while not clients.is_end(message := clients.next_message(self._consumer)):
            self._take(message)

    @property
    def watched(self) -> list[Topic]:
        return [record.topic for record in self.records.values() if record.watched]

    @property
    def matcher(self) -> TopicMatcher:
        if self._matcher is None:
            self._matcher = TopicMatcher(self.watched)
        return self._matcher

    def revision(self, name: str) -> int | None:
        record = self.records.get(name)
        return record.revision if record and record.watched else None

    def refresh(self) -> None:
        """Takes in the changes that have arrived, without waiting for more."""
        while (message := self._consumer.poll(0)) is not None:
            if not clients.is_end(message):
                self._take(message)

    def add(self, topics: Sequence[Topic]) -> None:
        """Watches the topics, or replaces their rules. Refuses all if any is refused."""
        for topic in topics:
            earlier = self.records.get(topic.name)
            if earlier and earlier.topic.target != topic.target:
                raise BadTopicError(
                    f"The counts of {topic.name} measure stance toward “{earlier.topic.target}”. "
                    "Keep that statement, or watch the new one under a new name."
                )
        self._write(topics, watched=True)

    def check_watched(self, names: Iterable[str]) -> None:
        if unknown := [name for name in names if self.revision(name) is None]:
            raise BadTopicError(f"{unknown[0]} is not watched; see `fengxiang topics list`.")

    def remove(self, names: Sequence[str]) -> None:
        self.check_watched(names)
        self._write([self.records[name].topic for name in names], watched=False)

    def close(self) -> None:
        self._consumer.close()

    def _write(self, topics: Sequence[Topic], watched: bool) -> None:
        with Sender(self._settings, "topics") as sender:
            for topic in topics:
                earlier = self.records.get(topic.name)
                if not earlier or (earlier.topic, earlier.watched) != (topic, watched):
                    revision = earlier.revision + 1 if earlier else 1
                    record = TopicRecord(topic=topic, revision=revision, watched=watched)
                    try:
                        sender.send(topic.name.encode(), record.model_dump_json().encode())
                    except BadPostError as error:
                        raise BadTopicError(f"The rule of {topic.name} is {error}.") from error

    def _take(self, message: Message) -> None:
        try:
            record = TopicRecord.model_validate_json(message.value() or b"")
        except ValidationError as error:
            _log.warning("Skipped a topic record", offset=message.offset(), cause=summarize(error))
        else:
            self.records[record.topic.name] = record
            self._matcher = None

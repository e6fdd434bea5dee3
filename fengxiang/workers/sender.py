"""Publishing outside a transaction, with every delivery checked."""

from types import TracebackType
from typing import Any, Self

from confluent_kafka import KafkaError, KafkaException, Message

from fengxiang.ingest.posts import to_message
from fengxiang.schemas.errors import BadPostError
from fengxiang.schemas.post import Post
from fengxiang.schemas.settings import Settings, Stream
from fengxiang.workers import clients

# Small enough for a topic with a low size limit.
_BATCH_BYTES = 16_384


class Sender:
    """Leaving the `with` block waits for Kafka, and raises KafkaException if any send failed."""

    def __init__(self, settings: Settings, stream: Stream = "posts") -> None:
        self.delivered = 0
        self._failure: KafkaError | None = None
        self._kafka_topic = settings.kafka_topic(stream)
        self._producer = clients.producer(settings, batch_bytes=_BATCH_BYTES)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._producer.flush()
        if error is None and self._failure:
            raise KafkaException(self._failure)

    def send(self, key: bytes | None, value: bytes | None, **options: Any) -> None:
        """Raises BadPostError if the message is too large."""
        if self._failure:
            raise KafkaException(self._failure)
        try:
            clients.publish(
                self._producer, self._kafka_topic, key, value, on_delivery=self._settled, **options
            )
        except KafkaException as error:
            if error.args[0].code() != KafkaError.MSG_SIZE_TOO_LARGE:
                raise
            raise BadPostError(f"over the limit of {clients.MAX_MESSAGE_BYTES:,} bytes") from error
        self._producer.poll(0)

    def send_post(self, post: Post) -> None:
        self.send(post.id.encode(), to_message(post))

    def _settled(self, error: KafkaError | None, message: Message) -> None:
        self.delivered += error is None
        self._failure = self._failure or error

"""A Kafka record as a post."""

from contextlib import suppress
from datetime import UTC, datetime

from confluent_kafka import Message
from pydantic import ValidationError

from fengxiang.ingest.posts import PostParser, parse_json
from fengxiang.schemas.dead_letter import Origin
from fengxiang.schemas.errors import BadPostError
from fengxiang.schemas.post import Post
from fengxiang.workers import clients

ORIGIN_HEADER = "fengxiang-origin"
_PLAUSIBLE_MS = range(631_152_000_000, 32_503_680_000_000)  # the years 1990 to 2999


def origin_of(message: Message) -> Origin:
    """Where and when the record first reached Kafka, so that a replay decides the same way.

    A dead letter that is sent again brings its first origin along, and so keeps its id and time.
    """
    if resent := dict(message.headers() or ()).get(ORIGIN_HEADER):
        with suppress(ValidationError):
            return Origin.model_validate_json(resent)
    kafka_topic, partition, offset = clients.coordinates(message)
    _, milliseconds = message.timestamp()
    is_plausible = milliseconds in _PLAUSIBLE_MS
    time = datetime.fromtimestamp(milliseconds / 1000, UTC) if is_plausible else datetime.now(UTC)
    return Origin(kafka_topic=kafka_topic, partition=partition, offset=offset, timestamp=time)


def post_of(message: Message, origin: Origin, parser: PostParser) -> Post:
    """Raises BadPostError."""
    if not (value := message.value()):
        raise BadPostError("the message has no value")
    return parser.parse(parse_json(value), lambda _: str(origin), origin.timestamp)

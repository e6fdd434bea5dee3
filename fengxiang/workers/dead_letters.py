"""What becomes of a message that gives no event."""

import hashlib
from base64 import b64encode

from confluent_kafka import Message

from fengxiang.schemas.dead_letter import DeadLetter, Origin
from fengxiang.workers import clients

_PREFIX_BYTES = 1024
_REASON_CHARS = 500


def dead_letter(message: Message, reason: str, max_bytes: int) -> bytes:
    kafka_topic, partition, offset = clients.coordinates(message)
    value = message.value()
    letter = DeadLetter(
        reason=reason[:_REASON_CHARS].encode(errors="replace").decode(),
        origin=Origin(
            kafka_topic=kafka_topic,
            partition=partition,
            offset=offset,
            timestamp=clients.timestamp(message),
        ),
        value_base64=None if value is None else b64encode(value).decode(),
        size=len(value or b""),
        sha256=hashlib.sha256(value or b"").hexdigest(),
    )
    if value and len(letter.model_dump_json().encode()) > max_bytes:
        letter.value_base64 = b64encode(value[:_PREFIX_BYTES]).decode()
        letter.truncated = True
    return letter.model_dump_json().encode()

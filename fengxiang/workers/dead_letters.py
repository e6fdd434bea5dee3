"""Messages that gave no event: writing them down, listing them, and sending them again."""

import hashlib
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import closing

from confluent_kafka import TopicPartition

from fengxiang.schemas.dead_letter import DeadLetter, Origin
from fengxiang.schemas.errors import BadPostError
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients
from fengxiang.workers.offsets import Partition, committed_offsets, read_ranges, stored
from fengxiang.workers.records import ORIGIN_HEADER
from fengxiang.workers.sender import Sender

_PREFIX_BYTES = 1024
_REASON_CHARS = 500


def dead_letter(value: bytes | None, origin: Origin, reason: str, max_bytes: int) -> bytes:
    letter = DeadLetter(
        reason=reason[:_REASON_CHARS].encode(errors="replace").decode(),
        origin=origin,
        value_base64=None if value is None else b64encode(value).decode(),
        size=len(value or b""),
        sha256=hashlib.sha256(value or b"").hexdigest(),
    )
    if value and len(letter.model_dump_json().encode()) > max_bytes:
        letter.value_base64 = b64encode(value[:_PREFIX_BYTES]).decode()
        letter.truncated = True
    return letter.model_dump_json().encode()


class DeadLetters:
    """Those that there are now and that were not yet sent again; or else all."""

    def __init__(self, settings: Settings, resent_too: bool = False) -> None:
        self._settings = settings
        self._admin = clients.admin(settings)
        logs = stored(self._admin, [settings.kafka_topic("dead-letters")])
        resent = {} if resent_too else committed_offsets(settings, settings.group("resend"), logs)
        self._ranges: dict[Partition, range] = {
            partition: range(max(log.start, resent.get(partition, 0)), log.stop)
            for partition, log in logs.items()
        }

    def __iter__(self) -> Iterator[DeadLetter]:
        for message in read_ranges(self._settings, self._ranges):
            yield DeadLetter.model_validate_json(message.value() or b"")

    def resend(self) -> tuple[int, list[str]]:
        """To `<namespace>.posts`. Returns how many went, and why any other could not."""
        failures = []
        with Sender(self._settings) as sender:
            for letter in self:
                headers = [(ORIGIN_HEADER, letter.origin.model_dump_json())]
                try:
                    sender.send(str(letter.origin).encode(), self._value(letter), headers=headers)
                except BadPostError as error:
                    failures.append(f"{letter.origin}: {error}")
        if ends := [TopicPartition(*p, offsets.stop) for p, offsets in self._ranges.items()]:
            with closing(clients.consumer(self._settings, self._settings.group("resend"))) as group:
                group.commit(offsets=ends, asynchronous=False)
        return sender.delivered, failures

    def _value(self, letter: DeadLetter) -> bytes | None:
        if not letter.truncated:
            return None if letter.value_base64 is None else b64decode(letter.value_base64)
        origin = letter.origin
        partition = origin.kafka_topic, origin.partition
        if origin.offset in stored(self._admin, [origin.kafka_topic]).get(partition, ()):
            only = {partition: range(origin.offset, origin.offset + 1)}
            for message in read_ranges(self._settings, only):
                return message.value()
        raise BadPostError("the letter holds only its start, and Kafka has deleted the rest")

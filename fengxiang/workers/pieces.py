"""A batch of Kafka messages as mentions, in pieces that Redis counts one at a time."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import structlog
from confluent_kafka import Message
from pydantic import ValidationError

from fengxiang.aggregates.batches import LoggedMention
from fengxiang.schemas.errors import StoredStateError, summarize
from fengxiang.schemas.mention import Mention
from fengxiang.workers.member import Batch

# Redis answers nobody else while it counts a piece.
PIECE_MENTIONS = 1500

_log = structlog.get_logger()


class Piece(NamedTuple):
    partition: int
    records: list[LoggedMention]
    next_offset: int


def pieces_of(batch: Batch[Message]) -> Iterator[Piece]:
    """A partition's pieces cover its offsets with no gap. Each is parsed when it is asked for."""
    by_partition = defaultdict(list)
    for message in batch.items:
        by_partition[message.partition()].append(message)
    for (_, number), next_offset in batch.next_offsets.items():
        messages = by_partition[number]
        for start in range(0, max(1, len(messages)), PIECE_MENTIONS):
            end = start + PIECE_MENTIONS
            records = [record for own in messages[start:end] if (record := _logged(own))]
            reach = messages[end].offset() if end < len(messages) else next_offset
            yield Piece(number, records, reach or 0)


def _logged(message: Message) -> LoggedMention | None:
    offset = message.offset() or 0
    try:
        mention = Mention.model_validate_json(message.value() or b"")
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("version",):
            raise StoredStateError("A newer worker wrote a mention; upgrade Fengxiang.") from error
        cause = summarize(error)
        _log.warning("Not a mention", partition=message.partition(), offset=offset, cause=cause)
        return None
    return LoggedMention(offset, message.timestamp()[1] // 1000, mention)

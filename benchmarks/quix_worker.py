"""A worker on Quix Streams in exactly-once mode, with a constant for a model.

`bare` copies fields from a post into an event and a mention. `full` makes them with our own code
for parsing, cleaning and matching, so that only the Kafka plumbing differs.
"""

import json
import sys
from datetime import UTC, datetime
from typing import Any

from quixstreams import Application

from benchmarks.constant_worker import replace_the_model
from fengxiang import Analyzer
from fengxiang.ingest.matching import TopicMatcher
from fengxiang.ingest.posts import PostParser, parse_json
from fengxiang.models.enricher import enrich, plan
from fengxiang.schemas.settings import Settings
from fengxiang.workers.mentions import Mentions


def main(mode: str) -> None:
    settings = Settings()
    replace_the_model()
    analyzer, parser = Analyzer.from_settings(settings), PostParser()
    matcher, mentions = TopicMatcher([]), Mentions({})

    def full(value: bytes) -> tuple[bytes, bytes]:
        now = datetime.now(UTC)
        task = plan(parser.parse(parse_json(value), str, now), now, matcher, 1)
        [event] = enrich(analyzer, [task])
        [mention] = mentions.of(task, event)
        return event.model_dump_json().encode(), mention.model_dump_json().encode()

    event, mention = map(json.loads, full('{"text": "好", "topic": "好", "id": "1"}'.encode()))

    def bare(post: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        return (
            event | {"id": post["id"], "text": post["text"]},
            mention | {"id": post["id"], "topic": post["topic"], "excerpt": post["text"][:200]},
        )

    app = Application(
        broker_address=settings.kafka,
        consumer_group=settings.group("workers"),
        processing_guarantee="exactly-once",
        auto_offset_reset="earliest",
        commit_interval=0.25,
        consumer_extra_config={"fetch.queue.backoff.ms": 10},
        producer_extra_config={"retry.backoff.ms": 10},
    )
    form = "json" if mode == "bare" else "bytes"
    frame = app.dataframe(app.topic(settings.kafka_topic("posts"), value_deserializer=form))
    pairs = frame.apply(bare if mode == "bare" else full)
    outputs = settings.kafka_topic("enriched"), settings.kafka_topic("mentions")
    for index, name in enumerate(outputs):
        pairs.apply(lambda pair, i=index: pair[i]).to_topic(app.topic(name, value_serializer=form))
    app.run()


if __name__ == "__main__":
    main(sys.argv[1])

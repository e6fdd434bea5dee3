"""Seeded input for the harness, and the audit of what became of it."""

import json
import random
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from threading import Event, Thread

from kafka import KafkaProducer

from tests.support.stack import WentDownError, recount

TOPICS = [f"话题{n}" for n in range(20)]
UNREADABLE = b'{"text":', b"\xff\xfe", b"[]", b"", b'{"id": "no text"}'
NEAR_THE_LIMIT = 1_047_000


def values(rng):
    """Without end: posts of all ages, repeats, unreadable values and very large ones."""
    now, sent = datetime.now(UTC), []
    ages = [timedelta(minutes=5), timedelta(hours=20), timedelta(days=700), timedelta(days=-3)]
    while True:
        kind = rng.random()
        if kind < 0.02:
            yield rng.choice(UNREADABLE)
        elif kind < 0.0205:
            yield b"x" * NEAR_THE_LIMIT
        elif kind < 0.12 and sent:
            yield json.dumps(rng.choice(sent) | {"likes": rng.randrange(99)}).encode()
        else:
            post = {
                "id": str(len(sent)),
                "text": rng.choice(["转发微博", f"{rng.choice(TOPICS)}，第{len(sent)}条"]),
                # One topic is hot.
                "topic": rng.choice([TOPICS[0], rng.choice(TOPICS)]),
            }
            age = rng.choice(ages)
            # A future time becomes its record's, so a repeat of it would have two right answers.
            sent.append(post | {"created_at": (now - abs(age)).isoformat()})
            if age < timedelta(0):
                yield json.dumps(
                    post | {"id": f"future {len(sent)}", "created_at": (now - age).isoformat()}
                ).encode()
            padding = {"bulk": "x" * (NEAR_THE_LIMIT - 300)} if kind > 0.9995 else {}
            yield json.dumps(sent[-1] | padding).encode()


class Traffic(Thread):
    """Sends at a steady rate until `finish`, and then whatever is still short of `at_least`."""

    def __init__(self, settings, seed, per_second, at_least):
        super().__init__(daemon=True)
        self.settings, self.per_second, self.at_least = settings, per_second, at_least
        self.values = values(random.Random(seed))
        self.finishing = Event()

    def run(self):
        producer = KafkaProducer(
            bootstrap_servers=self.settings.kafka,
            max_request_size=2_000_000,
            max_block_ms=300_000,
            linger_ms=20,
        )
        with closing(producer):
            sent = 0
            while not self.finishing.wait(0.1) or sent < self.at_least:
                for _ in range(self.per_second // (1 if self.finishing.is_set() else 10)):
                    producer.send(self.settings.kafka_topic("posts"), next(self.values))
                    sent += 1

    def finish(self):
        self.finishing.set()
        self.join()


def audit(stack):
    """Holds every output against the input that Kafka has. All but `records` should be 0."""
    expected, records = Counter(), stack.records("posts")
    for record in records:
        if record.value in UNREADABLE or record.value.startswith(b"x"):
            expected[record.partition, record.offset] += 1
        else:
            expected[json.loads(record.value)["id"]] += 1
    events = stack.values("enriched")
    found = Counter(event["id"] for event in events)
    found.update(
        (d["origin"]["partition"], d["origin"]["offset"]) for d in stack.values("dead-letters")
    )
    totals, windows = recount(events)
    try:
        published, went_down = stack.published(), 0
    except WentDownError:
        published, went_down = {}, 1
    return {
        "records": len(records),
        "lost": (expected - found).total(),
        "twice": (found - expected).total(),
        "wrong in Redis": _differences(totals, stack.totals())
        + _differences(windows, stack.redis_windows()),
        "wrong in aggregates": _differences(windows, published),
        "went down": went_down,
    }


def _differences(expected, found):
    return sum(expected.get(key) != found.get(key) for key in expected.keys() | found.keys())

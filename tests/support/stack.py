"""Drives Fengxiang as a user does, and checks it with a Kafka client that is not its own."""

import json
import os
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import closing
from datetime import UTC, datetime, timedelta, timezone
from functools import cached_property

import redis
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from fengxiang.aggregates.view import View
from fengxiang.cli.servers.process import Child, free_port
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients

FENGXIANG = sys.executable, "-m", "fengxiang"
COUNTS = "favor", "against", "none", "reposts"


class WentDownError(AssertionError):
    pass


def free_addresses():
    return {"kafka": f"127.0.0.1:{free_port()}", "redis": f"redis://127.0.0.1:{free_port()}"}


def run(*arguments, stdin="", environment=None, cwd=None):
    return subprocess.run(
        [*FENGXIANG, *map(str, arguments)],
        input=stdin,
        env=os.environ | (environment or {}),
        cwd=cwd,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


def eventually(read, expected=True, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while (value := read()) != expected and time.monotonic() < deadline:
        time.sleep(0.1)
    assert value == expected, value


def recount(events):
    """Totals by topic, and by (topic, resolution, start), from enriched events."""
    totals, windows, seen = defaultdict(Counter), defaultdict(Counter), set()
    for event in events:
        local = datetime.fromisoformat(event["created_at"]).astimezone(timezone(timedelta(hours=8)))
        minute = local.replace(second=0, microsecond=0)
        starts = {
            "minute": minute,
            "hour": minute.replace(minute=0),
            "day": minute.replace(hour=0, minute=0),
        }
        if datetime.now(local.tzinfo) - minute > timedelta(hours=48):
            del starts["minute"]
        for stance in event["stances"]:
            if (key := (event["source"], event["id"], stance["topic"])) not in seen:
                seen.add(key)
                added = [stance["label"], *(["reposts"] if event["sentiment"] is None else [])]
                totals[stance["topic"]].update(added)
                for resolution, start in starts.items():
                    windows[stance["topic"], resolution, start].update(added)
    return dict(totals), dict(windows)


def counted(record):
    return +Counter({name: record[name] for name in COUNTS})


class Stack:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.settings = Settings(**settings)
        self.environment = {
            f"FENGXIANG_{name.upper()}": json.dumps(value)
            if isinstance(value, dict | list)
            else str(value)
            for name, value in settings.items()
        }
        self.redis = redis.Redis.from_url(self.settings.redis, decode_responses=True)
        self.view = View(self.settings)
        self.children = []

    def close(self):
        for child in self.children:
            child.process.kill()
            child.close()
        self.redis.close()

    def run(self, *arguments, stdin="", **variables):
        return run(*arguments, stdin=stdin, environment=self.environment | variables)

    def start(self, *arguments, program=FENGXIANG, **variables):
        log = self.folder / f"{arguments[0]}-{len(self.children)}.log"
        child = Child(arguments[0], [*program, *arguments], log, self.environment | variables)
        self.children.append(child)
        return child

    def send(self, posts):
        result = self.run("send", "-", stdin="".join(json.dumps(post) + "\n" for post in posts))
        assert result.returncode == 0, result.stderr

    def status(self):
        result = self.run("status", "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def produce(self, values, stream="posts", **options):
        producer = KafkaProducer(bootstrap_servers=self.settings.kafka, max_request_size=2_000_000)
        with closing(producer):
            sent = [
                # kafka-python wants a key where there is no value.
                producer.send(
                    self.settings.kafka_topic(stream),
                    value,
                    b"key" if value is None else None,
                    **options,
                )
                for value in values
            ]
            for future in sent:
                future.get(60)

    def configure(self, stream, config):
        changes = [
            ConfigEntry(k, v, incremental_operation=AlterConfigOpType.SET)
            for k, v in config.items()
        ]
        resource = ConfigResource(
            "topic", self.settings.kafka_topic(stream), incremental_configs=changes
        )
        self.admin.incremental_alter_configs([resource])[resource].result()

        def applied():
            entries = self.admin.describe_configs([resource])[resource].result()
            return {name: entries[name].value for name in config}

        eventually(applied, config)

    @cached_property
    def admin(self):
        return clients.admin(self.settings)

    def records(self, stream):
        """Every committed record there is now."""
        name = self.settings.kafka_topic(stream)
        consumer = KafkaConsumer(
            bootstrap_servers=self.settings.kafka,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            fetch_max_wait_ms=20,
            max_poll_records=10_000,
        )
        with closing(consumer):
            partitions = [
                TopicPartition(name, n) for n in consumer.partitions_for_topic(name) or ()
            ]
            if not partitions:
                return []
            consumer.assign(partitions)
            ends, records = consumer.end_offsets(partitions), []
            deadline = time.monotonic() + 120
            while any(consumer.position(p) < end for p, end in ends.items()):
                assert time.monotonic() < deadline, f"{name} was not read to its end"
                records += [record for batch in consumer.poll(100).values() for record in batch]
            return records

    def values(self, stream):
        return [json.loads(record.value) for record in self.records(stream)]

    def wait_for_events(self, count):
        eventually(lambda: len(self.records("enriched")), count)
        return self.values("enriched")

    def totals(self):
        return {t.topic: counted(vars(t)) for t in self.view.topics()}

    def redis_windows(self):
        """Read from the keys as the docs describe them."""
        keys = self.redis.keys(f"{{{self.settings.namespace}:*}}:*|*")
        pipeline = self.redis.pipeline(transaction=False)
        for key in keys:
            pipeline.hmget(key, "favor", "against", "neither", "reposts")
        windows = {}
        for key, cells in zip(keys, pipeline.execute(), strict=True):
            resolution, start, topic = key.partition("}:")[2].split("|", 2)
            favor, against, neither, reposts = (json.loads(cell or "[0]")[0] for cell in cells)
            window = topic, resolution, datetime.fromtimestamp(int(start), UTC)
            counts = Counter(favor=favor, against=against, none=neither + reposts, reposts=reposts)
            windows[window] = +counts
        return windows

    def published(self):
        """The last aggregate of each window. Raises WentDownError if any total ever did."""
        latest = {}
        for record in self.records("aggregates"):
            key = json.loads(record.key)
            window = key["topic"], key["resolution"], datetime.fromisoformat(key["start"])
            if record.value is None:
                latest.pop(window, None)
            else:
                counts = counted(json.loads(record.value))
                if not counts >= latest.get(window, Counter()):
                    raise WentDownError(window)
                latest[window] = counts
        return latest

    def wait_for_exact_counts(self, events):
        totals, windows = recount(events)
        eventually(self.totals, totals)
        eventually(self.redis_windows, windows)
        eventually(self.published, windows)

    def write_mentions(self, mentions, **options):
        values = [mention.model_dump_json().encode() for mention in mentions]
        self.produce(values, "mentions", **{"partition": 0} | options)

    def flush_redis(self):
        """As FLUSHALL would, but for this namespace alone."""
        script = "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end"
        self.redis.eval(script, 0, f"*{self.settings.namespace}:*")

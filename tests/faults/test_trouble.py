"""One kind of trouble at a time: the model, a backlog, a server."""

import json
import re
import signal
import subprocess
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from fengxiang.cli.servers.launcher import start_kafka, start_redis
from fengxiang.cli.servers.process import free_port, is_listening
from fengxiang.workers.kafka_topics import ensure_topics
from fengxiang.workers.sender import Sender
from tests.faults.harness import STAND_IN
from tests.support.mentions import mention
from tests.support.stack import Stack, eventually, free_addresses


def produce(stack, *texts):
    ensure_topics(stack.settings)
    values = [json.dumps({"id": text, "text": text}).encode() for text in texts]
    stack.produce(values, partition=0)


def fetch(port, path):
    try:
        with urlopen(f"http://127.0.0.1:{port}{path}") as response:
            return response.status, response.read().decode()
    except HTTPError as error:
        return error.code, ""


def test_a_batch_slower_than_the_poll_interval_commits_with_no_rebalance(stack):
    produce(stack, "甲", "乙", "丙")
    options = json.dumps({"session.timeout.ms": 6000, "max.poll.interval.ms": 6000})
    variables = {"FAULT_MODEL": "slow:8", "FENGXIANG_KAFKA_OPTIONS": options}
    worker = stack.start("worker", program=STAND_IN, **variables)
    worker.ready(lambda: "Partitions assigned" in worker.log.read_text())
    assert len(stack.wait_for_events(3)) == 3
    assert worker.log.read_text().count("Partitions assigned") == 1


def test_sigterm_commits_the_batch_in_hand_and_leaves_the_group(stack):
    produce(stack, "甲", "乙")
    port = free_port()
    worker = stack.start(
        "worker", "--metrics-port", str(port), program=STAND_IN, FAULT_MODEL="slow:3"
    )
    worker.ready(lambda: is_listening(port))
    eventually(lambda: "fengxiang_batch_records_sum 2.0" in fetch(port, "/metrics")[1])
    worker.process.send_signal(signal.SIGTERM)
    assert worker.process.wait(60) == 0
    stack.wait_for_events(2)
    assert stack.status()["workers"] == {"members": 0, "lag": 0}


def test_a_poisonous_post_is_set_aside_and_can_be_sent_again(stack):
    produce(stack, "甲", "乙", "有毒", "丙", "丁")
    worker = stack.start("worker", program=STAND_IN, FAULT_MODEL="poison")
    stack.wait_for_events(4)
    assert "the model raised RuntimeError('poisoned')" in stack.run("dead-letters", "list").stdout
    worker.close()
    assert "有毒" not in worker.log.read_text()

    assert stack.run("dead-letters", "resend").stdout == "Dead letters sent again: 1\n"
    assert stack.run("dead-letters", "resend").stdout == "Dead letters sent again: 0\n"
    stack.start("worker", program=STAND_IN)
    assert [event["id"] for event in stack.wait_for_events(5)].count("有毒") == 1
    assert stack.run("dead-letters", "list").stdout == ""
    assert len(stack.run("dead-letters", "list", "--all").stdout.splitlines()) == 1


def test_a_broken_model_stops_the_worker_and_drains_nothing(stack):
    produce(stack, "有毒", "甲", "乙")
    worker = stack.start("worker", program=STAND_IN, FAULT_MODEL="breaks")
    assert worker.process.wait(60) == 1
    assert "fails on any text" in worker.log.read_text()
    assert (stack.records("dead-letters"), stack.status()["workers"]["lag"]) == ([], 3)


def test_memory_is_bounded_behind_a_backlog_of_large_messages(stack):
    def resident_mb():
        listed = subprocess.check_output(["ps", "-o", "rss=", "-p", str(worker.process.pid)])
        return int(listed) // 1024

    ensure_topics(stack.settings)
    value = json.dumps({"text": "好", "bulk": "x" * 30_000}).encode()
    with Sender(stack.settings) as sender:
        for _ in range(20_000):
            sender.send(None, value)
    port, sizes = free_port(), []
    worker = stack.start("worker", "--metrics-port", str(port), program=STAND_IN)
    worker.ready(lambda: is_listening(port))
    done = 'fengxiang_records_total{outcome="event"} 20000.0'
    eventually(lambda: sizes.append(resident_mb()) or done in fetch(port, "/metrics")[1])
    stack.admin.delete_topics([stack.settings.kafka_topic("posts")])
    # The backlog is 600 MB.
    assert max(sizes) - sizes[0] < 150


def test_services_wait_for_their_servers_and_say_so_once(tmp_path):
    addresses = free_addresses()
    with closing(Stack(tmp_path, **addresses, partitions=1)) as stack:
        ports = {"worker": free_port(), "aggregate": free_port()}
        worker, aggregator = (
            stack.start(name, "--metrics-port", str(port), program=STAND_IN)
            for name, port in ports.items()
        )
        eventually(lambda: all("Waiting for Kafka" in c.log.read_text() for c in stack.children))
        for port in ports.values():
            assert (fetch(port, "/healthz")[0], fetch(port, "/readyz")[0]) == (200, 503)
        for name, start in (("kafka", start_kafka), ("redis", start_redis)):
            port = int(addresses[name].rpartition(":")[2])
            stack.children.append(start(tmp_path, stack.settings.cache_dir, port))
            eventually(lambda: "Waiting for Redis" in aggregator.log.read_text())

        stack.send([{"text": "机密内容", "topic": "晴川"}])
        stack.wait_for_exact_counts(stack.wait_for_events(1))
        eventually(lambda: [fetch(port, "/readyz")[0] for port in ports.values()], [200, 200])
        metrics = [fetch(port, "/metrics")[1] for port in ports.values()]
    for line in (
        'fengxiang_lag{kafka_topic="fengxiang.posts",partition="0"} 0.0',
        "fengxiang_latency_seconds_count 1.0",
    ):
        assert line in metrics[0]
    # A batch may hold only the end of a partition, so their number varies.
    assert re.search(r'fengxiang_phase_seconds_count{phase="infer"} [1-9]', metrics[0])
    assert 'fengxiang_records_total{outcome="mention"} 1.0' in metrics[1]
    events = [json.loads(line)["event"] for line in worker.log.read_text().splitlines()]
    assert events.count("Waiting for Kafka") == 1
    assert "机密" not in worker.log.read_text() + aggregator.log.read_text()


@pytest.fixture
def small_redis(servers, tmp_path):
    port = free_port()
    settings = servers | {"redis": f"redis://127.0.0.1:{port}", "namespace": f"test-{port}"}
    with closing(Stack(tmp_path, **settings, partitions=1)) as stack:
        stack.children.append(start_redis(tmp_path, stack.settings.cache_dir, port))
        yield stack


def test_a_full_redis_delays_counts_and_one_that_evicts_is_refused(small_redis):
    stack = small_redis
    aggregator = stack.start("aggregate")
    aggregator.ready(lambda: "Partitions assigned" in aggregator.log.read_text())
    stack.redis.config_set("maxmemory", 1)
    stack.write_mentions(map(mention, range(100)))
    eventually(lambda: "Waiting for Redis" in aggregator.log.read_text())
    stack.redis.config_set("maxmemory", "1gb")
    eventually(stack.totals, {"晴川": {"favor": 100}})

    stack.redis.config_set("maxmemory-policy", "allkeys-lru")
    assert "Set its maxmemory-policy to noeviction" in stack.run("aggregate").stderr

"""The worker against the plain build: `python -m benchmarks.worker FILE`."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path
from time import perf_counter

import typer

from benchmarks.plain_build import plain_build_rate
from fengxiang import Analyzer
from fengxiang.cli.servers.launcher import local_servers
from fengxiang.cli.servers.process import LOOPBACK, Child, free_port
from fengxiang.ingest.cleaning import clean
from fengxiang.ingest.files import read_posts
from fengxiang.ingest.posts import PostParser
from fengxiang.models.onnx_runtime import usable_cores
from fengxiang.schemas.post import Post
from fengxiang.schemas.settings import Settings
from fengxiang.schemas.topic import Topic
from fengxiang.workers import clients, kafka_topics
from fengxiang.workers.sender import Sender


def main(file: Path, posts: int = 1000, rounds: int = 10, topic: str = "这件事") -> None:
    """Time all three on FILE's first posts, one topic each; the worker takes them ROUNDS times."""
    rows = [row for row in read_posts(file, PostParser()) if isinstance(row, Post)][:posts]
    sample = [Post(id=row.id, text=row.text, topic=row.topic or topic) for row in rows]
    cores = usable_cores()
    characters = sum(len(post.text) for post in sample) / len(sample)
    print(f"{len(sample):,} posts of {characters:.0f} characters on average, {cores} cores")
    rates = {
        "Worker through Kafka": worker_rate(sample * rounds),
        "Analyzer": analyzer_rate(sample * rounds),
        "Plain build": plain_build_rate(sample, cores),
    }
    for name, rate in rates.items():
        print(f"{name:<22}{rate:>9.1f} posts/s{rate / rates['Plain build']:>8.1f}x")


def analyzer_rate(posts: list[Post]) -> float:
    analyzer = Analyzer.load(device="cpu")
    started = perf_counter()
    for i in range(0, len(posts), 1000):
        analyzer.analyze_cleaned(
            [(clean(p.text), [Topic(name=n) for n in p.known_topics]) for p in posts[i : i + 1000]]
        )
    return len(posts) / (perf_counter() - started)


def worker_rate(posts: list[Post]) -> float:
    """From the first post sent to a running worker, to the last event read back committed.

    The broker, the sender and the reader share the worker's cores.
    """
    kafka, redis = f"{LOOPBACK}:{free_port()}", f"redis://{LOOPBACK}:{free_port()}"
    settings = Settings(kafka=kafka, redis=redis)
    with tempfile.TemporaryDirectory() as folder, local_servers(settings, Path(folder)):
        kafka_topics.ensure_topics(settings)
        command = sys.executable, "-m", "fengxiang", "worker", "--device", "cpu", "--kafka", kafka
        with (
            closing(Child("The worker", command, Path(folder, "worker.log"))) as worker,
            closing(clients.consumer(settings, "benchmark")) as events,
        ):
            events.subscribe([settings.kafka_topic("enriched")])

            def seconds_for(batch: list[Post]) -> float:
                started = perf_counter()
                with Sender(settings) as sender:
                    for post in batch:
                        sender.send_post(post)
                left = len(batch)
                while left:
                    worker.check_running()
                    left -= sum(not clients.is_end(m) for m in events.consume(left, 0.1))
                return perf_counter() - started

            seconds_for(posts[:200])
            return len(posts) / seconds_for(posts)


if __name__ == "__main__":
    typer.run(main)

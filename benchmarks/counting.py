"""The aggregator, and the API over what it has counted."""

import random
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from statistics import median

import httpx2

from benchmarks.corpora import Corpora, as_posts
from benchmarks.rig import Rig, open_rig, rate
from fengxiang import Analyzer
from fengxiang.aggregates import keys
from fengxiang.cli.servers.process import LOOPBACK, free_port, is_listening
from fengxiang.ingest.matching import TopicMatcher
from fengxiang.models.enricher import enrich, plan
from fengxiang.schemas.mention import Mention
from fengxiang.workers.mentions import Mentions
from fengxiang.workers.sender import Sender

_SPREAD = timedelta(minutes=30)


def aggregator_and_api(corpora: Corpora) -> None:
    now = datetime.now(UTC)
    tasks = [plan(post, now, TopicMatcher([]), 1) for post in as_posts(corpora.mixed[:2000])]
    events, mentions = enrich(Analyzer.load(device="cpu"), tasks), Mentions({})
    real = [m for pair in zip(tasks, events, strict=True) for m in mentions.of(*pair)]
    with open_rig() as servers:
        redis = keys.connect(servers.settings)
        for topics, count in (
            (1, corpora.large // 2),
            (1, 5 * corpora.large),
            (100, 5 * corpora.large),
        ):
            rig = servers.fresh()
            with Sender(rig.settings, "mentions") as sender:
                for mention in _varied(real, topics, count, now):
                    sender.send(mention.topic.encode(), mention.model_dump_json().encode())
            before = redis.info("memory")["used_memory"]
            with rig.start("fengxiang", "aggregate") as aggregator:
                steps = rig.drain(aggregator, rig.settings.group("aggregators"), count)
            stored = (redis.info("memory")["used_memory"] - before) / 1e6
            peak = max(step.megabytes for step in steps)
            print(f"{count:,} mentions of {topics} topics: {rate(steps):,.0f}/s, ", end="")
            print(f"peak {peak} MB, {stored:.1f} MB in Redis\n  API, ms: {_api(rig)}", flush=True)


def _varied(real: list[Mention], topics: int, count: int, now: datetime) -> Iterator[Mention]:
    """Real mentions as new posts with new wording, in the order of a live stream."""
    rng = random.Random(0)
    for i, mention in enumerate(islice(cycle(real), count)):
        mention.id, mention.topic = str(i), f"话题{rng.randrange(topics)}"
        mention.wording = rng.randbytes(10).hex()
        mention.created_at = now - _SPREAD * (1 - i / count)
        yield mention


def _api(rig: Rig) -> str:
    port = free_port()
    with (
        rig.start("fengxiang", "serve", "--port", str(port)) as server,
        httpx2.Client(base_url=f"http://{LOOPBACK}:{port}/api", trust_env=False) as client,
    ):
        server.ready(lambda: is_listening(port))

        def seconds(path: str) -> float:
            started = time.perf_counter()
            client.get(path, params={"topic": "话题0"}).raise_for_status()
            return time.perf_counter() - started

        paths = "topics", "series", "aspects", "examples"
        return ", ".join(f"{p} {1000 * median(seconds(p) for _ in range(9)):.0f}" for p in paths)

"""The worker through Kafka, with one topic a post."""

import time
from statistics import fmean, quantiles

from benchmarks import model
from benchmarks.corpora import TOPICS, Corpora, as_posts
from benchmarks.rig import Progress, Rig, open_rig, rate
from fengxiang import Analyzer
from fengxiang.aggregates.view import View
from fengxiang.workers.sender import Sender

_PROBE_EVERY = 5
_WARM_UP_SECONDS, _LATENCY_SECONDS = 5, 20


def drained(rig: Rig, texts: list[str]) -> list[Progress]:
    rig.send(as_posts(texts))
    with rig.start("fengxiang", "worker") as worker:
        return rig.drain(worker, rig.settings.group("workers"), len(texts))


def against_the_plain_build(corpora: Corpora) -> None:
    from benchmarks.plain_build import PlainBuild

    texts = corpora.texts("ordinary posts", 10_000)
    with open_rig() as rig:
        ours = rate(drained(rig, texts))
    alone = model.rate(Analyzer.load(device="cpu", cached_texts=0), texts, TOPICS[:1])
    plain = PlainBuild("fp32").rate(model.spread(texts, 256), TOPICS[:1])
    print(f"Worker {ours:.0f}/s: {ours / plain:.0f}x the plain build ({plain:.1f}/s), ", end="")
    print(f"{ours / alone:.0%} of Analyzer ({alone:.0f}/s)")


def memory(corpora: Corpora) -> None:
    texts = corpora.mixed
    with open_rig() as rig:
        steps = drained(rig, texts)
        print(f"{len(texts):,} different posts of {fmean(map(len, texts)):.0f} chars")
        for count in (len(texts) // 10, len(texts) // 2, len(texts)):
            so_far = [step for step in steps if step.records <= count]
            peak = max(step.megabytes for step in so_far)
            print(f"After {count:,}: {rate(so_far):.0f}/s, peak {peak} MB")
        for stream in ("posts", "enriched", "mentions"):
            logs = rig.folder.glob(f"kafka/log/{rig.settings.namespace}.{stream}-*/*.log")
            print(f"Kafka, {stream}: {sum(f.stat().st_size for f in logs) // len(texts)} B a post")


def latency(corpora: Corpora) -> None:
    """Some posts have a topic of their own, which shows when they reach Redis."""
    with open_rig() as first:
        pace = rate(drained(first, corpora.texts("ordinary posts", 3000))) / 2
        rig = first.fresh()
        view, posts = View(rig.settings), as_posts(corpora.texts("ordinary posts", 10_000))
        with rig.start("fengxiang", "worker"), rig.start("fengxiang", "aggregate") as aggregator:
            rig.send(posts[-50:])
            aggregator.ready(lambda: len(view.counted_topics()) == len(TOPICS))
            waiting: dict[str, float] = {}
            seconds: list[float] = []
            total = int(pace * (_WARM_UP_SECONDS + _LATENCY_SECONDS))
            sent, started = 0, time.perf_counter()
            with Sender(rig.settings) as sender:
                while sent < total or waiting:
                    while sent < min(total, pace * (time.perf_counter() - started)):
                        post = posts[sent % len(posts)]
                        if sent % _PROBE_EVERY == 0 and sent > pace * _WARM_UP_SECONDS:
                            post.topic = f"话题{sent}"
                            waiting[post.topic] = time.perf_counter()
                        sender.send_post(post)
                        sent += 1
                    for topic in view.counted_topics(list(waiting)):
                        seconds.append(time.perf_counter() - waiting.pop(topic.name))
                    time.sleep(0.02)
    cuts = quantiles(seconds, n=100)
    print(f"At {pace:.0f}/s, sent to Redis: median {cuts[49]:.3f} s, p99 {cuts[98]:.3f} s")

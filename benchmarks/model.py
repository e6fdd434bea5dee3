"""`Analyzer` against the plain build, by kind of post and number of topics."""

import random
from collections.abc import Sequence
from statistics import fmean
from time import perf_counter

from benchmarks.corpora import KINDS, TOPICS, Corpora
from fengxiang import Analyzer
from fengxiang.ingest.cleaning import clean
from fengxiang.ingest.matching import TopicMatcher
from fengxiang.schemas.topic import Topic


def rate(analyzer: Analyzer, texts: Sequence[str], topics: Sequence[str]) -> float:
    analyzer.analyze(["预热"], topics)
    started = perf_counter()
    analyzer.analyze(texts, topics)
    return len(texts) / (perf_counter() - started)


def spread(texts: Sequence[str], count: int) -> list[str]:
    """Fewer texts, of the same lengths: the plain build would take minutes for all."""
    ordered = sorted(texts, key=len)
    return [ordered[(2 * i + 1) * len(texts) // (2 * count)] for i in range(count)]


def against_the_plain_build(corpora: Corpora) -> None:
    from benchmarks.plain_build import PlainBuild

    analyzer = Analyzer.load(device="cpu", cached_texts=0)
    builds = {"fp32": PlainBuild("fp32"), "int8": PlainBuild("int8")}
    for kind in KINDS:
        texts = corpora.texts(kind, 1000)
        for count in (0, 1, 5):
            ours = rate(analyzer, texts, TOPICS[:count])
            line = f"{kind} ({fmean(map(len, texts)):.0f} chars), {count} topics: {ours:.0f}/s"
            for name, build in builds.items():
                theirs = build.rate(spread(texts, 64), TOPICS[:count])
                line += f"; {ours / theirs:.0f}x plain {name} ({theirs:.1f}/s)"
            print(line, flush=True)

    texts = corpora.texts("ordinary posts", 1000)
    repeating = random.Random(0).sample(texts * 2, 2000)
    cached = rate(Analyzer.load(device="cpu"), repeating, TOPICS[:1])
    print(f"Cache on, each text twice: {cached / rate(analyzer, repeating, TOPICS[:1]):.1f}x")
    _matching([clean(text).own.text for text in texts])


def _matching(texts: Sequence[str]) -> None:
    rng, characters = random.Random(0), "".join(texts)
    for count in (5, 5000):
        names = {"".join(rng.choices(characters, k=4)) for _ in range(count)}
        matcher = TopicMatcher(Topic(name=name) for name in names if name.strip())
        started = perf_counter()
        for text in texts:
            matcher.match(text)
        print(f"Matching {count} topics: {1e6 * (perf_counter() - started) / len(texts):.1f} µs")

from datetime import UTC, datetime

from fengxiang.ingest.matching import TopicMatcher
from fengxiang.models.enricher import enrich, plan
from fengxiang.schemas.event import Aspect
from fengxiang.schemas.post import Post
from fengxiang.schemas.topic import Topic
from fengxiang.workers.mentions import EXCERPT_CHARS, mentions_of


def mentions(analyzer, text, *aspects):
    watched = TopicMatcher([Topic(name="晴川"), Topic(name="远山", aliases=["YS"])])
    task = plan(Post(id="1", text=text), datetime.now(UTC), watched, 10)
    [event] = enrich(analyzer, [task])
    event.aspects = [
        Aspect(
            text=a, start=text.index(a), end=text.index(a) + len(a), polarity="positive", score=1
        )
        for a in aspects
    ]
    return list(mentions_of(task, event, lambda _: 1))


def test_an_aspect_goes_to_the_topic_named_nearest_before_it(analyzer):
    found = mentions(
        analyzer, "<b>论价格</b>，晴川车把稳，ys链条差，晴川座垫软", "价格", "车把", "链条", "座垫"
    )
    assert {m.topic: [a.text for a in m.aspects] for m in found} == {
        "晴川": ["价格", "车把", "座垫"],
        "远山": ["链条"],
    }


def test_the_excerpt_is_bounded_shows_the_aspect_and_names_nobody_in_the_chain(analyzer):
    [found] = mentions(analyzer, "晴川" + "嗯" * 900 + "车把稳//@小河:对", "车把")
    assert len(found.excerpt) == EXCERPT_CHARS
    assert found.excerpt[found.aspects[0].start - found.excerpt_start :] == "车把稳"

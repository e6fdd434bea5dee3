from datetime import UTC, datetime

import pytest

from fengxiang.ingest.aspect_names import AspectNames
from fengxiang.ingest.matching import TopicMatcher
from fengxiang.models.enricher import enrich, plan
from fengxiang.schemas.event import Aspect
from fengxiang.schemas.post import Post
from fengxiang.schemas.topic import Topic
from fengxiang.workers.mentions import EXCERPT_CHARS, Mentions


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
    return list(Mentions({"座垫": ["车座"]}).of(task, event))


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


@pytest.mark.parametrize(
    ("text", "aspect", "name"),
    [
        ("晴川的Ｗi-Fi 好", "Ｗi-Fi ", "wifi"),
        ("晴川鏈條差", "鏈條", "链条"),
        ("晴川车座软", "车座", "座垫"),
        ("晴川的车把稳", "晴川的车把", "车把"),
        ("晴川车把稳", "川车把", "车把"),
        ("晴川的川味足", "川味", "川味"),
        ("#晴川#好", "#晴川#", None),
        ("Ys真好", "Ys", None),
    ],
)
def test_an_aspect_counts_under_its_folded_name(analyzer, text, aspect, name):
    [found] = mentions(analyzer, text, aspect)
    assert [a.name for a in found.aspects] == [name]


def test_a_products_long_title_does_not_hide_its_aspects():
    names = AspectNames(Topic(name="晴川电动车 2027新款 通勤代步 超长续航"), {})
    assert names.name("续航") == "续航"


def test_a_copy_is_known_under_other_decoration_and_a_short_phrase_is_none(analyzer):
    texts = "晴川真是我骑过最好的车", "#单车# 晴川，真是我骑过最好的车[赞] @小河", "晴川真好"
    first, copy, short = (mentions(analyzer, text)[0].wording for text in texts)
    assert first == copy != short is None

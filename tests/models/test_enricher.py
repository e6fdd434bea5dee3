from datetime import UTC, datetime, timedelta

import pytest

from fengxiang.ingest.matching import TopicMatcher
from fengxiang.models.enricher import enrich, in_batches, plan
from fengxiang.schemas.errors import BadFileError
from fengxiang.schemas.post import Post
from fengxiang.schemas.topic import Topic

NOW = datetime(2026, 6, 1, tzinfo=UTC)
WATCHED = TopicMatcher(
    [Topic(name="青柚X3"), Topic(name="新规", statement="夜间限行"), Topic(name="晴川")]
)


def task(text, max_topics=10, **post):
    return plan(Post(id="1", text=text, **post), NOW, WATCHED, max_topics)


def names(task):
    return [topic.name for topic in task.topics]


def test_the_chain_and_the_source_post_decide_the_topic():
    assert names(task("别买//@样例用户:青柚X3强烈推荐")) == ["青柚X3"]
    assert names(task("同意", quoted_text="<b>晴川</b>上新")) == ["晴川"]


def test_a_posts_own_topic_is_always_scored_once_with_its_statement():
    assert names(task("还行", topic=" Any name")) == [" Any name"]
    assert [topic.target for topic in task("新规不错", topic="新规").topics] == ["夜间限行"]


def test_the_bound_keeps_the_topics_named_first_and_says_so():
    bounded = task("晴川、新规和青柚X3", max_topics=2, topic="别的")
    assert (names(bounded), bounded.flags) == (["别的", "晴川", "新规"], ["topic_limit"])


def test_a_missing_or_future_time_is_the_time_received():
    assert task("好").created_at == NOW
    future = task("好", created_at=NOW + timedelta(days=1))
    assert (future.created_at, future.flags) == (NOW, ["future_time"])


def test_a_wordless_repost_of_a_source_post(analyzer):
    [event] = enrich(analyzer, [task("", quoted_text="青柚X3真好")])
    assert (event.flags, event.stances[0].label) == (["bare_repost"], "none")


def test_batches_close_on_the_budget_and_survive_a_broken_file():
    def tasks():
        yield from [task("好" * 92)] * 5
        raise BadFileError

    batches = in_batches(tasks(), 200)
    assert [len(next(batches)) for _ in range(3)] == [2, 2, 1]
    with pytest.raises(BadFileError):
        next(batches)

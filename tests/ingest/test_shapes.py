"""One invented post, as each tool writes it."""

import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.ingest.ids import identity, weibo_number
from fengxiang.ingest.posts import PostParser, parse_json, to_message
from fengxiang.schemas.errors import BadPostError
from fengxiang.schemas.post import MAX_TEXT_CHARS, Post

NOW = datetime(2026, 6, 1, tzinfo=UTC)
ID, BID = "4400000000001234", "I000000jU"
TEXT, QUOTED, TOPIC = "车把有点松", "晴川单车上新了", "晴川单车"
TIME, API_TIME = "2026-05-04 10:30:00", "Mon May 04 10:30:00 +0800 2026"
STATUS = {
    "id": int(ID),
    "idstr": ID,
    "text": TEXT,
    "created_at": API_TIME,
    "source": "<a>某手机</a>",
    "retweeted_status": {"id": 7, "text": QUOTED},
}
CRAWLED = {"content": TEXT, "create_time": 1777890600, "create_date_time": f"{TIME}+08:00"}
QUOTING, KEYED = {"quoted_text": QUOTED}, {"topic": TOPIC}

SHAPES = {
    "weibo-crawler JSON": (
        {
            "id": int(ID),
            "bid": BID,
            "text": TEXT,
            "created_at": TIME,
            "source": "某手机",
            "retweet": {"text": QUOTED},
        },
        QUOTING,
    ),
    "weibo-crawler CSV": (
        {
            "id": f"{ID}\t",
            "bid": BID,
            "正文": TEXT,
            "日期": "2026-05-04",
            "完整日期": TIME,
            "源微博正文": QUOTED,
        },
        QUOTING,
    ),
    "weibo-crawler comments": (
        {"id": ID, "weibo_id": "7", "created_at": API_TIME, "text": TEXT},
        {},
    ),
    "weiboSpider JSON": (
        {"id": BID, "content": TEXT, "publish_time": TIME[:-3], "publish_tool": "无"},
        {},
    ),
    "weiboSpider CSV": ({"微博id": BID, "微博正文": TEXT, "发布时间": TIME[:-3]}, {}),
    "weibo-search": (
        {"id": ID, "bid": BID, "微博正文": TEXT, "话题": "骑行,周末", "发布时间": TIME[:-3]},
        {},
    ),
    "weibo-search after Excel": (
        {"id": "4.4E+15", "bid": BID, "微博正文": TEXT, "发布时间": "2026/5/4 10:30"},
        {},
    ),
    "weibo-search, last digit zeroed": (
        {"id": ID[:-1] + "0", "bid": BID, "微博正文": TEXT, "发布时间": TIME},
        {},
    ),
    "nghuyong posts": (
        {
            "_id": ID,
            "mblogid": BID,
            "content": TEXT,
            "created_at": TIME,
            "source": "某手机",
            "keyword": TOPIC,
        },
        KEYED,
    ),
    "nghuyong comments": (
        {
            "_id": int(ID),
            "content": TEXT,
            "created_at": "5分钟前",
            "crawl_time": 1777862100,
            "comment_user": {},
            "reply_comment": {"text": QUOTED},
        },
        QUOTING,
    ),
    "MediaCrawler posts, create_time 8 hours late": (
        {"note_id": ID, **CRAWLED, "source_keyword": TOPIC},
        KEYED,
    ),
    "MediaCrawler comments": ({"comment_id": ID, "note_id": "7", **CRAWLED}, {}),
    "Weibo API": (STATUS, QUOTING),
    "Weibo push stream": (
        {"id": 7, "text": {"status": STATUS}, "match_info": {"keyword": TOPIC}},
        QUOTING | KEYED,
    ),
    "m.weibo.cn": (
        {"id": ID, "mid": ID, "bid": BID, "text": TEXT, "created_at": API_TIME, "user": None},
        {},
    ),
    "weibo.com": (STATUS | {"text": f"<b>{TEXT}</b>", "text_raw": TEXT, "mblogid": BID}, QUOTING),
    "JD": (
        {
            "id": int(ID),
            "content": TEXT,
            "creationTime": TIME,
            "referenceTime": "2026-01-01",
            "referenceName": TOPIC,
            "afterUserComment": {"hAfterUserComment": {"content": "链条也断了"}},
            "replies": [{"content": "谢谢"}],
        },
        {"source": "jd", "topic": TOPIC, "text": f"{TEXT}\n链条也断了"},
    ),
    "plain": (
        {"ID": int(ID), "Text": TEXT, "Created At": TIME, "source": "shop", "topic": " 晴川 "},
        {"source": "shop", "topic": " 晴川 "},
    ),
}


def parse(row, fields=None):
    return PostParser(fields).parse(row, lambda _: "made", NOW)


@pytest.mark.parametrize(("row", "particulars"), SHAPES.values(), ids=SHAPES)
def test_each_shape(row, particulars):
    common = {"id": ID, "source": "weibo", "text": TEXT, "created_at": f"{TIME}+08:00"}
    assert parse(row).model_copy(update={"url": None}) == Post(**common | particulars)


def test_a_mapping_reads_any_other_shape_and_leaves_known_ones_alone():
    fields = {"text": "Body.msg", "id": "uid", "created_at": ""}
    assert parse({"body": {"msg": TEXT}, "uid": 5, "time": "3 min"}, fields) == Post(
        id="5", text=TEXT
    )
    assert parse(STATUS, fields) == parse(STATUS)


posts = st.builds(
    Post,
    id=st.from_regex(r"[a-zA-Z0-9:-]{1,20}", fullmatch=True),
    source=st.sampled_from(["weibo", "unknown"]),
    text=st.text(),
    topic=st.none() | st.just(" 晴川"),
    extra_topics=st.lists(st.just("限行"), max_size=1),
    created_at=st.none() | st.just(NOW),
    quoted_text=st.none() | st.just(QUOTED),
)


@given(posts, st.sampled_from([None, {"id": "uid"}, {"text": "source"}]))
def test_a_worker_reads_exactly_what_send_publishes(post, fields):
    assert parse(parse_json(to_message(post)), fields) == post


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b'{"text":', "not valid JSON"),
        (b"\xff\xfe", "not valid JSON"),
        ('{"text": "好"}'.encode("gbk"), "not UTF-8"),
        (b"[]", "not a JSON object"),
        (b'{"id": "1", "nickname": "a"}', "no text among the fields"),
        (b'{"text": 5}', "not a string"),
        (b'{"text": "a", "topic": ["b"]}', "'topic' is not a string"),
        (b'{"text": "a", "created_at": "soon"}', "not a time"),
        (b"[" * 100_000, "nested too deeply"),
        (json.dumps({"text": "a" * (MAX_TEXT_CHARS + 1)}).encode(), "at most 100000 characters"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_value_names_its_cause(value, cause):
    with pytest.raises(BadPostError, match=cause):
        parse(parse_json(value))


def test_half_an_emoji_does_not_cost_the_post():
    assert parse(parse_json(rb'{"text": "ok\ud83d"}')).text == "ok\ufffd"


def test_both_forms_of_a_weibo_id_are_one_post():
    assert weibo_number(BID) == ID
    assert identity("weibo", BID, TOPIC) == identity("weibo", ID, TOPIC)
    assert identity("shop", BID, TOPIC) != identity("shop", ID, TOPIC)
    assert identity("a", "bc", "d") != identity("a", "b", "cd")

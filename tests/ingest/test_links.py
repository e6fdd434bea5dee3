from datetime import UTC, datetime

import pytest

from fengxiang.ingest.posts import PostParser, parse_json, to_message

PAGE = "https://m.weibo.cn/detail/4400000000001234"


def parse(row):
    return PostParser().parse(row, lambda _: "made", datetime.now(UTC))


@pytest.mark.parametrize(
    ("row", "url"),
    [
        ({"_id": "4400000000001234", "mblogid": "x", "content": "好", "url": "http://w/7/x"}, PAGE),
        ({"id": "I000000jU", "source": "weibo", "text": "好"}, PAGE),
        ({"id": "4400000000009999", "weibo_id": "4400000000001234", "text": "好"}, PAGE),
        ({"_id": "4400000000009999", "comment_user": {}, "content": "好"}, None),
        (
            {"id": 1, "creationTime": "2026-01-01", "content": "好", "referenceId": 42},
            "https://item.jd.com/42.html#comment",
        ),
        ({"text": "好", "url": "https://example.invalid/1"}, "https://example.invalid/1"),
        ({"text": "好", "url": "javascript:alert(1)"}, None),
    ],
)
def test_a_link_leads_to_the_post_and_names_no_author(row, url):
    post = parse(row)
    assert post.url == parse(parse_json(to_message(post))).url == url

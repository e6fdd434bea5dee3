"""Which field holds what, in each tool's output.

A dot steps into a nested object. Of several, the first one filled wins.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fengxiang.schemas.settings import PostField

Names = tuple[str, ...]


@dataclass(frozen=True)
class Shape:
    marks: Names
    """A row with all of these has this shape."""
    text: Names
    id: Names = ("id",)
    bid: Names = ()
    """Weibo's base62 id, which survives Excel."""
    created_at: Names = ("created_at",)
    topic: Names = ("topic",)
    quoted_text: Names = ()
    crawled_at: Names = ("crawl_time", "last_modify_ts")
    follow_up: Names = ()
    """The author's later addition, which may reverse the verdict."""
    source: Names = ()
    """Weibo's own `source` field names the poster's phone, so its shapes leave this empty."""
    platform: str = "weibo"
    """The source, where no field gives one."""
    folder_is_topic: bool = False


_WEIBO_API = Shape(
    marks=("idstr",),
    text=("longtext.longTextContent", "text_raw", "text"),
    id=("idstr", "id", "mid"),
    bid=("bid", "mblogid"),
    quoted_text=("retweeted_status.text", "retweet.text", "reply_comment.text"),
)
_NGHUYONG = Shape(
    marks=("_id", "mblogid"),
    text=("content",),
    id=("_id",),
    bid=("mblogid",),
    topic=("topic", "keyword"),
    quoted_text=("reply_comment.text",),
)
_MEDIACRAWLER = Shape(
    marks=("note_id", "create_date_time"),
    text=("content",),
    id=("note_id",),
    # Not create_time, which was eight hours late in many versions.
    created_at=("create_date_time",),
    topic=("topic", "source_keyword"),
)
_PLAIN = Shape(
    marks=(),
    text=(
        *("text", "content", "review", "comment"),
        *("正文", "内容", "文本", "评论内容", "评价内容", "评论", "微博正文", "微博内容"),
    ),
    id=("id", "_id", "comment_id", "review_id", "评论id"),
    created_at=(
        *("created_at", "create_time", "publish_time", "timestamp", "time", "date"),
        *("发布时间", "评论时间", "时间", "日期"),
    ),
    topic=("topic", "keyword", "source_keyword", "product", "product_name", "关键词", "商品名称"),
    quoted_text=("quoted_text",),
    source=("source", "platform", "平台"),
    platform="unknown",
)

SHAPES: dict[str, Shape] = {
    "Weibo push stream": Shape(
        marks=("text.status",),
        text=("text.status.text",),
        id=("text.status.idstr", "text.status.id"),
        created_at=("text.status.created_at",),
        topic=("match_info.keyword",),
        quoted_text=("text.status.retweeted_status.text",),
    ),
    "Weibo API": _WEIBO_API,
    "m.weibo.cn, weibo-crawler JSON": replace(_WEIBO_API, marks=("bid", "text")),
    "Weibo API without idstr": replace(_WEIBO_API, marks=("mid", "user", "text")),
    "weibo-crawler CSV": Shape(
        marks=("bid", "正文"),
        text=("正文",),
        bid=("bid",),
        created_at=("完整日期", "日期"),
        quoted_text=("源微博正文",),
    ),
    "weibo-crawler comments": Shape(marks=("weibo_id", "text"), text=("text",)),
    "weibo-search": Shape(
        marks=("bid", "微博正文"),
        text=("微博正文",),
        bid=("bid",),
        created_at=("发布时间",),
        folder_is_topic=True,
    ),
    "weiboSpider JSON": Shape(
        marks=("content", "publish_time", "publish_tool"),
        text=("content",),
        id=(),
        bid=("id",),
        created_at=("publish_time",),
    ),
    "weiboSpider CSV": Shape(
        marks=("微博id", "微博正文"),
        text=("微博正文",),
        id=(),
        bid=("微博id",),
        created_at=("发布时间",),
    ),
    "nghuyong posts": _NGHUYONG,
    "nghuyong comments": replace(_NGHUYONG, marks=("_id", "comment_user")),
    # A comment's note_id is its parent's.
    "MediaCrawler comments": replace(
        _MEDIACRAWLER, marks=("comment_id", "create_date_time"), id=("comment_id",)
    ),
    "MediaCrawler posts": _MEDIACRAWLER,
    "JD": Shape(
        marks=("creationtime", "content"),
        text=("content",),
        id=("id", "guid"),
        created_at=("creationtime",),
        topic=("topic", "referencename"),
        follow_up=("afterusercomment.hAfterUserComment.content", "afterusercomment.content"),
        platform="jd",
    ),
    "plain": _PLAIN,
}

# Where the posts lie in a JSON document; `item` steps into an array.
ROW_PATHS = frozenset(
    f"{page}{path}"
    for page in ("", "item.")
    for path in (
        *(f"{key}.item" for key in ("weibo", "statuses", "reposts", "posts", "data.list")),
        "data.data.item",
        "data.item",
        "comments.item",
        "data.cards.item.mblog",
        "data.cards.item.card_group.item.mblog",
    )
)


def with_fields(fields: Mapping[PostField, str]) -> list[Shape]:
    """The shapes in the order to try, with the user's own field names in place of the usual."""
    changes: dict[str, Any] = {field: (path,) if path else () for field, path in fields.items()}
    if "id" in changes:
        changes["bid"] = ()
    if "topic" in changes:
        changes["folder_is_topic"] = False
    shapes = [replace(shape, **changes) for shape in SHAPES.values()]
    if "text" in changes:
        shapes = [replace(shape, marks=shape.marks + shape.text) for shape in shapes]
        shapes += SHAPES.values()
    # What `send` publishes is plain, and a worker with a mapping must still read it.
    sent = replace(_PLAIN, marks=("fengxiang",))
    return [_with_column_names(shape) for shape in (sent, *shapes)]


def column_name(written: str) -> str:
    """Created At, createdAt and created_at are one name; _id and id are two."""
    name = written.replace("\ufeff", "").strip().lower()
    return name[:1] + name[1:].replace("_", "").replace(" ", "").replace("-", "")


def _with_column_names(shape: Shape) -> Shape:
    changes: dict[str, Any] = {
        role: tuple(re.sub(r"^[^.]+", lambda head: column_name(head[0]), path) for path in paths)
        for role, paths in vars(shape).items()
        if isinstance(paths, tuple)
    }
    return replace(shape, **changes)

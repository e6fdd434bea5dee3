"""Where a post can be read. A crawler's own link names the author, so it is made from the id."""

import re
from collections.abc import Mapping

from fengxiang.ingest import ids

_WEB_ADDRESS = re.compile(r"https?://[!-~]{1,2000}")
_PARENT_IDS = "weiboid", "noteid"
_COMMENT_MARKS = frozenset({"rootid", "commentuser", "commentid", "status"})


def link(fields: Mapping[str, object], source: str, post_id: str) -> str | None:
    """A comment has no page of its own, so its link is that of its post, where that is known."""
    if source == "jd" and (product := str(fields.get("referenceid"))).isdecimal():
        return f"https://item.jd.com/{product}.html#comment"
    if source == "weibo" and "fengxiang" not in fields:
        status = fields.get("status")
        parents = [*map(fields.get, _PARENT_IDS), isinstance(status, dict) and status.get("idstr")]
        own = post_id if _COMMENT_MARKS.isdisjoint(fields) else ""
        number = ids.weibo_number(str(next(filter(None, parents), own)))
        is_status = len(number) == 16 and number.isdecimal()
        return f"https://m.weibo.cn/detail/{number}" if is_status else None
    url = fields.get("url") or fields.get("链接")
    return url if isinstance(url, str) and _WEB_ADDRESS.fullmatch(url) else None

from datetime import UTC, datetime

from fengxiang.schemas.mention import Mention


def mention(id, topic="晴川", stance="favor", created_at=None, **changes):
    usual = {
        "revision": None,
        "source": "weibo",
        "score": 0.9,
        "sentiment": None,
        "flags": [],
        "model": "m",
        "excerpt": "",
        "excerpt_start": 0,
        "aspects": [],
    }
    created_at = created_at or datetime.now(UTC)
    return Mention(id=str(id), topic=topic, stance=stance, created_at=created_at, **usual | changes)

from datetime import UTC, datetime, timedelta

from fengxiang.aggregates.store import Store
from fengxiang.schemas.labels import POLARITIES, STANCES
from fengxiang.schemas.mention import Mention


def aspect(name, polarity="negative"):
    return {
        "text": name,
        "name": name,
        "start": 0,
        "end": len(name),
        "polarity": polarity,
        "score": 1,
    }


def varied_mentions(rng, count, now):
    """Of all ages and kinds, with repeats of posts and of texts."""
    for _ in range(count):
        is_bare = rng.random() < 0.1
        polarity = rng.choice(POLARITIES)
        topic = rng.choice(["晴川", "a|b@c"])
        yield mention(
            rng.randrange(count),
            topic=topic,
            wording=None if is_bare else f"{len(topic):010}{rng.randrange(count):010}"[::-1],
            stance="none" if is_bare else rng.choice(STANCES),
            created_at=now - timedelta(minutes=rng.randrange(rng.choice([9, 200, 9000]))),
            source=rng.choice(["weibo", "j@d:"]),
            sentiment=None if is_bare else {"label": polarity, "score": 1},
            flags=["bare_repost"] if is_bare else [],
            aspects=[aspect(rng.choice("甲乙丙"), polarity) for _ in range(rng.randrange(3))],
        )


def mention(id, topic="晴川", stance="favor", created_at=None, **changes):
    usual = {
        "revision": None,
        "received_at": datetime.now(UTC),
        "source": "weibo",
        "score": 0.9,
        "sentiment": None,
        "flags": [],
        "model": "m",
        "excerpt": "",
        "excerpt_start": 0,
        "aspects": [],
        "url": None,
        "wording": None,
    }
    created_at = created_at or datetime.now(UTC)
    return Mention(id=str(id), topic=topic, stance=stance, created_at=created_at, **usual | changes)


class DirectStore(Store):
    def apply(self, *arguments):
        return self.prepare(*arguments)()

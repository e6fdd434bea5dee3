"""Editing the watched topics."""

from datetime import UTC, datetime

from fastapi import APIRouter
from pydantic import BaseModel

from fengxiang.ingest.matching import TopicMatcher
from fengxiang.models.enricher import plan
from fengxiang.schemas.post import Post
from fengxiang.schemas.settings import Settings
from fengxiang.schemas.topic import Topic
from fengxiang.workers.mentions import EXCERPT_CHARS
from fengxiang.workers.status import recent_events
from fengxiang.workers.watch_list import open_watch_list

PREVIEW_POSTS = 5000
_SHOWN = 20


class Preview(BaseModel):
    scanned: int
    """The latest posts, of all topics and none."""
    matched: int
    texts: list[str]


def topic_routes(settings: Settings) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["watched topics"])

    @router.get("/watched")
    def watched() -> list[Topic]:
        with open_watch_list(settings) as watch_list:
            return watch_list.watched

    @router.put("/watched", status_code=204)
    def watch(topic: Topic) -> None:
        """Watches a topic from now on, or replaces its rule."""
        with open_watch_list(settings) as watch_list:
            watch_list.add([topic])

    @router.delete("/watched", status_code=204)
    def unwatch(topic: str) -> None:
        """Its counts stay."""
        with open_watch_list(settings) as watch_list:
            watch_list.remove([topic])

    @router.post("/preview")
    def preview(topic: Topic) -> Preview:
        """Which of the latest posts a rule would match. Nothing is saved."""
        matcher, now = TopicMatcher([topic]), datetime.now(UTC)
        events = recent_events(settings, PREVIEW_POSTS)
        events.sort(key=lambda event: event.created_at, reverse=True)
        texts = [
            event.text[:EXCERPT_CHARS]
            for event in events
            if plan(Post(id=event.id, text=event.text), now, matcher, 1).topics
        ]
        return Preview(
            scanned=len(events), matched=len(texts), texts=list(dict.fromkeys(texts))[:_SHOWN]
        )

    return router

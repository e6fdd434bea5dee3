"""A post, as read from any file or message."""

from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field

from fengxiang.schemas.topic import TopicName

MAX_TEXT_CHARS = 100_000
MAX_ROW_CHARS = 4_000_000

Text = Annotated[str, Field(max_length=MAX_TEXT_CHARS)]


class Post(BaseModel):
    id: str = Field(min_length=1, max_length=256)
    source: str = Field("unknown", min_length=1, max_length=256)
    """The platform."""
    created_at: AwareDatetime | None = None
    text: Text
    topic: TopicName | None = None
    """A subject that the post is known to be about. It is always scored."""
    extra_topics: list[TopicName] = Field([], max_length=100)
    """More such subjects."""
    quoted_text: Text | None = None
    """The post that this one reposts or answers. It helps decide the topic, never the opinion."""
    url: str | None = None

    @property
    def known_topics(self) -> list[str]:
        return [self.topic, *self.extra_topics] if self.topic else self.extra_topics

"""A subject under discussion, and the rule by which posts match it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

MAX_TOPIC_CHARS = 200

TopicName = Annotated[str, Field(max_length=MAX_TOPIC_CHARS, pattern=r"\S")]
Words = Annotated[tuple[TopicName, ...], Field(max_length=1000)]


class Topic(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: TopicName
    statement: TopicName | None = None
    """What stance is measured toward, where the name alone does not say it."""
    aliases: Words = ()
    """Other names of the topic."""
    keywords: Words = ()
    """Other words that show a post to be about it."""
    require: Words = ()
    """A post must also have every one of these."""
    exclude: Words = ()
    """A post must have none of these."""
    synonyms: dict[TopicName, Words] = Field({}, max_length=1000)
    """An aspect, and the other words that are counted as it."""

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def target(self) -> str:
        return self.statement or self.name

    @property
    def triggers(self) -> tuple[str, ...]:
        return self.name, *self.aliases, *self.keywords


class TopicRecord(BaseModel):
    """The latest word on a topic in `<namespace>.topics`."""

    version: Literal[1] = 1
    topic: Topic
    revision: int
    watched: bool
    """False once removed. The record stays, so that its name cannot take another statement."""

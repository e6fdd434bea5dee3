"""The name under which an aspect is counted."""

from collections.abc import Mapping, Sequence

from fengxiang.ingest.cleaning import letters
from fengxiang.schemas.topic import Topic

_MAX_NAME_CHARS = 32
# A longer name, such as a shop's title for a product, lists aspects too.
_SHORT_NAME_CHARS = 12


class AspectNames:
    def __init__(self, topic: Topic, synonyms: Mapping[str, Sequence[str]]) -> None:
        """The topic's own synonyms win over the general ones."""
        own = {letters(name) for name in (topic.name, topic.target, *topic.aliases)}
        self._own = sorted(filter(None, own), key=lambda name: (-len(name), name))
        self._group_of = {
            letters(word): letters(group)
            for groups in (synonyms, topic.synonyms)
            for group, words in groups.items()
            for word in (*words, group)
        }

    def name(self, aspect: str, before: str = "") -> str | None:
        """None for a name of the topic itself, or an end of one. `before` is the text up to it."""
        name = letters(aspect)
        for own in self._own:
            # The span may begin in the topic's name, and run on into the aspect.
            for cut in (i for i in range(len(own)) if name.startswith(own[i:])):
                if letters(before[-2 * len(own) :]).endswith(own[:cut]):
                    name = name.removeprefix(own[cut:]).removeprefix("的")
                    break
        if not name or any(
            len(own) <= _SHORT_NAME_CHARS and (own.startswith(name) or own.endswith(name))
            for own in self._own
        ):
            return None
        return self._group_of.get(name, name)[:_MAX_NAME_CHARS]

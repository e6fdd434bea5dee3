"""Which watched topics a post is about. One pass over the text, however many topics there are."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import product

from ahocorasick_rs import AhoCorasick

from fengxiang.ingest.cleaning import fold
from fengxiang.schemas.topic import Topic

_RUNS = re.compile(r"[a-z]+|[0-9]+|[^a-z0-9 ]+")
_MAX_RUNS_RESPACED = 5


class TopicMatcher:
    def __init__(self, topics: Iterable[Topic]) -> None:
        self.topics = {topic.name: topic for topic in topics}
        self._triggered_by: dict[str, list[Topic]] = defaultdict(list)
        words_of: dict[str, set[str]] = defaultdict(set)
        for topic in self.topics.values():
            for word in topic.triggers:
                self._triggered_by[word].append(topic)
            for word in (*topic.triggers, *topic.require, *topic.exclude):
                for spelling in _spellings(word):
                    words_of[spelling].add(word)
        self._words = [sorted(words) for words in words_of.values()]
        self._automaton = AhoCorasick(list(words_of))

    def match(self, text: str) -> list[Topic]:
        """The topics whose rules cleaned text meets, in the order in which it names them."""
        found = dict.fromkeys(word for _, word in self._find(text))
        triggered = {t.name: t for word in found for t in self._triggered_by.get(word, ())}
        return [
            topic
            for topic in triggered.values()
            if all(word in found for word in topic.require)
            and not any(word in found for word in topic.exclude)
        ]

    def places(self, text: str) -> list[tuple[int, str]]:
        """Each position at which cleaned text names a topic, with that topic's name, in order."""
        return [
            (start, topic.name)
            for start, word in self._find(text)
            for topic in self._triggered_by.get(word, ())
        ]

    def _find(self, text: str) -> list[tuple[int, str]]:
        return sorted(
            (start, word)
            for index, start, end in self._automaton.find_matches_as_indexes(text, overlapping=True)
            if _is_edge(text, start) and _is_edge(text, end)
            for word in self._words[index]
        )


def _spellings(word: str) -> set[str]:
    """People write iPhone 15 and iPhone15, and weibo-search removes every space."""
    spaced = " ".join(fold(word).split())
    spellings = {spaced, spaced.replace(" ", "")}
    runs = _RUNS.findall(spaced)
    if 1 < len(runs) <= _MAX_RUNS_RESPACED:
        for gaps in product(("", " "), repeat=len(runs) - 1):
            spellings.add("".join(map(str.__add__, runs, (*gaps, ""))))
    return spellings - {""}


def _is_edge(text: str, position: int) -> bool:
    """False within a Latin word or a number: AI is not in email, nor X3 in X30."""
    pair = text[position - 1 : position + 1] if position else ""
    return not (len(pair) == 2 and pair.isascii() and (pair.isalpha() or pair.isdigit()))

"""Text in, opinions out. The command line, the worker and evaluation all come through here."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

from fengxiang.ingest.cleaning import Cleaned, clean, fold
from fengxiang.models.folder import ModelFolder, identity, is_a_papers, locate
from fengxiang.models.runtime import Job, Logits, Runtime, open_runtime, open_specialist
from fengxiang.models.tokenizing import TextEncoder
from fengxiang.models.verdicts import (
    Choice,
    Question,
    RecentVerdicts,
    Ruling,
    Specialist,
    Verdict,
    decide,
)
from fengxiang.models.windows import window_starts
from fengxiang.schemas.errors import BadPostError
from fengxiang.schemas.event import Analysis, Aspect, Flag, Sentiment, Stance
from fengxiang.schemas.labels import POLARITIES, STANCES
from fengxiang.schemas.post import MAX_TEXT_CHARS
from fengxiang.schemas.settings import CACHED_TEXTS, Device, Settings
from fengxiang.schemas.topic import Topic

Request = tuple[Cleaned, Sequence[Topic]]

_TEXTS_AT_ONCE = 4096
_NO_SIDE = Choice(STANCES.index("none"), 1.0)


class Analyzer:
    """Safe to share between threads."""

    def __init__(
        self,
        folder: ModelFolder,
        runtime: Runtime,
        cached_texts: int = 0,
        specialist: Specialist | None = None,
    ) -> None:
        self.model = identity(folder.config.name, folder.path)
        if specialist:
            self.model = f"{specialist.name}+{self.model}"
        self._specialist = specialist
        self.runtime = runtime
        self._config = folder.config
        self._lessons = folder.lessons()
        self._encoder = TextEncoder(folder.tokenizer())
        self._recent = RecentVerdicts(cached_texts) if cached_texts else None

    @classmethod
    def load(
        cls,
        model: str | Path | None = None,
        device: Device = "auto",
        threads: int | None = None,
        cached_texts: int = CACHED_TEXTS,
    ) -> Self:
        """`model` is a folder or a hub name; the default ships in the package."""
        path = locate(model)
        specialist = open_specialist(path, device, threads) if is_a_papers(path) else None
        folder = ModelFolder(None if specialist else path)
        return cls(folder, open_runtime(folder, device, threads), cached_texts, specialist)

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        return cls.load(settings.model, settings.device, settings.threads, settings.cached_texts)

    def analyze(self, texts: Iterable[str], topics: Iterable[str | Topic] = ()) -> list[Analysis]:
        """One analysis for each text, in order, with a stance toward every topic.

        Raises BadPostError for a text longer than MAX_TEXT_CHARS.
        """
        if isinstance(texts, str) or isinstance(topics, str):
            raise TypeError("texts and topics are lists; put a single one in [brackets]")
        asked = [Topic(name=t) if isinstance(t, str) else t for t in dict.fromkeys(topics)]
        analyses: list[Analysis] = []
        remaining = iter(texts)
        while chunk := list(islice(remaining, _TEXTS_AT_ONCE)):
            if max(map(len, chunk)) > MAX_TEXT_CHARS:
                raise BadPostError(f"A text is over the limit of {MAX_TEXT_CHARS:,} characters.")
            analyses += self.analyze_cleaned([(clean(text), asked) for text in chunk])
        return analyses

    def analyze_cleaned(self, requests: Sequence[Request]) -> list[Analysis]:
        """As `analyze`, for posts that are cleaned already and have topics of their own."""
        asked = [Question(post.own.text, tuple(t.target for t in ts)) for post, ts in requests]
        worded = [question for question in asked if question.text]
        if self._recent:
            verdicts = self._recent.known(worded)
            verdicts |= self._decide([q for q in dict.fromkeys(worded) if q not in verdicts])
            self._recent.keep(verdicts)
        else:
            verdicts = self._decide(worded)
        return [
            self._analysis(*request, verdicts.get(question))
            for request, question in zip(requests, asked, strict=True)
        ]

    def logits(self, questions: Sequence[Question]) -> list[list[Logits]]:
        """The network's own answer, for each window of each text. It is never cached."""
        targets = list({target for question in questions for target in question.targets})
        encoded = self._encoder.encode([fold(t)[: self._config.topic_chars] for t in targets])
        tokens = {t: tuple(e.token_ids.tolist()) for t, e in zip(targets, encoded, strict=True)}

        size = self._config.window_chars
        cut = [[q.text[i : i + size] for i in window_starts(len(q.text), size)] for q in questions]
        windows = iter(self._encoder.encode([piece for pieces in cut for piece in pieces]))
        jobs = [
            Job(next(windows), [tokens[target] for target in question.targets])
            for pieces, question in zip(cut, questions, strict=True)
            for _ in pieces
        ]
        results = iter(self.runtime.run(jobs))
        return [list(islice(results, len(pieces))) for pieces in cut]

    def _decide(self, questions: Sequence[Question]) -> dict[Question, Verdict]:
        specialist, transitions = self._specialist, self._config.transitions
        rulings = specialist.rule(questions) if specialist else [Ruling()] * len(questions)
        # The stance layers are not run for an answer that the specialist has given.
        left = [
            question._replace(targets=()) if ruling.stances else question
            for question, ruling in zip(questions, rulings, strict=True)
        ]
        answers = zip(left, self.logits(left), rulings, strict=True)
        verdicts = [decide(*answer, transitions, self._lessons) for answer in answers]
        return dict(zip(questions, verdicts, strict=True))

    def _analysis(
        self, post: Cleaned, topics: Sequence[Topic], verdict: Verdict | None
    ) -> Analysis:
        flags: list[Flag] = ["truncated"] if post.is_truncated else []
        if verdict is None:
            flags.append("bare_repost" if post.is_repost else "no_text")
        sides = verdict.stances if verdict else [_NO_SIDE] * len(topics)
        return Analysis(
            text=post.original,
            sentiment=_sentiment(verdict.sentiment) if verdict else None,
            aspects=_aspects(post, verdict) if verdict else [],
            stances=[
                Stance(topic=topic.name, label=STANCES[side], score=score)
                for topic, (side, score) in zip(topics, sides, strict=True)
            ],
            flags=flags,
            model=self.model,
        )


def _sentiment(choice: Choice) -> Sentiment:
    return Sentiment(label=POLARITIES[choice.label], score=choice.score)


def _aspects(post: Cleaned, verdict: Verdict) -> list[Aspect]:
    aspects = []
    for first, last, (polarity, score) in verdict.spans:
        span = post.own.slice(first, last).strip()
        if any(map(str.isalnum, span.text)):
            start, end = span.original_span(0, len(span.text))
            text = post.original[start:end]
            aspects.append(
                Aspect(text=text, start=start, end=end, polarity=POLARITIES[polarity], score=score)
            )
    return aspects

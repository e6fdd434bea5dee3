"""Text in, opinions out. The command line, the worker and evaluation all come through here."""

import math
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from fengxiang.ingest.cleaning import Cleaned, clean, fold
from fengxiang.models.decoding import best_spans, softmax, word_starts
from fengxiang.models.folder import ModelFolder
from fengxiang.models.runtime import Job, Logits, Runtime, open_runtime
from fengxiang.models.tokenizing import Floats, TextEncoder
from fengxiang.models.windows import join_characters, join_opinions, window_starts
from fengxiang.schemas.errors import BadPostError, ModelError
from fengxiang.schemas.event import Analysis, Aspect, Flag, Sentiment, Stance
from fengxiang.schemas.labels import POLARITIES, STANCES
from fengxiang.schemas.post import MAX_TEXT_CHARS
from fengxiang.schemas.settings import Device
from fengxiang.schemas.topic import Topic

Request = tuple[Cleaned, Sequence[Topic]]

_TEXTS_AT_ONCE = 4096


class Analyzer:
    """Safe to share between threads."""

    def __init__(self, folder: ModelFolder, runtime: Runtime) -> None:
        self.model = folder.identity()
        self.runtime = runtime
        self._config = folder.config
        self._encoder = TextEncoder(folder.tokenizer())

    @classmethod
    def load(
        cls, model: str | Path | None = None, device: Device = "auto", threads: int | None = None
    ) -> Self:
        """`model` is a folder or a hub name; the default ships in the package."""
        folder = ModelFolder(model)
        return cls(folder, open_runtime(folder, device, threads))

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
        jobs = self._prepare(requests)
        logits = iter(self.runtime.run([job for windows in jobs for job in windows]))
        return [
            self._decode(*request, list(islice(logits, len(windows))))
            for request, windows in zip(requests, jobs, strict=True)
        ]

    def _prepare(self, requests: Sequence[Request]) -> list[list[Job]]:
        targets = list({topic.target for _, topics in requests for topic in topics})
        encoded = self._encoder.encode([fold(t)[: self._config.topic_chars] for t in targets])
        tokens = {t: tuple(e.token_ids.tolist()) for t, e in zip(targets, encoded, strict=True)}

        size = self._config.window_chars
        texts = [post.own.text for post, _ in requests]
        cut = [[text[i : i + size] for i in window_starts(len(text), size)] for text in texts]
        windows = iter(self._encoder.encode([piece for pieces in cut for piece in pieces]))
        return [
            [Job(next(windows), [tokens[topic.target] for topic in topics]) for _ in pieces]
            for pieces, (_, topics) in zip(cut, requests, strict=True)
        ]

    def _decode(self, post: Cleaned, topics: Sequence[Topic], windows: list[Logits]) -> Analysis:
        flags: list[Flag] = ["truncated"] if post.is_truncated else []
        if windows:
            opinions = softmax(np.array([[w.sentiment, *w.stances] for w in windows]))
            (polarity, score), *sides = (_best(join_opinions(o)) for o in opinions.swapaxes(0, 1))
            sentiment = Sentiment(label=POLARITIES[polarity], score=score)
        else:
            flags.append("bare_repost" if post.is_repost else "no_text")
            sentiment, sides = None, [(STANCES.index("none"), 1.0)] * len(topics)
        return Analysis(
            text=post.original,
            sentiment=sentiment,
            aspects=self._aspects(post, windows) if windows else [],
            stances=[
                Stance(topic=topic.name, label=STANCES[side], score=score)
                for topic, (side, score) in zip(topics, sides, strict=True)
            ],
            flags=flags,
            model=self.model,
        )

    def _aspects(self, post: Cleaned, windows: list[Logits]) -> list[Aspect]:
        text = post.own.text
        tags = join_characters([window.tags for window in windows])
        polarities = join_characters([window.polarity for window in windows])
        aspects = []
        for start, end in best_spans(tags, word_starts(text), self._config.transitions):
            span = post.own.slice(start, end).strip()
            if any(map(str.isalnum, span.text)):
                polarity, score = _best(softmax(polarities[start:end].mean(axis=0)))
                start, end = span.original_span(0, len(span.text))
                aspects.append(
                    Aspect(
                        text=post.original[start:end],
                        start=start,
                        end=end,
                        polarity=POLARITIES[polarity],
                        score=score,
                    )
                )
        return aspects


def _best(probabilities: Floats) -> tuple[int, float]:
    label = int(probabilities.argmax())
    if math.isnan(score := float(probabilities[label])):
        raise ModelError("The model's output is not a number.")
    return label, round(score, 4)

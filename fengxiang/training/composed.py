"""Rows composed from the model-written phrases in composed.toml.

They cover what the public sets are thin on: other review domains, negation, several aspects under
one verdict, plain statements of fact, and short opinions on a named issue.
"""

import random
import tomllib
from pathlib import Path
from typing import Any

from fengxiang.schemas.labels import POLARITIES, STANCE_OF, Polarity
from fengxiang.training.examples import Example, to_example
from fengxiang.training.labelled import LabelledRow, LabelledSpan

_NAME_CHARS = "星云海蓝白金银松竹梅桃鹿鲸熊狐鹰山河风雨晨光月华瑞安康乐美佳优悦恒泰远达锐"
_NAME_ENDINGS = ("", "", "", "牌", "s2", "7", " pro", "m5", " max", "二代", "旗舰店")


def invented_name(rng: random.Random) -> str:
    return "".join(rng.sample(_NAME_CHARS, 2)) + rng.choice(_NAME_ENDINGS)


def composed_examples(count: int, rng: random.Random) -> list[Example]:
    writer = _Writer(tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")), rng)
    kinds = rng.choices([writer.review, writer.opinion, writer.fact], [6, 3, 1.2], k=count)
    return [to_example(write()) for write in kinds]


class _Writer:
    def __init__(self, phrases: dict[str, Any], rng: random.Random) -> None:
        self._phrases = phrases
        self._rng = rng

    def review(self) -> LabelledRow:
        rng = self._rng
        product, qualities = rng.choice(list(self._phrases["products"].items()))
        topic = rng.choice([product, invented_name(rng), invented_name(rng) + product])
        text = rng.choice(["", "", "", f"{topic}的", self._pick("lead_ins")])
        spans: list[LabelledSpan] = []
        unused = rng.sample(qualities.split(), len(qualities.split()))
        for _ in range(rng.choice([1, 1, 2, 2, 3])):
            polarity = rng.choice(POLARITIES[:2])
            if spans:
                text += self._pick("and" if spans[-1].polarity == polarity else "but")
            # "aspect:praise:complaint"; a verdict on several at once has to be a general one.
            chosen = [unused.pop().split(":") for _ in range(rng.choice([1, 1, 1, 1, 2]))]
            before, after = self._verdict(chosen, polarity).split("_")
            text += before
            for number, (aspect, *_) in enumerate(chosen):
                text += rng.choice(["", "", "和", "、", "跟"]) if number else ""
                end = len(text) + len(aspect)
                spans.append(LabelledSpan(start=len(text), end=end, polarity=polarity))
                text += aspect
            text += after
        verdicts = {span.polarity for span in spans}
        sentiment = verdicts.pop() if len(verdicts) == 1 else None
        return LabelledRow(
            text=text + self._pick("endings"),
            spans=spans,
            sentiment=sentiment,
            topic=topic,
            stance=STANCE_OF[sentiment] if sentiment and rng.random() < 0.5 else None,
        )

    def opinion(self) -> LabelledRow:
        rng = self._rng
        kind = rng.choice(["issue", "issue", "thing"])
        topic = self._pick("issues") if kind == "issue" else invented_name(rng)
        polarity = rng.choice(POLARITIES)
        text = self._pick(f"{kind}_{polarity}").replace("_", topic)
        if polarity != "neutral" and rng.random() < 0.3:
            text += "，" + self._pick(f"remark_{polarity}")
        return LabelledRow(
            text=text + self._pick("endings"),
            topic=topic,
            stance=STANCE_OF[polarity],
            sentiment=polarity,
        )

    def fact(self) -> LabelledRow:
        text = self._pick("facts")
        for slot in ("event", "time", "place"):
            text = text.replace(f"<{slot}>", self._pick(f"{slot}s"))
        return LabelledRow(text=text + self._rng.choice(["", "。"]), sentiment="neutral")

    def _verdict(self, chosen: list[list[str]], polarity: Polarity) -> str:
        """A clause in which _ stands for the aspects."""
        rng = self._rng
        is_negated = rng.random() < 0.3
        side = int((polarity == "negative") != is_negated)
        general = self._pick(("praise", "complaints")[side])
        word = chosen[0][1 + side] if len(chosen) == 1 and rng.random() < 0.7 else general
        if rng.random() < 0.12 and len(chosen) == 1:
            return self._pick(f"feelings_{polarity}")
        degree = self._pick("negations" if is_negated else "degrees")
        return f"_{'都' if len(chosen) > 1 else ''}{degree}{word}"

    def _pick(self, name: str) -> str:
        return self._rng.choice(str(self._phrases[name]).replace("\n", "").split("|"))

import hashlib
import random
from pathlib import Path

from fengxiang.cli.sample import sample_texts
from fengxiang.ingest.cleaning import letters
from fengxiang.training import model_labelled
from fengxiang.training.corpus import LEFT_OUT_TOPIC
from fengxiang.training.examples import Example
from fengxiang.training.labelled import LabelledSpan, read_labelled
from fengxiang.training.variations import joined, with_other_aspects

HELD_OUT = Path(__file__).parents[2] / "benchmarks/held_out"


def aspects(example):
    return [(example.text[span.start : span.end], span.polarity) for span in example.spans]


def test_both_forms_give_the_same_example(monkeypatch):
    text = "ＵＩ好看，链条很差"
    rows = {
        "written": [["{ＵＩ+}好看，{链条-}很差", "-", "晴川-|步行="], ["不买", "-", "晴川-"]],
        "model_labels": [
            [hashlib.sha256(text.encode()).hexdigest()[:12], "-", "0:2+|5:7-", "晴川-|步行="]
        ],
    }
    monkeypatch.setattr(model_labelled, "_rows", rows.get)
    written, unmarked = model_labelled.written_examples()
    assert aspects(written) == [("ui", "positive"), ("链条", "negative")]
    assert written.stances == [("晴川", "against"), ("步行", "none")]
    assert model_labelled.labelled_examples([text, "另一条"]) == [written]
    assert unmarked.spans is None


def test_nothing_that_is_scored_or_shown_is_trained_on():
    written = model_labelled.written_examples()
    held = [row for file in HELD_OUT.glob("*.jsonl") for row in read_labelled(file)]
    shown = {letters(text) for text in (*sample_texts(), *(row.text for row in held))}
    assert held and shown.isdisjoint(letters(example.text) for example in written)
    assert not any(LEFT_OUT_TOPIC in f"{e.text}{e.stances}" for e in written)


def test_variations_keep_spans_on_their_words():
    marks = [LabelledSpan(start=i, end=i + 2, polarity="positive") for i in (0, 4)]
    example = Example("车把稳,链条顺", marks)
    swapped = with_other_aspects(example, ["后视镜"], random.Random(0))
    assert (swapped.text, aspects(swapped)) == ("后视镜稳,后视镜顺", [("后视镜", None)] * 2)
    assert aspects(joined([swapped, example])) == aspects(swapped) + aspects(example)

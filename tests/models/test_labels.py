"""Checks of the bundled model. Never mend one with a rule or a training row for its sentence."""

import pytest

LONG = "今天出门逛了逛。" * 100 + "电池太差了"


def aspects(result):
    return [(aspect.start, aspect.end, aspect.polarity) for aspect in result.aspects]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("👨‍👩‍👧全家都说屏幕好", [(9, 11, "positive")]),
        ("电池耐用", [(0, 2, "positive")]),
        ("Qingyou  X3  的屏幕很差", [(14, 16, "negative")]),
        ("屏幕好看，但屏幕容易碎", [(0, 2, "positive"), (6, 8, "negative")]),
        ("屏幕电池都不错", [(0, 2, "positive"), (2, 4, "positive")]),
        ("青柚X3屏幕很好，电池太差", [(4, 6, "positive"), (9, 11, "negative")]),
        ("價格並不貴而且螢幕很棒", [(0, 2, "positive"), (7, 9, "positive")]),
        pytest.param(LONG, [(800, 802, "negative")], id="after 800 characters"),
    ],
)
def test_aspects(analyzer, text, expected):
    face, *_, result = analyzer.analyze(["ʕ•ᴥ•ʔ", *["还行"] * 30, text])
    assert aspects(face) == []
    assert set(expected) <= set(aspects(result))


def test_a_complaint_is_one_however_much_comes_before_it(analyzer):
    results = analyzer.analyze(
        [("周末去了趟公园。" * 40)[-n:] + "物流太慢了" for n in range(100, 300, 7)]
    )
    assert {(r.aspects[-1].text, r.aspects[-1].polarity) for r in results} == {("物流", "negative")}


def test_traditional_script_reads_as_simplified(analyzer):
    traditional, simplified = analyzer.analyze(["價格並不貴而且螢幕很棒", "价格并不贵而且萤幕很棒"])
    assert (aspects(traditional), traditional.sentiment) == (
        aspects(simplified),
        simplified.sentiment,
    )


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("对售后不满意", "negative"),
        ("音质不差", "positive"),
        ("鞋子穿两天就开胶", "negative"),
        ("发布会定在周三下午", "neutral"),
    ],
)
def test_sentiment(analyzer, text, label):
    assert analyzer.analyze([text])[0].sentiment.label == label


@pytest.mark.parametrize(
    ("text", "topic", "label"),
    [
        ("夜间限行只会添乱", "夜间限行", "against"),
        ("别买//@样例用户:青柚X3强烈推荐", "青柚X3", "against"),
    ],
)
def test_stance(analyzer, text, topic, label):
    assert analyzer.analyze([text], [topic])[0].stances[0].label == label

import json

import pytest

from fengxiang.schemas.errors import BadFileError
from fengxiang.training.labelled import read_labelled


def read(tmp_path, name, content, encoding="utf-8", **options):
    (tmp_path / name).write_text(content, encoding)
    rows = read_labelled(tmp_path / name, **options)
    known = {"text", "topic", "stance", "sentiment", "spans"}
    return [row.model_dump(include=known, exclude_none=True) for row in rows]


def test_a_sheet_as_people_fill_it_in(tmp_path):
    sheet = (
        "三月标注\n文本;话题;立场;Sentiment\n车把很稳，骑着放心;晴川; 支持 ;\n"
        "还没有标的一条;晴川;;\n'=太差了;晴川;AGAINST;中立\n"
    )
    assert read(tmp_path, "labels.csv", sheet, "gbk") == [
        {"text": "车把很稳，骑着放心", "topic": "晴川", "stance": "favor"},
        {"text": "=太差了", "topic": "晴川", "stance": "against", "sentiment": "neutral"},
    ]


def test_the_text_may_be_in_any_named_column(tmp_path):
    rows = read(tmp_path, "a.csv", "原话,情感\n很稳,正面\n", fields={"text": "原话"})
    assert rows == [{"text": "很稳", "sentiment": "positive"}]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (
            {"label": [[0, 2, "ASP-POS"]]},
            {"spans": [{"start": 0, "end": 2, "polarity": "positive"}]},
        ),
        (
            {"entities": [{"id": 1, "label": "Aspect", "start_offset": 0, "end_offset": 2}]},
            {"spans": [{"start": 0, "end": 2}]},
        ),
        (
            {"spans": [{"start": 0, "end": 2, "polarity": "ＰＯＳ。"}]},
            {"spans": [{"start": 0, "end": 2, "polarity": "positive"}]},
        ),
        ({"label": ["正面", "favor"]}, {"sentiment": "positive", "stance": "favor"}),
        ({"label": "happy", "sentiment": "positive"}, {"sentiment": "positive"}),
    ],
)
def test_doccano_exports(tmp_path, labels, expected):
    line = json.dumps({"id": 1, "text": "车把很稳", **labels})
    rows = read(tmp_path, "all.jsonl", line, topic="晴川")
    assert rows == [{"text": "车把很稳", "topic": "晴川", **expected}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,stance\n好,favor\n", "line 2: .*give --topic"),
        (
            "text,topic,stance\n好,晴川,favor\n差,晴川,maybe\n",
            "line 3: stance: .*'favor', 'against'",
        ),
        ("text,sentiment\n好,正面\n,负面\n", "line 3: there is a label, but no text"),
        ("text,label\n好,1\n", "the label '1' is none of"),
        ("text,topic,stance\n好,晴川,\n", "No row"),
        ('{"text": "好", "label": [[0, 5, "pos"]]}', "not inside the text"),
    ],
)
def test_a_bad_label_is_named(tmp_path, content, message):
    with pytest.raises(BadFileError, match=message):
        read(tmp_path, "labels", content)

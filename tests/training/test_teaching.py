"""`pick`, `train` and `evaluate`, as a user runs them."""

import csv
import json

from fengxiang import Analyzer
from fengxiang.cli.sample import POSTS, sample_texts
from tests.support.stack import run

TOPIC = "青柚X3"


def test_a_picked_sheet_teaches_its_topic_and_nothing_else(analyzer, tmp_path):
    sheet, model = tmp_path / "labels.csv", tmp_path / "model"
    assert run("pick", POSTS, "--topic", TOPIC, "-n", 150, "-o", sheet).returncode == 0
    assert "may hold labels" in run("pick", POSTS, "--topic", TOPIC, "-o", sheet).stderr
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert len({row["text"] for row in rows}) == 150
    # A rule that the default model cannot know.
    for row in rows:
        row["stance"] = (
            "支持" if "麦穗" in row["text"] else "反对" if "雾港" in row["text"] else "无"
        )
    with sheet.open("w", encoding="gb18030", newline="") as file:
        csv.writer(file).writerows([rows[0], *map(dict.values, rows)])

    result = run("train", sheet, "--out", model)
    [line] = [line for line in result.stdout.splitlines() if line.startswith("stance_macro_f1")]
    before, after = map(float, line.split()[1:])
    assert after > before + 0.3
    assert "exists already" in run("train", sheet, "--out", model).stderr
    [scores] = json.loads(run("evaluate", sheet, "--mistakes", 2, "--json").stdout).values()
    assert [m["said"] != m["true"] for m in scores["mistakes"]] == [True, True]

    taught, texts = Analyzer.load(model, "cpu"), sample_texts()[::10]
    assert taught.model.startswith("model@")
    assert taught.analyze(["麦穗小馆的面"], [TOPIC.lower()])[0].stances[0].label == "favor"
    for new, old in zip(*(a.analyze(texts, ["夜间限行"]) for a in (taught, analyzer)), strict=True):
        assert new.model_copy(update={"model": old.model}) == old


def test_spans_and_sentiments_teach_the_network(analyzer, tmp_path):
    labels, texts = tmp_path / "labels.jsonl", [f"{n}号的皴法很涩" for n in "一二三四五六七八"]
    row = {"sentiment": "positive", "spans": [{"start": 3, "end": 5, "polarity": "positive"}]}
    labels.write_text("\n".join(json.dumps(row | {"text": text}) for text in texts))
    result = run("train", labels, "--out", tmp_path / "model")
    assert "Too few posts to score on" in result.stdout

    taught = Analyzer.load(tmp_path / "model", "cpu")
    [new], [old] = (a.analyze(["九号的皴法很涩"]) for a in (taught, analyzer))
    assert [(a.text, a.polarity) for a in new.aspects] == [("皴法", "positive")]
    assert new.sentiment.label == "positive" != old.sentiment.label
    others = [a.analyze(sample_texts()[::3], ["夜间限行"]) for a in (taught, analyzer)]
    kept = [
        x.sentiment.label == y.sentiment.label for x, y in zip(*others, strict=True) if x.sentiment
    ]
    assert sum(kept) >= 0.85 * len(kept)

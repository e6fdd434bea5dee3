import csv
import json

import pytest
from openpyxl import load_workbook

from tests.support.stack import run

FORMULAS = ["=1+1", "@小河 =2", "-3 分", "+4;=5"]


def events(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_one_text_on_a_cpu_needs_no_torch():
    result = run(
        "analyze",
        "--text",
        "电池太差",
        "--topic",
        "青柚X3",
        "--device",
        "cpu",
        environment={"PYTHONPROFILEIMPORTTIME": "1"},
    )
    [event] = events(result)
    assert list(event) == [
        "version",
        "id",
        "source",
        "created_at",
        "text",
        "sentiment",
        "aspects",
        "stances",
        "flags",
        "model",
    ]
    assert [stance["topic"] for stance in event["stances"]] == ["青柚X3"]
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {"torch", "huggingface_hub", "confluent_kafka"}


def test_events_come_in_input_order_past_a_bad_row():
    lines = [
        '{"id": 1, "text": "很长的一条，但是写在最前面", "topic": "甲"}',
        '{"text":',
        '{"id": 2, "text": "转发微博"}',
    ]
    result = run("analyze", "-", "--topic", "乙", stdin="\n".join([*lines, lines[2]]))
    assert [(e["id"], [s["topic"] for s in e["stances"]]) for e in events(result)] == [
        ("1", ["甲", "乙"]),
        ("2", ["乙"]),
        ("2", ["乙"]),
    ]
    assert result.returncode == 1
    assert "Skipped line 2: not valid JSON" in result.stderr
    assert "reposted or empty 1\n" in result.stderr


def test_in_csv_no_post_becomes_a_formula(tmp_path):
    run("analyze", "-", "--topic", "=A1", "--out", tmp_path / "a.csv", stdin="\n".join(FORMULAS))
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["text"], row["topic"]) for row in csv.DictReader(file)]
    assert rows == [(f"'{text}", "'=A1") for text in FORMULAS]


def test_in_xlsx_posts_and_ids_stay_text(tmp_path):
    texts = [*FORMULAS, "#N/A", "响\x07铃"]
    lines = [json.dumps({"id": 4400000000001234, "text": text}) for text in texts]
    run("analyze", "-", "--out", tmp_path / "a.xlsx", stdin="\n".join(lines))
    rows = list(load_workbook(tmp_path / "a.xlsx").active.iter_rows(min_row=2))
    assert [(row[0].value, row[3].value, row[3].data_type) for row in rows] == [
        ("4400000000001234", text.replace("\x07", " "), "s") for text in texts
    ]


def test_a_failed_run_leaves_an_earlier_output_alone(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    assert run("analyze", "missing.csv", "-o", "out.csv", cwd=tmp_path).returncode == 1
    assert "overwrite the input" in run("analyze", "out.csv", "-o", "out.csv", cwd=tmp_path).stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("out.csv", "earlier")
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["analyze"], "Give either a file"),
        (["analyze", "missing.csv"], "Cannot read missing.csv: No such file"),
        (["analyze", "--text", "好", "--topic", " "], "1 to 200 characters"),
        (["analyze", "--text", "好", "--field", "body=x"], "A setting is not valid: fields.body"),
        (["--config", "missing.toml", "status"], "missing.toml does not exist"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause):
    result = run(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr

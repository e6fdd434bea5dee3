import csv
import gzip
import io
import json
import os
from datetime import UTC, datetime

import pytest
from openpyxl import Workbook

from fengxiang.ingest.files import read_posts
from fengxiang.ingest.posts import PostParser
from fengxiang.ingest.rows import BadRow
from fengxiang.schemas.errors import BadFileError
from fengxiang.schemas.post import MAX_ROW_CHARS, Post

HEADER = ["id", "created_at", "text", "likes"]
ROWS = [
    ["11", "2026-05-04 10:30:00", '座垫舒服, "减震"也好\n就是有点重', "3"],
    ["12", "2026-05-04 10:31:00", "刹车异响;客服不管", "0"],
    ["13", "2026-05-04 10:32:00", "", "1"],
]
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
POSTS = [Post(id=id, created_at=f"{time}+08:00", text=text) for id, time, text, _ in ROWS]


def table(*rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def workbook(*sheets):
    book, buffer = Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def dumps(value, **options):
    return json.dumps(value, ensure_ascii=False, **options)


@pytest.fixture
def read(tmp_path):
    def read(name, content, fields=None):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(path, (1777861800, 1777861800))
        return list(read_posts(path, PostParser(fields)))

    return read


CSV = table(HEADER, *ROWS)
LINES = "".join(dumps(row) + "\n" for row in OBJECTS)
CARDS = [
    {"mblog": OBJECTS[0]},
    {"card_type": 4},
    {"card_group": [{"mblog": o} for o in OBJECTS[1:]]},
]
TYPED = [
    [int(id), datetime.fromisoformat(time), text, int(likes)] for id, time, text, likes in ROWS
]
FILES = {
    "clean.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "gbk.csv": CSV.encode("gbk"),
    "unicode-text.txt": table(HEADER, *ROWS, delimiter="\t").encode("utf-16"),
    "tabs.tsv": table(HEADER, *ROWS, delimiter="\t"),
    "semicolons.csv": "sep=;\n" + table(HEADER, *ROWS, delimiter=";"),
    "old-mac.csv": table(HEADER, *ROWS, lineterminator="\r", quoting=csv.QUOTE_ALL),
    "title.csv": table(["评论"], ["导出于五月", ""], [], HEADER, *ROWS),
    "repeated-header.csv": table(HEADER, ROWS[0]) + "\ufeff" + table(HEADER, *ROWS[1:]),
    "empty-rows.csv": table(HEADER, [], ROWS[0], ["", "", "", ""], *ROWS[1:], []),
    "ragged.csv": table(HEADER, ROWS[0][:3], [*ROWS[1], "", ""], ROWS[2]),
    "CASE.CSV": table([f" {name.upper()} " for name in HEADER], *ROWS),
    "forced-text.csv": table(HEADER, *([f'="{row[0]}"', *row[1:]] for row in ROWS)),
    "float-ids.csv": table(HEADER, *([f"{row[0]}.0", *row[1:]] for row in ROWS)),
    "other-words.csv": table(["Id", "createdAt", "Text", "likes"], *ROWS),
    "spaced.csv": table(HEADER, *ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "array.jsonl": dumps(OBJECTS, indent=2),
    "no-suffix": CSV,
    "table.csv.gz": gzip.compress(CSV.encode("gbk")),
    "typed.xlsx": workbook([["五月的评论"], HEADER, *TYPED]),
    "two-sheets.xlsx": workbook([HEADER, ROWS[0]], [HEADER, *ROWS[1:]]),
    "lines.jsonl": LINES,
    "lines.json": "\n" + LINES.replace("\n", "\r\n\r\n"),
    "lines-no-suffix": LINES.encode("gb18030"),
    "lines.jsonl.gz": gzip.compress(LINES.encode()),
    "array.json": dumps(OBJECTS),
    "pretty.json": dumps(OBJECTS, indent=2).encode("utf-8-sig"),
    "pretty-objects.json": "".join(dumps(o, indent=2) + "\n" for o in OBJECTS),
    "crawler.json": dumps({"user": {"id": "1"}, "weibo": OBJECTS}, indent=4),
    "api.json": dumps({"statuses": OBJECTS, "total_number": 3}),
    "pages.jsonl": dumps({"statuses": OBJECTS[:1]}) + "\n" + dumps({"statuses": OBJECTS[1:]}),
    "mobile.json": json.dumps({"ok": 1, "data": {"cards": CARDS}}),
    "shop.jsonp": f"callback7({dumps({'comments': OBJECTS})});".encode("gb18030"),
    "pretty.jsonp": f"callback7({dumps({'comments': OBJECTS}, indent=1)});",
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_people_save_it_gives_the_same_posts(read, name):
    assert read(name, FILES[name]) == POSTS


def test_plain_lines_are_posts_whatever_they_look_like(read):
    lines = ["[怒]又坏了", "内容,不错", "支持", "支持"]
    posts = read("posts.txt", "\r\n\r\n".join(lines))
    assert [post.text for post in posts] == lines
    assert len({post.id for post in posts}) == 4
    assert read("again.txt", "\n".join(lines).encode("gbk")) == posts


def test_a_single_column_keeps_its_commas(read):
    assert [post.text for post in read("a.csv", "text\n轻便,好骑\n")] == ["轻便,好骑"]


def test_a_posts_own_comments_are_not_rows(read):
    assert read("a.json", dumps(OBJECTS[0] | {"comments": OBJECTS[1:]}, indent=2)) == POSTS[:1]


@pytest.mark.parametrize("rounded", ["4.4E+15", "4400000000001230"])
def test_ids_that_excel_rounded_merge_no_posts(read, rounded):
    posts = read("a.csv", table(["id", "text"], [rounded, "好骑"], [rounded, "难骑"]))
    assert len({post.id for post in posts}) == 2


def test_a_sound_id_may_end_in_zero(read):
    ids = ["4400000000001230", "4400000000001231"]
    assert [p.id for p in read("a.csv", table(["id", "text"], *([i, "好"] for i in ids)))] == ids


def test_weibo_search_keeps_its_keyword_in_the_path(read):
    content = table(["id", "bid", "微博正文"], ["5", "", "好骑"])
    assert read("晴川/晴川.csv", content)[0].topic == "晴川"
    assert read("晴川/副本.csv", content)[0].topic is None


def test_weibo_crawler_without_its_live_photo_heading(read):
    header = ["id", "bid", "正文", "视频url", "位置", "日期", "工具", "完整日期", "源微博正文"]
    row = ["5", "", "同意", "", "", "", "2026-05-04", "某手机", "2026-05-04 10:30:00", "新规"]
    [post] = read("a.csv", table(header, row))
    assert (post.created_at, post.quoted_text) == (POSTS[0].created_at, "新规")


def test_a_relative_time_counts_from_when_the_file_was_written(read):
    [post] = read("a.jsonl", '{"text": "好", "created_at": "5分钟前"}')
    assert post.created_at == datetime(2026, 5, 4, 2, 25, tzinfo=UTC)


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("a.jsonl", b'{"text":', "not valid JSON"),
        ("a.jsonl", b"[]", "not a JSON object"),
        ("a.jsonl", b'{"text": "\xff\xfe"}', "save the file as UTF-8"),
        ("a.jsonl", b"x" * (2 * MAX_ROW_CHARS + 9), "over the limit"),
        ("a.csv", b'9,"never closed', "stray quote"),
        ("a.csv", b'9,"half" quoted', "stray quote"),
        ("a.csv", b"9,one,two", "more cells than the header"),
        ("a.csv", b"9", "no text"),
        ("a.csv", b"Total,", "row of totals"),
        ("a.jsonl", b'{"text": null}', "not a string"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_row_is_named_and_costs_no_other(read, name, bad, cause):
    good = ["id,text", "1,好骑"] if name == "a.csv" else ["", '{"id": 1, "text": "好骑"}']
    first, refused, *rest = read(
        name, b"\n".join([*map(str.encode, good), bad, *[good[1].encode()] * 2])
    )
    assert [first, *rest] == [Post(id="1", text="好骑")] * 3
    assert refused.place == "line 3"
    assert cause in refused.reason


@pytest.mark.parametrize(
    "damage", [lambda text: text[:-20], lambda text: text.replace('"13"', "[" * 200)]
)
def test_a_broken_document_gives_what_came_before(read, damage):
    *posts, refused = read("a.json", damage(dumps(OBJECTS, indent=2)))
    assert posts == POSTS[:2]
    assert isinstance(refused, BadRow)
    assert refused.place == "after item 2"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "编号,留言\n1,好\n", r"no text column among \['编号', '留言'\].*--field"),
        ("a.jsonl", '{"msg": "好"}\n' * 500, r"first 100 rows have no text.*--field"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "save it as xlsx"),
        ("a.xlsx", FILES["typed.xlsx"][:300], "not a zip file"),
        ("a.gz", FILES["lines.jsonl.gz"][:-12], "ended before"),
        ("a.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
    ],
    ids=lambda value: str(value)[:7] if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(read, name, content, cause):
    with pytest.raises(BadFileError, match=cause):
        read(name, content)


def test_a_mapping_names_the_columns(read):
    posts = read("a.csv", "编号,留言\n1,好\n", {"id": "编号", "text": "留言"})
    assert posts == [Post(id="1", text="好")]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json", "a.txt"])
def test_an_empty_file_has_no_posts(read, name):
    assert read(name, "") == []

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fengxiang.ingest.cleaning import clean
from fengxiang.ingest.matching import TopicMatcher
from fengxiang.ingest.topic_files import read_topics
from fengxiang.schemas.errors import BadFileError
from fengxiang.schemas.topic import Topic


@pytest.mark.parametrize(
    ("rule", "text", "matches"),
    [
        ({"name": "AI"}, "收到一封email", False),
        ({"name": "AI"}, "用ＡＩ写的", True),
        ({"name": "青柚X3"}, "青柚X30发布", False),
        ({"name": "青柚X3"}, "青柚 x3 Pro", True),
        ({"name": "Qingyou X3"}, "QingyouX3Pro屏幕好", True),
        ({"name": "小米", "exclude": ["小米粥"]}, "小米粥真香", False),
        ({"name": "小米", "exclude": ["小米粥"]}, "小米真香", True),
        ({"name": "小米"}, "碗太小 米饭也少", False),
        ({"name": "小米"}, "@小米爱好者 你好", False),
        ({"name": "苹果", "require": ["手机", "新款"]}, "苹果手机", False),
        ({"name": "苹果", "require": ["手机", "新款"]}, "新款苹果手机", True),
        ({"name": "夜间限行", "aliases": ["夜禁"]}, "支持夜禁", True),
        ({"name": "夜間限行", "keywords": ["貨車"]}, "货车进不来", True),
    ],
)
def test_rules(rule, text, matches):
    assert bool(TopicMatcher([Topic(**rule)]).match(clean(text).own.text)) is matches


words = st.text("山水风云", min_size=1, max_size=3)


@given(
    st.dictionaries(words, st.tuples(st.lists(words, max_size=2), st.lists(words, max_size=2))),
    st.text("山水风云"),
)
def test_the_automaton_agrees_with_plain_search(rules, text):
    topics = [Topic(name=name, require=need, exclude=ban) for name, (need, ban) in rules.items()]
    expected = {
        t.name
        for t in topics
        if all(w in text for w in (t.name, *t.require)) and not any(w in text for w in t.exclude)
    }
    assert sorted(t.name for t in TopicMatcher(topics).match(text)) == sorted(expected)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.toml", '[[topics]]\nname = "晴川"\n[[topics]]\nname = "限行"'),
        ("t.json", '\ufeff[{"name": "晴川"}, "限行"]'),
        ("t.txt", "晴川\r\n\r\n限行 \r\n"),
    ],
)
def test_topic_files(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert read_topics(tmp_path / name) == [Topic(name="晴川"), Topic(name="限行")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[{"name": "a", "keyword": ["b"]}]', "topic 1: keyword"),
        (b'["a", "a"]', "a is there twice"),
        ('["晴川"]'.encode("gbk"), "save it as UTF-8"),
    ],
)
def test_a_bad_topic_file_names_the_cause(tmp_path, content, cause):
    (tmp_path / "t.json").write_bytes(content)
    with pytest.raises(BadFileError, match=cause):
        read_topics(tmp_path / "t.json")

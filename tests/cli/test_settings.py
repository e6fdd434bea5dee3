import pytest

from fengxiang.cli.options import load_settings
from fengxiang.schemas.errors import FengxiangError


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setenv("FENGXIANG_CONFIG", str(tmp_path / "f.toml"))
    return tmp_path / "f.toml"


def test_flags_win_over_variables_which_win_over_the_file(file, monkeypatch):
    file.write_text(
        'kafka = "file:1"\nnamespace = "file"\nport = 1\n[fields]\ntext = "留言"', "utf-8"
    )
    monkeypatch.setenv("FENGXIANG_KAFKA", "variable:1")
    monkeypatch.setenv("FENGXIANG_NAMESPACE", "variable")
    settings = load_settings(["id=编号"], kafka="flag:1", namespace=None)
    assert (settings.kafka, settings.namespace, settings.port) == ("flag:1", "variable", 1)
    assert settings.fields == {"text": "留言", "id": "编号"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("kafak = 1", "kafak"),
        ("port =", "not valid UTF-8 TOML"),
        ('redis = "x://:secret@h"', "redis"),
    ],
)
def test_a_bad_setting_is_named_without_its_value(file, content, cause):
    file.write_text(content)
    with pytest.raises(FengxiangError, match=cause) as error:
        load_settings()
    assert "secret" not in str(error.value)

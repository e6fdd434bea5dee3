import json
from pathlib import Path

from fengxiang.schemas.json_schemas import write_schemas
from fengxiang.schemas.settings import Settings

DOCS = Path(__file__).parent.parent / "docs"


def schemas_in(folder):
    return {file.name: json.loads(file.read_text("utf-8")) for file in folder.iterdir()}


def test_the_json_schemas_are_those_of_the_models(tmp_path):
    """After a deliberate change: python -m fengxiang.schemas.json_schemas docs/schemas"""
    write_schemas(tmp_path)
    assert schemas_in(DOCS / "schemas") == schemas_in(tmp_path)
    assert all("version" in schema["properties"] for schema in schemas_in(tmp_path).values())


def test_every_setting_is_described():
    page = (DOCS / "settings.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []

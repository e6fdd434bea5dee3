"""Writes the JSON Schemas of what is published: `python -m fengxiang.schemas.json_schemas DIR`."""

import json
import sys
from pathlib import Path

from pydantic import BaseModel

from fengxiang.schemas.aggregate import Aggregate
from fengxiang.schemas.alert import Alert
from fengxiang.schemas.dead_letter import DeadLetter
from fengxiang.schemas.event import EnrichedEvent
from fengxiang.schemas.mention import Mention
from fengxiang.schemas.settings import Stream
from fengxiang.schemas.topic import TopicRecord

PUBLISHED: dict[Stream, type[BaseModel]] = {
    "enriched": EnrichedEvent,
    "mentions": Mention,
    "aggregates": Aggregate,
    "alerts": Alert,
    "dead-letters": DeadLetter,
    "topics": TopicRecord,
}


def write_schemas(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for stream, model in PUBLISHED.items():
        schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
        schema |= model.model_json_schema(mode="serialization")
        text = json.dumps(schema, ensure_ascii=False, indent=2)
        (folder / f"{stream}.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_schemas(Path(sys.argv[1]))

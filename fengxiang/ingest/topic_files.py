"""Topics from a file: TOML, JSON, or one name a line."""

import json
import tomllib
from collections import Counter
from pathlib import Path

from pydantic import ValidationError

from fengxiang.schemas.errors import BadFileError, summarize
from fengxiang.schemas.topic import Topic


def read_topics(path: Path) -> list[Topic]:
    try:
        topics = [_topic(number, entry) for number, entry in enumerate(_entries(path), 1)]
        if repeated := [name for name, n in Counter(t.name for t in topics).items() if n > 1]:
            raise ValueError(f"{repeated[0]} is there twice")
    except UnicodeError as error:
        raise BadFileError(f"Cannot read topics from {path}: save it as UTF-8") from error
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise BadFileError(f"Cannot read topics from {path}: {cause}") from error
    return topics


def _entries(path: Path) -> list[object]:
    text = path.read_text(encoding="utf-8-sig")
    match path.suffix.lower():
        case ".txt":
            return [line.strip() for line in text.splitlines() if line.strip()]
        case ".json":
            document = json.loads(text)
        case ".toml":
            document = tomllib.loads(text)
        case _:
            raise ValueError("its name must end in .toml, .json or .txt")
    entries = document.get("topics") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise ValueError("it has no list named topics ([[topics]] in TOML)")
    return entries


def _topic(number: int, entry: object) -> Topic:
    try:
        return Topic.model_validate({"name": entry} if isinstance(entry, str) else entry)
    except ValidationError as error:
        raise ValueError(f"topic {number}: {summarize(error)}") from error

"""Flags that several commands share, and the settings that they lead to."""

from datetime import UTC, datetime
from pathlib import Path
from tomllib import TOMLDecodeError
from typing import Annotated, Any

import typer
from pydantic import ValidationError
from pydantic_settings import SettingsError

from fengxiang.schemas.errors import BadTopicError, FengxiangError, summarize
from fengxiang.schemas.settings import Device, Settings
from fengxiang.schemas.topic import MAX_TOPIC_CHARS, Topic

Kafka = Annotated[str | None, typer.Option(help="Kafka's bootstrap servers.")]
Redis = Annotated[str | None, typer.Option(help="Redis's URL.")]
Namespace = Annotated[
    str | None, typer.Option(help="Prefix of Kafka topics, groups and Redis keys.")
]
Model = Annotated[str | None, typer.Option(help="A model folder or hub name.")]
DeviceChoice = Annotated[Device | None, typer.Option("--device", help="Where the model runs.")]
Threads = Annotated[int | None, typer.Option(help="CPU cores for the model; default all.")]
Port = Annotated[int | None, typer.Option(help="The dashboard's port; default 8000.")]
MetricsPort = Annotated[int | None, typer.Option(help="Serve /metrics, /healthz and /readyz here.")]
Inputs = Annotated[
    list[str] | None, typer.Option("--input", help="Also read this Kafka topic. Repeatable.")
]
Out = Annotated[
    Path | None, typer.Option("--out", "--output", "-o", help="Write a .jsonl, .csv or .xlsx file.")
]
Start = Annotated[str | None, typer.Option(help="From this time, e.g. 2027-01-02 or 3天前.")]
End = Annotated[str | None, typer.Option(help="Up to, and without, this time.")]
LabelledFiles = Annotated[
    list[Path], typer.Argument(help="Labelled posts: a sheet, JSON Lines or a doccano export.")
]
LabelTopic = Annotated[
    str | None, typer.Option("--topic", help="The topic of stances whose rows name none.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
TopicNames = Annotated[
    list[str] | None, typer.Option("--topic", help="Score every post for this topic. Repeatable.")
]
TopicsFile = Annotated[
    Path | None, typer.Option("--topics", help="A file of topics with the rules that match them.")
]
FieldNames = Annotated[
    list[str] | None,
    typer.Option(
        "--field", metavar="FIELD=NAME", help="Where a field is, e.g. text=正文. Repeatable."
    ),
]


def load_settings(field_names: list[str] | None = None, **flags: Any) -> Settings:
    if field_names:
        if not all("=" in pair for pair in field_names):
            raise FengxiangError("--field takes FIELD=NAME, such as text=正文.")
        flags["fields"] = dict(pair.split("=", 1) for pair in field_names)
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise FengxiangError(f"A setting is not valid: {summarize(error)}") from error
    except SettingsError as error:
        raise FengxiangError(f"A list or table in a variable must be JSON: {error}") from error
    except (TOMLDecodeError, UnicodeError) as error:
        raise FengxiangError(f"The settings file is not valid UTF-8 TOML: {error}") from error


def parse_time(written: str | None) -> datetime | None:
    from fengxiang.ingest import times

    return None if written is None else times.parse_time(written, datetime.now(UTC))


def make_topic(name: str, **rules: Any) -> Topic:
    try:
        return Topic(name=name, **{rule: value for rule, value in rules.items() if value})
    except ValidationError as error:
        raise BadTopicError(
            f"A topic's name and words have 1 to {MAX_TOPIC_CHARS} characters each."
        ) from error

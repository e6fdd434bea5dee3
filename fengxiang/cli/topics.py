import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fengxiang.cli import options
from fengxiang.cli.summary import printable
from fengxiang.ingest.topic_files import read_topics
from fengxiang.schemas.errors import BadTopicError

if TYPE_CHECKING:
    from fengxiang.workers.watch_list import WatchList

app = typer.Typer(no_args_is_help=True, help="Watched topics. Running workers follow changes.")

Words = list[str] | None


@app.command()
def add(
    name: Annotated[str | None, typer.Argument(help="Posts that contain it match.")] = None,
    statement: Annotated[
        str | None, typer.Option(help="What stance is measured toward; default the name.")
    ] = None,
    alias: Annotated[Words, typer.Option(help="Another name. Repeatable.")] = None,
    keyword: Annotated[Words, typer.Option(help="Another word that matches. Repeatable.")] = None,
    require: Annotated[Words, typer.Option(help="A word that must be there. Repeatable.")] = None,
    exclude: Annotated[Words, typer.Option(help="A word that must not. Repeatable.")] = None,
    synonyms: Annotated[
        Words,
        typer.Option(metavar="ASPECT=WORD,...", help="Count these as one aspect. Repeatable."),
    ] = None,
    file: Annotated[
        Path | None, typer.Option("--file", "--topics", help="Add a file's topics.")
    ] = None,
    kafka: options.Kafka = None,
    namespace: options.Namespace = None,
) -> None:
    """Watch a topic from now on, or replace its rule."""
    rule = {
        "statement": statement,
        "aliases": alias,
        "keywords": keyword,
        "require": require,
        "exclude": exclude,
        "synonyms": {
            aspect: re.split("[,，]", words)
            for aspect, _, words in (group.partition("=") for group in synonyms or [])
        },
    }
    if file and name is None and not any(rule.values()):
        topics = read_topics(file)
    elif name is not None and not file:
        topics = [options.make_topic(name, **rule)]
    else:
        raise BadTopicError("Give either a topic's name with its rule, or --file.")
    with _watch_list(kafka, namespace) as watch_list:
        watch_list.add(topics)
    print(f"Watching {printable(name) if name else f'the {len(topics):,} in {file}'}.")


@app.command("list")
def list_topics(
    as_json: options.Json = False, kafka: options.Kafka = None, namespace: options.Namespace = None
) -> None:
    """Show the watched topics. The JSON form is a topics file."""
    with _watch_list(kafka, namespace) as watch_list:
        topics = [topic.model_dump(exclude_defaults=True) for topic in watch_list.watched]
    if as_json:
        print(json.dumps(topics, ensure_ascii=False, indent=2))
        return
    for topic in topics:
        rule = (f"{k}: {_in_words(v)}" for k, v in topic.items() if k != "name")
        print(printable("  ".join([topic["name"], *rule])))
    if not topics:
        typer.echo("No topics are watched. Add one with `fengxiang topics add NAME`.", err=True)


@app.command()
def remove(
    names: list[str], kafka: options.Kafka = None, namespace: options.Namespace = None
) -> None:
    """Stop watching topics. Their counts stay."""
    with _watch_list(kafka, namespace) as watch_list:
        watch_list.remove(names)
    print(f"No longer watching {printable(', '.join(names))}.")


def _in_words(rule: str | Sequence[str] | dict[str, Sequence[str]]) -> str:
    if isinstance(rule, dict):
        return " ".join(f"{aspect}={','.join(words)}" for aspect, words in rule.items())
    return rule if isinstance(rule, str) else ", ".join(rule)


@contextmanager
def _watch_list(kafka: str | None, namespace: str | None) -> Iterator["WatchList"]:
    from fengxiang.workers import clients
    from fengxiang.workers.watch_list import open_watch_list

    settings = options.load_settings(kafka=kafka, namespace=namespace)
    with clients.explained(settings), open_watch_list(settings) as watch_list:
        yield watch_list

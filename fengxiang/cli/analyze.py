import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from fengxiang.cli import options
from fengxiang.schemas.errors import FengxiangError


def analyze(
    file: Annotated[Path | None, typer.Argument(help="A file of posts, or - for stdin.")] = None,
    text: Annotated[str | None, typer.Option(help="One post, in place of a file.")] = None,
    topic: options.TopicNames = None,
    topics: options.TopicsFile = None,
    out: options.Out = None,
    field: options.FieldNames = None,
    model: options.Model = None,
    device: options.DeviceChoice = None,
    threads: options.Threads = None,
) -> None:
    """Analyze posts with no servers: one enriched event a line, in input order."""
    from fengxiang.cli.analysis import analyzed
    from fengxiang.cli.reading import Reading
    from fengxiang.cli.summary import Summary
    from fengxiang.cli.tables import EVENTS
    from fengxiang.cli.writers import open_writer
    from fengxiang.ingest.files import read_posts, to_posts
    from fengxiang.ingest.posts import PostParser
    from fengxiang.ingest.rows import Row

    if (file is None) == (text is None):
        raise FengxiangError("Give either a file of posts (- for stdin) or --text.")
    if file and out and file.exists() and out.exists() and out.samefile(file):
        raise FengxiangError("--out would overwrite the input; name another file.")
    settings = options.load_settings(field, model=model, device=device, threads=threads)
    if file:
        rows = read_posts(file, PostParser(settings.fields))
    else:
        rows = to_posts([Row("--text", {"text": text})], PostParser(), datetime.now(UTC))
    reading, summary = Reading(rows, topic), Summary()
    batches = analyzed(reading, topics, settings)
    with open_writer(out, EVENTS) as write:
        for _, events in batches:
            write(events)
            summary.add(events)
    if file:
        print(summary, file=sys.stderr)
    reading.finish()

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
    out: Annotated[
        Path | None,
        typer.Option("--out", "--output", "-o", help="Write a .jsonl, .csv or .xlsx file."),
    ] = None,
    field: options.FieldNames = None,
    model: options.Model = None,
    device: options.DeviceChoice = None,
    threads: options.Threads = None,
) -> None:
    """Analyze posts with no servers: one enriched event a line, in input order."""
    from fengxiang.cli.reading import Reading
    from fengxiang.cli.summary import Summary
    from fengxiang.cli.writers import open_writer
    from fengxiang.ingest.files import read_posts, to_posts
    from fengxiang.ingest.matching import TopicMatcher
    from fengxiang.ingest.posts import PostParser
    from fengxiang.ingest.rows import Row
    from fengxiang.ingest.topic_files import read_topics
    from fengxiang.models.analyzer import Analyzer
    from fengxiang.models.enricher import enrich, in_batches, plan

    if (file is None) == (text is None):
        raise FengxiangError("Give either a file of posts (- for stdin) or --text.")
    if file and out and file.exists() and out.exists() and out.samefile(file):
        raise FengxiangError("--out would overwrite the input; name another file.")
    settings = options.load_settings(field, model=model, device=device, threads=threads)
    now = datetime.now(UTC).replace(microsecond=0)
    if file:
        rows = read_posts(file, PostParser(settings.fields))
    else:
        rows = to_posts([Row("--text", {"text": text})], PostParser(), now)
    reading = Reading(rows, topic)
    watched = TopicMatcher(read_topics(topics) if topics else [])
    analyzer = Analyzer.load(settings.model, settings.device, settings.threads)

    tasks = (plan(post, now, watched, settings.max_topics_per_post) for post in reading)
    summary = Summary()
    with open_writer(out) as write:
        for batch in in_batches(tasks, settings.batch_tokens or analyzer.runtime.batch_tokens):
            events = enrich(analyzer, batch)
            write(events)
            summary.add(events)
    if file:
        print(summary, file=sys.stderr)
    reading.finish()

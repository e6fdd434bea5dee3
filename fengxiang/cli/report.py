import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from fengxiang.cli import options
from fengxiang.schemas.errors import FengxiangError


def report(
    file: Annotated[
        Path | None, typer.Argument(help="A file of posts; without one, what Redis has counted.")
    ] = None,
    out: Annotated[Path, typer.Option("--out", "--output", "-o")] = Path("report.html"),
    topic: Annotated[
        list[str] | None,
        typer.Option(help="Score a file's every post for this topic; from Redis, show only it."),
    ] = None,
    topics: options.TopicsFile = None,
    start: options.Start = None,
    end: options.End = None,
    field: options.FieldNames = None,
    model: options.Model = None,
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    namespace: options.Namespace = None,
) -> None:
    """Write one self-contained HTML page with the dashboard's charts."""
    from fengxiang.aggregates import keys
    from fengxiang.aggregates.tally import Tally
    from fengxiang.aggregates.view import View
    from fengxiang.cli.analysis import analyzed
    from fengxiang.cli.reading import Reading
    from fengxiang.cli.writers import whole_file
    from fengxiang.dashboard.report import build_report, render
    from fengxiang.ingest.files import read_posts
    from fengxiang.ingest.posts import PostParser
    from fengxiang.workers import clients
    from fengxiang.workers.mention_log import mentions_at
    from fengxiang.workers.mentions import Mentions

    if out.suffix.lower() not in (".html", ".htm"):
        raise FengxiangError(f"Cannot write {out}: its name must end in .html.")
    if topics and not file:
        raise FengxiangError("--topics matches a file's posts; choose from Redis with --topic.")
    settings = options.load_settings(
        field, model=model, kafka=kafka, redis=redis, namespace=namespace
    )
    period = options.parse_time(start), options.parse_time(end)
    reading = Reading(read_posts(file, PostParser(settings.fields)) if file else [], topic)
    with whole_file(out) as partial_file:
        if file:
            tally, mentions = Tally(settings.timezone), Mentions(settings.synonyms)
            for tasks, events in analyzed(reading, topics, settings):
                for task, event in zip(tasks, events, strict=True):
                    for mention in mentions.of(task, event):
                        tally.add(mention)
            if not tally.counted_topics():
                raise FengxiangError("No post has a topic; name one with --topic or --topics.")
            built = build_report(tally, None, *period, tally.mentions_at, [])
        else:
            view = View(settings)
            with keys.explained(settings), clients.explained(settings):
                fetch = partial(mentions_at, settings)
                built = build_report(view, topic, *period, fetch, view.alerts())
        partial_file.write_text(render(built), encoding="utf-8")
    print(f"Wrote {out}; topics: {len(built.topics):,}", file=sys.stderr)
    reading.finish()

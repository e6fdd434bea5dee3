import sys
from itertools import islice
from typing import Annotated

import typer

from fengxiang.cli import options

_ROWS_AT_ONCE = 1000


def export(
    topic: Annotated[str, typer.Option(help="A counted topic.")],
    figure: Annotated[
        str,
        typer.Option(
            help="posts, favor, against, none, reposts, positive, negative, neutral, repeated; "
            "or an opinion such as negative:电池."
        ),
    ] = "posts",
    start: options.Start = None,
    end: options.End = None,
    platform: Annotated[str | None, typer.Option(help="Only this source's posts.")] = None,
    out: options.Out = None,
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    namespace: options.Namespace = None,
) -> None:
    """Write every post behind a figure of the dashboard, one a line."""
    from fengxiang.aggregates import keys
    from fengxiang.aggregates.queries import TopicQueries
    from fengxiang.aggregates.view import View
    from fengxiang.cli.tables import MENTIONS
    from fengxiang.cli.writers import open_writer
    from fengxiang.workers import clients
    from fengxiang.workers.mention_log import mentions_behind

    settings = options.load_settings(kafka=kafka, redis=redis, namespace=namespace)
    view, written = View(settings), 0
    with keys.explained(settings), clients.explained(settings):
        queries = TopicQueries.named(view, topic)
        period = queries.period(options.parse_time(start), options.parse_time(end))
        applied = view.states()[queries.topic.partition].applied
        mentions = mentions_behind(settings, queries.topic, applied, figure, period, platform)
        with open_writer(out, MENTIONS) as write:
            while batch := list(islice(mentions, _ROWS_AT_ONCE)):
                write(batch)
                written += len(batch)
    print(f"Posts exported: {written:,}", file=sys.stderr)

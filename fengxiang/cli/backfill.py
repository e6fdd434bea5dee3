from typing import Annotated

import typer

from fengxiang.cli import options


def backfill(
    names: Annotated[list[str], typer.Argument(help="Watched topics.")],
    inputs: options.Inputs = None,
    field: options.FieldNames = None,
    model: options.Model = None,
    device: options.DeviceChoice = None,
    threads: options.Threads = None,
    kafka: options.Kafka = None,
    namespace: options.Namespace = None,
) -> None:
    """Count the posts that Kafka still holds toward newly watched topics. Safe to repeat."""
    from fengxiang.models.analyzer import Analyzer
    from fengxiang.workers import backfill, clients, kafka_topics

    settings = options.load_settings(
        field,
        input=inputs,
        model=model,
        device=device,
        threads=threads,
        kafka=kafka,
        namespace=namespace,
    )
    analyzer = Analyzer.from_settings(settings)
    with clients.explained(settings):
        kafka_topics.ensure_topics(settings)
        kafka_topics.check_inputs_exist(settings)
        result = backfill.backfill(settings, analyzer, names)
    print(f"Posts read: {result.read:,}; mentions sent: {result.mentions:,}")
    if result.failed:
        raise SystemExit(f"The model failed on {result.failed:,} matching posts.")

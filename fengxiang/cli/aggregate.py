from fengxiang.cli import options
from fengxiang.cli.signals import stop_event


def aggregate(
    kafka: options.Kafka = None, redis: options.Redis = None, namespace: options.Namespace = None
) -> None:
    """Count stances in Redis, and publish the totals to Kafka."""
    from fengxiang.workers.aggregator import run_aggregator

    run_aggregator(
        options.load_settings(kafka=kafka, redis=redis, namespace=namespace), stop_event()
    )

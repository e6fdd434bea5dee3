from fengxiang.cli import options
from fengxiang.cli.signals import stop_event


def aggregate(
    metrics_port: options.MetricsPort = None,
    kafka: options.Kafka = None,
    redis: options.Redis = None,
    namespace: options.Namespace = None,
) -> None:
    """Count stances in Redis, publish the totals to Kafka, and raise alerts."""
    from fengxiang.workers import monitoring
    from fengxiang.workers.aggregator import run_aggregator
    from fengxiang.workers.alerter import run_alerter
    from fengxiang.workers.service import run_together

    settings = options.load_settings(
        metrics_port=metrics_port, kafka=kafka, redis=redis, namespace=namespace
    )
    monitoring.serve(settings)
    run_together(settings, [run_aggregator, run_alerter], stop_event())

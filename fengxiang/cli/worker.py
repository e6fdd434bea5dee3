from fengxiang.cli import options
from fengxiang.cli.signals import stop_event


def worker(
    inputs: options.Inputs = None,
    field: options.FieldNames = None,
    model: options.Model = None,
    device: options.DeviceChoice = None,
    threads: options.Threads = None,
    metrics_port: options.MetricsPort = None,
    kafka: options.Kafka = None,
    namespace: options.Namespace = None,
) -> None:
    """Enrich posts from Kafka. To scale, start more."""
    from fengxiang.models.analyzer import Analyzer
    from fengxiang.workers.worker import run_worker

    settings = options.load_settings(
        field,
        input=inputs,
        model=model,
        device=device,
        threads=threads,
        metrics_port=metrics_port,
        kafka=kafka,
        namespace=namespace,
    )
    stop = stop_event()
    run_worker(settings, Analyzer.from_settings(settings), stop)

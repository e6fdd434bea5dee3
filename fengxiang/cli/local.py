from fengxiang.cli import options
from fengxiang.cli.signals import stop_event


def local(kafka: options.Kafka = None, redis: options.Redis = None) -> None:
    """Run Kafka and Redis on this machine until Ctrl-C. Their data is kept."""
    from fengxiang.cli.servers.launcher import local_servers

    settings = options.load_settings(kafka=kafka, redis=redis)
    folder = settings.data_dir / "local"
    with local_servers(settings, folder) as servers:
        stop = stop_event()
        print(f"Kafka at {settings.kafka} and Redis at {settings.redis} are ready.")
        print(f"Data and logs are in {folder}. Ctrl-C stops both.", flush=True)
        while not stop.wait(0.5):
            for server in servers:
                server.check_running()

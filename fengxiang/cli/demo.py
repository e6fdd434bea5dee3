import sys
import time
from contextlib import ExitStack, closing

from fengxiang.cli import options
from fengxiang.cli.signals import stop_event


def demo(
    port: options.Port = None, kafka: options.Kafka = None, redis: options.Redis = None
) -> None:
    """Run everything on this machine, with a stream of sample posts, until Ctrl-C."""
    from fengxiang.cli.sample import sample_topics
    from fengxiang.cli.sample.story import story
    from fengxiang.cli.servers.launcher import local_servers
    from fengxiang.cli.servers.process import LOOPBACK, Child, check_port_is_free, is_listening
    from fengxiang.workers import clients, kafka_topics
    from fengxiang.workers.sender import Sender
    from fengxiang.workers.watch_list import WatchList

    settings = options.load_settings(port=port, kafka=kafka, redis=redis)
    check_port_is_free(settings.port, "the dashboard", "--port or FENGXIANG_PORT")
    # Apart from the data of `local`, so that invented posts never count beside real ones.
    folder = settings.data_dir / "demo"
    environment = {
        "FENGXIANG_KAFKA": settings.kafka,
        "FENGXIANG_REDIS": settings.redis,
        "FENGXIANG_HOST": LOOPBACK,
        # Invented posts must not alert a real team, nor add to its sheet of corrections.
        "FENGXIANG_WEBHOOKS": "[]",
        "FENGXIANG_DATA_DIR": str(folder),
        "FENGXIANG_PORT": str(settings.port),
    }
    print("Starting Kafka and Redis...", file=sys.stderr)
    with (
        local_servers(settings, folder) as children,
        clients.explained(settings),
        ExitStack() as stack,
    ):
        stop = stop_event()
        kafka_topics.ensure_topics(settings)
        with closing(WatchList(settings)) as watch_list:
            watch_list.add([t for t in sample_topics() if t.name not in watch_list.records])
        for service in ("worker", "aggregate", "serve"):
            command = sys.executable, "-m", "fengxiang", service
            child = Child(f"fengxiang {service}", command, folder / f"{service}.log", environment)
            children.append(stack.enter_context(closing(child)))
        children[-1].ready(lambda: is_listening(settings.port))
        print(f"Dashboard: http://{LOOPBACK}:{settings.port}")
        print(f"Data and logs are in {folder}. Ctrl-C stops everything.", flush=True)
        with Sender(settings) as sender:
            for due, post in story(time.time()):
                if stop.wait(due - time.time()):
                    break
                sender.send_post(post)
                for child in children:
                    child.check_running()
        print("Stopping...", file=sys.stderr)

"""Starts one Kafka node and one Redis on loopback, with their data in a folder."""

import base64
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import redis
from filelock import FileLock, Timeout

from fengxiang.cli.servers import programs
from fengxiang.cli.servers.process import (
    LOOPBACK,
    Child,
    check_port_is_free,
    free_port,
    is_listening,
)
from fengxiang.schemas.errors import ServerError
from fengxiang.schemas.settings import Settings

_KAFKA_PROPERTIES = """\
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@{host}:{controller_port}
listeners=PLAINTEXT://{host}:{port},CONTROLLER://{host}:{controller_port}
controller.listener.names=CONTROLLER
log.dirs=log
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
offsets.retention.minutes=5256000
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=1000
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
log.cleaner.dedupe.buffer.size=33554432
"""


@contextmanager
def local_servers(settings: Settings, folder: Path) -> Iterator[list[Child]]:
    """Both servers, ready, at the ports that the settings name."""
    kafka_port = _local_port(f"//{settings.kafka}", 9092, "FENGXIANG_KAFKA")
    redis_port = _local_port(settings.redis, 6379, "FENGXIANG_REDIS")
    check_port_is_free(kafka_port, "Kafka", "FENGXIANG_KAFKA")
    check_port_is_free(redis_port, "Redis", "FENGXIANG_REDIS")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / "lock", timeout=0))
        except Timeout as error:
            raise ServerError(
                f"Other servers are using {folder}. Stop them, or set FENGXIANG_DATA_DIR."
            ) from error
        yield [
            stack.enter_context(closing(start(folder, settings.cache_dir, port)))
            for start, port in ((start_redis, redis_port), (start_kafka, kafka_port))
        ]


def start_redis(folder: Path, cache: Path, port: int, more_options: str = "") -> Child:
    """Blocks until it answers."""
    data = folder / "redis"
    data.mkdir(parents=True, exist_ok=True)
    options = f"--bind {LOOPBACK} --port {port} --appendonly yes --maxmemory-policy noeviction"
    command = [
        str(programs.redis_server(cache)),
        *options.split(),
        *more_options.split(),
        "--save",
        "",
        "--dir",
        str(data),
    ]

    def answers() -> bool:
        try:
            with redis.Redis.from_url(f"redis://{LOOPBACK}:{port}") as client:
                return bool(client.ping())
        except redis.AuthenticationError:
            return True
        except redis.ConnectionError:
            return False

    return Child("Redis", command, folder / "redis.log").ready(answers)


def start_kafka(folder: Path, cache: Path, port: int, more_properties: str = "") -> Child:
    """Blocks until it listens."""
    data = folder.absolute() / "kafka"
    data.mkdir(parents=True, exist_ok=True)
    properties = data / "server.properties"
    properties.write_text(
        (_KAFKA_PROPERTIES + more_properties).format(
            host=LOOPBACK, port=port, controller_port=free_port()
        ),
        "utf-8",
    )
    quiet = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
    java = programs.java(cache), quiet, "-cp", programs.kafka_jars(cache) / "*"
    if not (data / "log/meta.properties").exists():
        # A leading letter, since an id that starts with a dash would be read as an option.
        cluster_id = base64.urlsafe_b64encode(b"f" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        command = *java, "kafka.tools.StorageTool", "format", "-t", cluster_id, "-c", properties
        result = subprocess.run(command, cwd=data, capture_output=True, text=True)
        if result.returncode:
            cause = (result.stderr + result.stdout).strip().partition("\n")[0]
            raise ServerError(f"Could not prepare Kafka's data in {data}: {cause}")
    # The optimising compiler would take a core from the workers for the broker's first minutes.
    options = "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"
    broker = Child(
        "Kafka", [*java, *options, "kafka.Kafka", properties], folder / "kafka.log", cwd=data
    )
    return broker.ready(lambda: is_listening(port))


def _local_port(url: str, default: int, setting: str) -> int:
    parts = urlsplit(url)
    if parts.hostname not in (LOOPBACK, "localhost") or "," in url or "@" in url:
        raise ServerError(
            f"{setting} must be {LOOPBACK} and a port for local servers; or unset it."
        )
    try:
        return parts.port or default
    except ValueError as error:
        raise ServerError(f"{setting} has no valid port.") from error

import logging
import os
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import docker
import pytest
from hypothesis import settings as hypothesis_settings
from testcontainers.community.kafka import KafkaContainer
from testcontainers.community.redis import RedisContainer

from fengxiang import Analyzer
from fengxiang.cli.servers.launcher import local_servers
from fengxiang.schemas.settings import Settings
from tests.support.stack import Stack, free_addresses

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# kafka-python logs every dropped connection, and tests drop many on purpose.
logging.getLogger("kafka").setLevel(logging.CRITICAL)

# A developer's own settings must not point the tests at their servers.
for name in [name for name in os.environ if name.startswith("FENGXIANG_")]:
    if name != "FENGXIANG_CACHE_DIR":
        del os.environ[name]
os.environ["FENGXIANG_CONFIG"] = str(Path(__file__).parent / "support/empty.toml")


def docker_answers():
    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, OSError):
        return False


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """The addresses of a real Kafka and a real Redis."""
    with ExitStack() as running:
        if docker_answers():
            kafka = KafkaContainer().with_kraft()
            kafka.with_env("KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR", "1")
            kafka.with_env("KAFKA_TRANSACTION_STATE_LOG_MIN_ISR", "1")
            kafka.with_env("KAFKA_AUTO_CREATE_TOPICS_ENABLE", "false")
            running.enter_context(kafka)
            redis = running.enter_context(RedisContainer("redis:7"))
            yield {
                "kafka": kafka.get_bootstrap_server(),
                "redis": f"redis://{redis.get_container_host_ip()}:{redis.get_exposed_port(6379)}",
            }
        else:
            addresses = free_addresses()
            folder = tmp_path_factory.mktemp("servers")
            running.enter_context(local_servers(Settings(**addresses), folder))
            yield addresses


@pytest.fixture
def stack(servers, tmp_path):
    """A namespace of the test's own on those servers."""
    namespace = f"test-{uuid.uuid4().hex[:8]}"
    with closing(
        Stack(tmp_path, **servers, namespace=namespace, partitions=3, data_dir=tmp_path)
    ) as stack:
        yield stack


@pytest.fixture(scope="session")
def analyzer():
    return Analyzer.load(device="cpu", cached_texts=0)

"""Local servers, and services on them. All share this machine's cores."""

import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from fengxiang.cli.servers.launcher import local_servers
from fengxiang.cli.servers.process import LOOPBACK, Child, free_port
from fengxiang.schemas.post import Post
from fengxiang.schemas.settings import Settings
from fengxiang.workers import clients
from fengxiang.workers.kafka_topics import ensure_topics
from fengxiang.workers.offsets import ask_committed
from fengxiang.workers.sender import Sender


class Progress(NamedTuple):
    time: float
    records: int
    megabytes: int


class Rig:
    def __init__(self, settings: Settings, folder: Path) -> None:
        """A new namespace on the servers."""
        self.settings = settings.model_copy(update={"namespace": uuid.uuid4().hex[:8]})
        self.folder = folder
        self.environment = {
            "FENGXIANG_KAFKA": settings.kafka,
            "FENGXIANG_REDIS": settings.redis,
            "FENGXIANG_NAMESPACE": self.settings.namespace,
            "FENGXIANG_DEVICE": "cpu",
            "FENGXIANG_CACHED_TEXTS": "0",
        }
        ensure_topics(self.settings)

    def fresh(self) -> "Rig":
        return Rig(self.settings, self.folder)

    def send(self, posts: Iterable[Post]) -> None:
        with Sender(self.settings) as sender:
            for post in posts:
                sender.send_post(post)

    def start(self, module: str, *arguments: str) -> closing[Child]:
        command = sys.executable, "-m", module, *arguments
        return closing(Child(module, command, self.folder / "services.log", self.environment))

    def drain(self, child: Child, group: str, records: int) -> list[Progress]:
        """Each commit of a service that works through a backlog."""
        inputs = self.settings.kafka_topic("posts"), self.settings.kafka_topic("mentions")
        asked = [(t, n) for t in inputs for n in range(self.settings.partitions)]
        steps = [Progress(0, 0, 0)]
        with closing(clients.onlooker(self.settings, group)) as onlooker:
            while steps[-1].records < records:
                if child.process.poll() is not None:
                    raise SystemExit(child.log.read_text())
                done = sum(ask_committed(onlooker, asked).values())
                if done > steps[-1].records:
                    steps.append(Progress(time.perf_counter(), done, megabytes(child)))
                time.sleep(0.05)
        return steps[1:]


@contextmanager
def open_rig() -> Iterator[Rig]:
    kafka, redis = f"{LOOPBACK}:{free_port()}", f"redis://{LOOPBACK}:{free_port()}"
    settings = Settings(kafka=kafka, redis=redis)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(local_servers(settings, folder))
        yield Rig(settings, folder)


def rate(steps: list[Progress]) -> float:
    """From the first commit, so that starting up does not count."""
    return (steps[-1].records - steps[0].records) / (steps[-1].time - steps[0].time)


def megabytes(child: Child) -> int:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(child.process.pid)])) // 1024

import json
import signal
import socket
import subprocess
from contextlib import closing
from urllib.request import urlopen

import pytest

from fengxiang.cli.servers.process import free_port
from tests.support.stack import Stack, eventually, free_addresses


@pytest.fixture
def machine(tmp_path):
    """Free ports and a data folder, with no servers yet."""
    with closing(Stack(tmp_path, **free_addresses(), port=free_port(), data_dir=tmp_path)) as stack:
        yield stack


def processes():
    """The parent of each process that still runs."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    return {
        int(pid): int(parent)
        for pid, parent, state in map(str.split, listing.splitlines())
        if state[0] != "Z"
    }


def test_the_demo_counts_keeps_its_data_and_leaves_nothing_behind(machine):
    url = f"http://127.0.0.1:{machine.settings.port}"

    def counted():
        with urlopen(f"{url}/api/topics") as response:
            return sum(t["favor"] + t["against"] + t["none"] for t in json.load(response))

    before = 0
    for ending in (signal.SIGINT, signal.SIGKILL):
        demo = machine.start("demo")
        demo.ready(lambda demo=demo: f"Dashboard: {url}" in demo.log.read_text())
        first = counted()
        assert first >= before
        eventually(lambda first=first: counted() > first + 5)
        before = counted()
        children = {pid for pid, parent in processes().items() if parent == demo.process.pid}
        assert len(children) >= 5

        demo.process.send_signal(ending)
        assert demo.process.wait(90) == (0 if ending == signal.SIGINT else -ending)
        eventually(lambda children=children: children & processes().keys(), set())


def test_a_taken_port_is_named_in_one_line(machine):
    port = int(machine.settings.kafka.split(":")[1])
    with socket.create_server(("127.0.0.1", port)):
        result = machine.run("local")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"Port {port} on 127.0.0.1, for Kafka, is taken" in result.stderr

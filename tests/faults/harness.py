"""Real processes on servers of their own, and a seeded schedule of faults.

python -m tests.faults.harness --seed 1
"""

import json
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import typer
from confluent_kafka import KafkaException

from fengxiang.cli.servers.launcher import start_kafka, start_redis
from fengxiang.schemas.topic import Topic
from fengxiang.workers.kafka_topics import ensure_topics
from fengxiang.workers.offsets import committed_offsets, stored
from fengxiang.workers.watch_list import WatchList
from tests.faults.service import AGGREGATOR_STEPS, WORKER_STEPS
from tests.faults.traffic import TOPICS, Traffic, audit
from tests.support.stack import Stack, eventually, free_addresses

STAND_IN = sys.executable, "-m", "tests.faults.service"
STEPS = {"worker": WORKER_STEPS, "aggregate": AGGREGATOR_STEPS}
PATIENCE_S = 180
FREEZE_S = 14  # past both the group's and the transaction's timeout


class Harness:
    def __init__(self, folder, seed, weaken="", **settings):
        self.rng = random.Random(seed)
        self.stack = Stack(folder, **free_addresses(), **settings)
        self.variables = {"FAULT_FOLDER": str(folder), "FAULT_WEAKEN": weaken}
        self.services = {"worker": [], "aggregate": []}
        self.recovery_s = defaultdict(list)
        self.servers = {}

    def start(self):
        self.start_server("kafka")
        self.start_server("redis")
        ensure_topics(self.stack.settings)
        with closing(WatchList(self.stack.settings)) as watch_list:
            watch_list.add([Topic(name=name) for name in TOPICS[:10]])
        self.save_redis()
        for role in self.services:
            self.scale(role, 2)

    def close(self):
        self.stack.close()
        for server in self.servers.values():
            server.close()

    def faults(self):
        """Every kind of fault, by name."""
        faults = {
            "stop the broker": partial(self.restart, "kafka", signal.SIGTERM),
            "kill the broker": partial(self.restart, "kafka", signal.SIGKILL),
            "kill Redis": partial(self.restart, "redis", signal.SIGKILL),
            "flush Redis": self.stack.redis.flushall,
            "restore a stale dump": self.restore_stale_dump,
        }
        for role, steps in STEPS.items():
            faults[f"scale {role} from 1 to 4 and back"] = partial(self.scale_out_and_in, role)
            for step in (None, *steps):
                faults[f"kill {role} {step or 'at random'}"] = partial(self.kill, role, step)
            for step in (None, steps[0], "after-outputs", "after-offsets"):
                faults[f"freeze {role} {step or 'at random'}"] = partial(self.freeze, role, step)
        return faults

    def run(self, schedule, per_second, at_least=0, calm=0.5):
        """`calm` is the chance that a fault is left to heal before the next one comes."""
        traffic = Traffic(self.stack.settings, self.rng.random(), per_second, at_least)
        traffic.start()
        was_calm = True
        self.catch_up()
        for name in schedule:
            time.sleep(self.rng.random())
            print(name, file=sys.stderr, flush=True)
            self.faults()[name]()
            struck = time.monotonic()
            is_calm = self.rng.random() < calm
            if is_calm:
                self.catch_up()
                if was_calm and name.startswith(("kill worker", "kill aggregate")):
                    self.recovery_s[name.split()[1]].append(round(time.monotonic() - struck, 1))
            was_calm = is_calm
        traffic.finish()
        # Twice: a flush is noticed only a moment after the offsets say that all is done.
        for _ in range(2):
            self.catch_up()
            time.sleep(1.5)
        return audit(self.stack)

    def catch_up(self):
        """Blocks until all that has been sent by now is counted and published."""
        settings, admin = self.stack.settings, self.stack.admin

        def wait_for(stream, *progress):
            ends = {}

            def behind():
                for child in self.services["worker"] + self.services["aggregate"]:
                    child.check_running()
                with suppress(KafkaException):
                    ends.update(ends or stored(admin, [settings.kafka_topic(stream)]))
                    return ends and [
                        (p, done.get(p, 0), log.stop)
                        for done in (read(ends) for read in progress)
                        for p, log in ends.items()
                        if done.get(p, 0) < log.stop
                    ]

            eventually(behind, [], timeout_s=PATIENCE_S)

        def applied(_):
            mentions = settings.kafka_topic("mentions")
            return {(mentions, n): s.applied for n, s in enumerate(self.stack.view.states())}

        wait_for("posts", partial(committed_offsets, settings, settings.group("workers")))
        wait_for(
            "mentions", partial(committed_offsets, settings, settings.group("aggregators")), applied
        )

    def scale(self, role, count):
        running = self.services[role]
        while len(running) > count:
            leaving = running.pop(self.rng.randrange(len(running)))
            leaving.process.terminate()
            # One that is stopped before it has begun dies of the signal itself.
            assert leaving.process.wait(120) in (0, -signal.SIGTERM)
        while len(running) < count:
            running.append(self.stack.start(role, program=STAND_IN, **self.variables))

    def scale_out_and_in(self, role):
        self.scale(role, 1)
        self.scale(role, 4)
        eventually(
            lambda: all("Partitions assigned" in c.log.read_text() for c in self.services[role]),
            timeout_s=180,
        )
        for count in (1, 2):
            self.scale(role, count)

    def strike(self, role, step, name):
        """Sends the signal now, or has the process send it to itself at that step."""
        victim = self.rng.choice(self.services[role])
        if step is None:
            victim.process.send_signal(signal.Signals[name])
        else:
            draft = self.stack.folder / "order"
            draft.write_text(f"{name} {step}")
            order = draft.rename(draft.with_name(str(victim.process.pid)))
            eventually(order.exists, False, timeout_s=180)
        return victim

    def kill(self, role, step):
        victim = self.strike(role, step, "SIGKILL")
        victim.process.wait(30)
        self.services[role].remove(victim)
        self.scale(role, 2)

    def freeze(self, role, step):
        victim = self.strike(role, step, "SIGSTOP")
        time.sleep(FREEZE_S)
        victim.process.send_signal(signal.SIGCONT)

    def start_server(self, name):
        settings = self.stack.settings
        start = {"kafka": start_kafka, "redis": start_redis}[name]
        port = int(getattr(settings, name).rpartition(":")[2])
        self.servers[name] = start(self.stack.folder, settings.cache_dir, port)

    def restart(self, name, ending, meanwhile=lambda: None):
        self.servers[name].process.send_signal(ending)
        self.servers[name].close()
        meanwhile()
        self.start_server(name)

    def save_redis(self):
        self.stack.redis.save()
        shutil.move(self.stack.folder / "redis/dump.rdb", self.stack.folder / "saved.rdb")

    def restore_stale_dump(self):
        """Goes back to the dump taken at the last such fault, and takes the next."""
        folder = self.stack.folder
        stale = (folder / "saved.rdb").read_bytes()
        self.save_redis()

        def swap_files():
            shutil.rmtree(folder / "redis")
            (folder / "redis").mkdir()
            # Redis reads a dump in place of an append-only file of the old, single-file kind.
            (folder / "redis/appendonly.aof").write_bytes(stale)

        self.restart("redis", signal.SIGKILL, swap_files)


def main(seed: int = 1, faults: int = 100, posts: int = 100_000, per_second: int = 80):
    """Runs the long schedule, in which every kind of fault comes in turn, in a seeded order."""
    folder = Path(tempfile.mkdtemp(prefix="fengxiang-faults-"))
    print(f"Logs are in {folder}", file=sys.stderr)
    with closing(Harness(folder, seed)) as harness:
        kinds, schedule = list(harness.faults()), []
        while len(schedule) < faults:
            schedule += harness.rng.sample(kinds, min(len(kinds), faults - len(schedule)))
        harness.start()
        result = harness.run(schedule, per_second, posts)
    by_kind = Counter(name.split()[0] for name in schedule)
    print(json.dumps({"seed": seed, **result, "faults": by_kind, "recovery_s": harness.recovery_s}))
    if any(count for name, count in result.items() if name != "records"):
        raise typer.Exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    typer.run(main)

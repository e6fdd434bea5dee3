"""The real `fengxiang` command, with a stand-in network and ways to go wrong.

    python -m tests.faults.service worker

FAULT_MODEL  slow:SECONDS a batch | poison: raises on 毒 | breaks: raises for good after one 毒
FAULT_WEAKEN offsets-apart: the worker commits offsets after its outputs | gaps: Redis accepts one
FAULT_FOLDER a file there, named by this process's id, holds "SIGNAL STEP" for it to suffer next
"""

import os
import signal
import time
from pathlib import Path

import numpy as np
from confluent_kafka import Producer
from redis import Redis

from fengxiang.aggregates.store import Store
from fengxiang.cli.main import run
from fengxiang.models import analyzer
from fengxiang.models.runtime import Logits
from fengxiang.workers import clients
from fengxiang.workers.member import Member

WORKER_STEPS = "before-begin", "before-outputs", "after-outputs", "after-offsets", "after-commit"
AGGREGATOR_STEPS = "before-count", "after-count", *WORKER_STEPS[1:]


def reach(step):
    order = Path(os.environ.get("FAULT_FOLDER", ""), str(os.getpid()))
    if "FAULT_FOLDER" in os.environ and order.exists():
        name, wanted = order.read_text().split()
        if wanted == step:
            order.unlink()
            os.kill(os.getpid(), signal.Signals[name])


class StandInRuntime:
    batch_tokens = 8192
    is_broken = False

    def __init__(self, folder, device, threads):
        self.mode, _, self.seconds = os.environ.get("FAULT_MODEL", "").partition(":")
        self.poison = folder.tokenizer().token_to_id("毒")
        self.calls = 0

    def run(self, jobs):
        self.calls += 1
        if self.mode == "slow" and jobs and self.calls > 1:
            time.sleep(float(self.seconds))
        if self.mode in ("poison", "breaks") and any(
            self.poison in job.window.char_ids for job in jobs
        ):
            self.is_broken = self.mode == "breaks"
            raise RuntimeError("poisoned")
        if self.is_broken:
            raise RuntimeError("broken")
        return [self.logits(job) for job in jobs]

    def logits(self, job):
        choice = np.eye(3, dtype=np.float32)
        outside = np.tile(99 * choice[0], (len(job.window.char_ids), 1))
        seed = int(job.window.token_ids.sum())
        return Logits(
            choice[seed % 3], outside, outside, [choice[(seed + sum(t)) % 3] for t in job.topics]
        )


class SteppedProducer(Producer):
    def begin_transaction(self):
        reach("before-begin")
        super().begin_transaction()
        reach("before-outputs")

    def send_offsets_to_transaction(self, *arguments):
        self.flush(5)
        reach("after-outputs")
        super().send_offsets_to_transaction(*arguments)
        reach("after-offsets")

    def commit_transaction(self, *arguments):
        super().commit_transaction(*arguments)
        reach("after-commit")


def stepped(apply):
    def stepped_apply(*arguments):
        reach("before-count")
        applied = apply(*arguments)
        reach("after-count")
        return applied

    return stepped_apply


def weaken(how):
    if how == "offsets-apart":
        commit = Member.commit
        Member.commit = lambda self, outputs, offsets: (
            commit(self, outputs, {}) and commit(self, [], offsets)
        )
    elif how == "gaps":
        register = Redis.register_script
        check = "(stored[1] or '0') ~= batch.expected"
        Redis.register_script = lambda self, lua: register(self, lua.replace(check, "false"))


if __name__ == "__main__":
    analyzer.open_runtime = StandInRuntime
    clients.Producer = SteppedProducer
    Store._count = stepped(Store._count)
    weaken(os.environ.get("FAULT_WEAKEN"))
    run()

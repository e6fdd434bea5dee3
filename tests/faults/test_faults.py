from contextlib import closing

from tests.faults.harness import Harness

# The shortest that a broker allows, so that the dead are replaced sooner.
QUICK = {"session.timeout.ms": 6000, "transaction.timeout.ms": 6000}


def outcome(folder, schedule, weaken=""):
    with closing(Harness(folder, 1, weaken, partitions=4, kafka_options=QUICK)) as harness:
        harness.start()
        result = harness.run(schedule, per_second=150, at_least=2000)
    assert result.pop("records") >= 2000
    return {name for name, count in result.items() if count}


def test_counts_stay_exact_through_a_short_schedule(tmp_path):
    schedule = [
        "restore a stale dump",
        "kill worker after-offsets",
        "kill aggregate after-count",
        "flush Redis",
        "kill worker after-commit",
        "stop the broker",
        "restore a stale dump",
        "freeze worker before-begin",
    ]
    assert outcome(tmp_path, schedule) == set()


def test_the_harness_catches_offsets_committed_apart_from_outputs(tmp_path):
    assert "twice" in outcome(tmp_path, ["kill worker after-commit"], "offsets-apart")


def test_the_harness_catches_a_redis_that_accepts_a_gap(tmp_path):
    assert "wrong in Redis" in outcome(tmp_path, ["flush Redis"] * 3, "gaps")

"""Transactions and fencing, against the real broker."""

from contextlib import closing

import pytest
from confluent_kafka import KafkaException, TopicPartition

from fengxiang.workers import clients
from fengxiang.workers.kafka_topics import ensure_topics
from fengxiang.workers.member import Member
from fengxiang.workers.transactions import Output
from tests.support.stack import eventually


class Values:
    def start_offsets(self, committed):
        return {partition: offset or 0 for partition, offset in committed.items()}

    def read(self, message):
        return message.value(), 1


def join(stack, name):
    settings = stack.settings
    inputs = [settings.kafka_topic("posts")]
    member = Member(
        settings,
        settings.group("workers"),
        f"{settings.namespace}.{name}",
        inputs,
        Values(),
        "earliest",
    )
    return closing(member)


def next_batch(member, budget):
    while not (batch := member.read_batch(budget, 1)).items:
        pass
    return batch


@pytest.fixture(autouse=True)
def posts(stack):
    ensure_topics(stack.settings)
    stack.produce([b"1", b"2", b"3"], partition=0)


def test_a_batch_closes_on_its_budget_or_else_its_deadline(stack):
    with join(stack, "a") as member:
        assert next_batch(member, 2).items == [b"1", b"2"]
        assert next_batch(member, 2).items == [b"3"]


def test_a_refused_output_commits_nothing_and_rewinds(stack):
    enriched, letters = map(stack.settings.kafka_topic, ["enriched", "dead-letters"])
    with join(stack, "a") as member:
        batch = next_batch(member, 3)
        stack.configure("enriched", {"max.message.bytes": "100"})
        outputs = [Output(letters, None, b"1"), Output(enriched, None, bytes(range(256)))]
        assert not member.commit(outputs, batch.next_offsets)
        again = next_batch(member, 3)
        assert again.items == batch.items
        assert member.commit([Output(letters, None, b"2")], again.next_offsets)
    eventually(lambda: stack.values("dead-letters"), [2])


def test_offsets_held_by_an_open_transaction_fail_the_session_and_not_the_process(
    stack, monkeypatch
):
    monkeypatch.setattr("fengxiang.workers.member._OFFSETS_TIMEOUT_S", 1)
    settings = stack.settings
    holder = clients.producer(settings, f"{settings.namespace}.holder")
    holder.init_transactions(10)
    holder.begin_transaction()
    with closing(clients.consumer(settings, settings.group("workers"))) as outsider:
        offsets = [TopicPartition(settings.kafka_topic("posts"), 0, 1)]
        holder.send_offsets_to_transaction(offsets, outsider.consumer_group_metadata(), 10)
    with join(stack, "a") as member, pytest.raises(KafkaException, match="committed offsets"):
        next_batch(member, 3)
    holder.commit_transaction(10)
    with join(stack, "a") as member:
        assert next_batch(member, 3).items == [b"2", b"3"]


def test_a_member_that_is_not_let_in_fails_its_session(stack, monkeypatch):
    with join(stack, "holds-up-the-rebalance") as first:
        next_batch(first, 3)
        monkeypatch.setattr("fengxiang.workers.member._LONGEST_OUTSIDE_S", 2)
        second = join(stack, "b").thing
        with pytest.raises(KafkaException, match="not let into the group"):
            next_batch(second, 3)
        first.read_batch(1, 0)
    second.close()


def test_a_member_that_lost_its_partitions_cannot_commit(stack):
    stack.settings.kafka_options = {"session.timeout.ms": 6000, "max.poll.interval.ms": 6000}
    output = [Output(stack.settings.kafka_topic("enriched"), None, b"1")]
    with join(stack, "slow") as slow:
        stale = next_batch(slow, 3)
        with join(stack, "heir") as heir:
            assert heir.commit(output, next_batch(heir, 3).next_offsets)
            try:
                committed = slow.commit(output, stale.next_offsets)
            except KafkaException:
                committed = False
    assert not committed
    eventually(lambda: stack.values("enriched"), [1])

"""Creates the namespace's Kafka topics, and checks what the guarantees need of them."""

import time
from typing import get_args

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType

from fengxiang.schemas.errors import ServerError
from fengxiang.schemas.settings import Settings, Stream
from fengxiang.workers import clients

_DAY_MS = 86_400_000
# A record's headers, its key, and its batch's header count toward the broker's limit too.
_RECORD_OVERHEAD_BYTES = 4096
# Room for a dead letter, which is what any larger output becomes.
_LOWEST_LIMIT_BYTES = 16_384


def ensure_topics(settings: Settings) -> None:
    """Safe to call from several processes at once. Topics that exist are left as they are."""
    admin = clients.admin(settings)
    cluster = clients.cluster(admin)
    replicas = settings.replication_factor or min(3, len(cluster.brokers))
    missing = [
        _new_topic(settings, stream, replicas)
        for stream in get_args(Stream)
        if settings.kafka_topic(stream) not in cluster.topics
    ]
    if not missing:
        return
    for created in admin.create_topics(missing, request_timeout=clients.TIMEOUT_S * 3).values():
        try:
            created.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise
    # Brokers learn of a new topic a little after the controller has made it.
    for _ in range(100):
        if {new.topic for new in missing} <= clients.cluster(admin).topics.keys():
            return
        time.sleep(0.1)


def check_inputs_exist(settings: Settings) -> None:
    existing = clients.cluster(clients.admin(settings)).topics
    if missing := [name for name in settings.input_topics if name not in existing]:
        raise ServerError(f"The input topic {missing[0]} does not exist in Kafka.")


def check_mentions_are_kept(settings: Settings) -> None:
    name = settings.kafka_topic("mentions")
    config = _config(clients.admin(settings), name)
    if "compact" in config["cleanup.policy"]:
        raise ServerError(f"{name} is compacted, which loses mentions. Set cleanup.policy=delete.")
    is_limited = config["retention.ms"] != "-1" or config["retention.bytes"] != "-1"
    if is_limited and settings.mentions_retention_days is None:
        raise ServerError(
            f"Kafka deletes old records of {name}, after which Redis could not be rebuilt. Set its "
            "retention.ms and retention.bytes to -1, or accept that by setting "
            "FENGXIANG_MENTIONS_RETENTION_DAYS."
        )


def max_output_bytes(settings: Settings) -> int:
    """The largest value that every topic which the services write will take."""
    admin = clients.admin(settings)
    streams: tuple[Stream, ...] = ("enriched", "mentions", "aggregates", "dead-letters")
    limits = [int(_config(admin, settings.kafka_topic(s))["max.message.bytes"]) for s in streams]
    if min(limits) < _LOWEST_LIMIT_BYTES:
        name = settings.kafka_topic(streams[limits.index(min(limits))])
        raise ServerError(f"Raise max.message.bytes of {name} to {_LOWEST_LIMIT_BYTES} or more.")
    return min(clients.MAX_MESSAGE_BYTES, *limits) - _RECORD_OVERHEAD_BYTES


def id_and_partitions(admin: AdminClient, name: str) -> tuple[str, int]:
    futures = admin.describe_topics(TopicCollection([name]), request_timeout=clients.TIMEOUT_S)
    description = futures[name].result()
    return str(description.topic_id), len(description.partitions)


def _new_topic(settings: Settings, stream: Stream, replicas: int) -> NewTopic:
    # With three copies, a write that two hold survives the loss of any broker.
    config = {"min.insync.replicas": "2" if replicas > 2 else "1"}
    if stream in ("aggregates", "topics"):
        config["cleanup.policy"] = "compact"
    elif stream == "mentions":
        days = settings.mentions_retention_days
        config["cleanup.policy"] = "delete"
        config["retention.ms"] = str(days * _DAY_MS if days else -1)
        config["retention.bytes"] = "-1"
    elif stream in ("dead-letters", "alerts"):
        config["retention.ms"] = "-1"
    partitions = 1 if stream in ("topics", "alerts", "dead-letters") else settings.partitions
    return NewTopic(settings.kafka_topic(stream), partitions, replicas, config=config)


def _config(admin: AdminClient, name: str) -> dict[str, str]:
    resource = ConfigResource(ResourceType.TOPIC, name)
    futures = admin.describe_configs([resource], request_timeout=clients.TIMEOUT_S)
    return {key: entry.value for key, entry in futures[resource].result().items()}

"""Settings: flags win over FENGXIANG_* variables, which win over the TOML file."""

import os
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

import platformdirs
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    HttpUrl,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    SecretStr,
    field_validator,
)
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from fengxiang.schemas.errors import BadFileError

Device = Literal["auto", "cpu", "cuda"]
PostField = Literal["id", "source", "created_at", "text", "topic", "quoted_text"]
Stream = Literal["posts", "enriched", "mentions", "aggregates", "alerts", "dead-letters", "topics"]

CACHED_TEXTS = 10_000

_RESERVED_KAFKA_OPTIONS = frozenset(
    {
        *("acks", "request.required.acks", "enable.idempotence", "transactional.id"),
        *("partitioner", "message.max.bytes", "batch.size", "delivery.report.only.error"),
        *("isolation.level", "auto.offset.reset", "enable.auto.commit", "auto.commit.enable"),
        *("group.id", "group.instance.id", "group.protocol", "partition.assignment.strategy"),
        *("enable.partition.eof", "bootstrap.servers", "metadata.broker.list"),
    }
)


class Webhook(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: HttpUrl
    kind: Literal["json", "feishu", "dingtalk", "wecom", "slack"] = "json"
    secret: SecretStr | None = None
    """Signs messages to Feishu and DingTalk."""


class Settings(BaseSettings):
    """docs/settings.md describes each."""

    model_config = SettingsConfigDict(env_prefix="FENGXIANG_", env_ignore_empty=True)

    kafka: str = "127.0.0.1:9092"
    redis: str = Field("redis://127.0.0.1:6379", pattern=r"^(rediss?|unix)://", repr=False)
    kafka_options: dict[str, str | int | bool] = Field({}, repr=False)
    redis_cluster: bool = False
    namespace: str = Field("fengxiang", pattern=r"^[A-Za-z0-9._-]{1,200}$")
    partitions: PositiveInt = 12
    replication_factor: PositiveInt | None = None
    mentions_retention_days: PositiveInt | None = None

    input: list[str] = []
    fields: dict[PostField, str] = {}

    model: str | None = None
    device: Device = "auto"
    threads: PositiveInt | None = None
    cached_texts: NonNegativeInt = CACHED_TEXTS
    batch_tokens: PositiveInt | None = None
    batch_wait_ms: NonNegativeInt = 50
    max_topics_per_post: PositiveInt = 10

    synonyms: dict[str, list[str]] = {}

    timezone: ZoneInfo = ZoneInfo("Asia/Shanghai")
    minute_retention_hours: PositiveInt = 48
    max_producer_topics: PositiveInt = 10_000

    silence_minutes: NonNegativeFloat = 15
    webhooks: list[Webhook] = Field([], repr=False)

    token: SecretStr | None = Field(None, min_length=16)
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    metrics_port: int | None = Field(None, ge=1, le=65535)

    data_dir: Path = platformdirs.user_data_path("fengxiang")
    cache_dir: Path = platformdirs.user_cache_path("fengxiang")

    @field_validator("kafka_options")
    @classmethod
    def _keep_the_guarantees(cls, options: dict[str, object]) -> dict[str, object]:
        for name in options:
            if name.removeprefix("topic.") in _RESERVED_KAFKA_OPTIONS:
                raise ValueError(f"{name} cannot be changed, since exact counts rest on it")
        return options

    def kafka_topic(self, stream: Stream) -> str:
        return f"{self.namespace}.{stream}"

    def group(
        self, service: Literal["workers", "aggregators", "alerters", "resend", "readers"]
    ) -> str:
        return f"{self.namespace}.{service}"

    @property
    def input_topics(self) -> list[str]:
        """`<namespace>.posts` is always read, so that `send` works beside any other input."""
        return list(dict.fromkeys([self.kafka_topic("posts"), *self.input]))

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        named = os.environ.get("FENGXIANG_CONFIG")
        if named and not Path(named).is_file():
            raise BadFileError(f"The settings file {named} does not exist.")
        file = TomlConfigSettingsSource(settings_cls, named or "fengxiang.toml")
        return init_settings, env_settings, file

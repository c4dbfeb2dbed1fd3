"""Every setting of the service. Each is also an environment variable: `port` is `YAILS_PORT`."""

from ipaddress import ip_address
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, SettingsConfigDict

MIB = 2**20


class Settings(BaseSettings):
    # Errors leave out the input, which may hold a key or a database password.
    model_config = SettingsConfigDict(env_prefix="YAILS_", hide_input_in_errors=True)

    host: str = Field(default="127.0.0.1", description="Address to listen on")
    port: int = Field(default=8000, ge=0, le=65535, description="Port to listen on")
    database: str = Field(
        default="sqlite:///yails.db", repr=False, description="SQLite or PostgreSQL URL"
    )
    demo: bool = Field(
        default=False, description="Learn a drifting stream, in a throw-away database"
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="Log level"
    )
    # httptools is no choice: it drops the body of a request that offers HTTP/2, as Java's do.
    http_parser: Literal["zttp", "h11"] = Field(
        default="zttp", description="h11 is slower, and longer in use"
    )

    api_key: SecretStr = Field(
        default=SecretStr(""), description="Read-write keys, comma-separated"
    )
    read_key: SecretStr = Field(
        default=SecretStr(""), description="Read-only keys, comma-separated"
    )
    behind_gateway: bool = Field(default=False, description="Allow any address without a key")
    allowed_hosts: str = Field(
        default="", description="More `Host` names to serve without a key, or `*`"
    )

    snapshot_every: PositiveInt = Field(default=50_000, description="Log records between snapshots")
    kept_ids: PositiveInt = Field(
        default=200_000, description="Ids of each kind that a model remembers"
    )
    query_ttl_seconds: PositiveFloat = Field(
        default=7 * 86_400, description="A query's wait for its label"
    )
    checkpoint_seconds: PositiveFloat = Field(
        default=86_400, description="Time between the checkpoints that the service makes unasked"
    )
    kept_checkpoints: PositiveInt = Field(
        default=7, description="Checkpoints of each reason that a model keeps"
    )
    history_bytes: PositiveInt = Field(
        default=64 * MIB, description="History of its foreground that a model keeps"
    )
    poll_seconds: PositiveFloat = Field(
        default=0.2, description="Time between looks at other replicas"
    )
    idle_seconds: PositiveFloat = Field(
        default=3600, description="Time until an unused model is unloaded"
    )
    transfer_seconds: PositiveFloat = Field(
        default=20, description="Time for a client to send or read each 256 KiB"
    )
    shutdown_seconds: PositiveInt = Field(
        default=20, description="Time for open requests at shutdown"
    )

    max_body_bytes: PositiveInt = Field(default=32 * MIB, description="Largest JSON body")
    max_import_bytes: PositiveInt = Field(
        # Neither store holds a larger value, so no model that they hold has a larger file.
        default=1024 * MIB,
        description="Largest model file to import",
    )
    max_model_bytes: PositiveInt = Field(
        default=256 * MIB, description="Memory that a model may ask for"
    )
    max_memory_bytes: PositiveInt = Field(
        default=768 * MIB, description="Memory of all the models that are loaded"
    )
    max_models: PositiveInt = Field(default=10_000, description="Models in the database")
    max_classes: PositiveInt = Field(default=1000, description="Classes of one model")
    max_pending_queries: PositiveInt = Field(
        default=1_000_000, description="Queries of one model that wait for labels"
    )
    max_queued_events: PositiveInt = Field(
        default=200_000, description="Events of one model that wait to be learned"
    )
    max_streams: PositiveInt = Field(default=256, description="Open streams of server-sent events")

    @property
    def write_keys(self) -> list[str]:
        return split_list(self.api_key.get_secret_value())

    @property
    def read_keys(self) -> list[str]:
        return split_list(self.read_key.get_secret_value())

    @field_validator("port", mode="before")
    @classmethod
    def _skip_service_link(cls, port: object) -> object:
        """Beside a service named `yails`, Kubernetes sets `YAILS_PORT` to that one's address."""
        if isinstance(port, str) and port.startswith("tcp://"):
            raise PydanticUseDefault
        return port

    @model_validator(mode="after")
    def _keep_demo_apart(self) -> Self:
        if self.demo and "database" in self.model_fields_set:
            raise ValueError(
                "the demo runs in a throw-away database: "
                "leave out --database and YAILS_DATABASE, or --demo and YAILS_DEMO"
            )
        return self

    @model_validator(mode="after")
    def _keep_private(self) -> Self:
        if not (is_loopback(self.host) or self.write_keys or self.read_keys or self.behind_gateway):
            raise ValueError(
                f"listening on {self.host!r} needs a key: set YAILS_API_KEY, or set "
                "YAILS_BEHIND_GATEWAY=true if a gateway checks the callers"
            )
        return self


def split_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"

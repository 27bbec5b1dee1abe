"""Every setting. The docstrings here are the text of docs/settings.md."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal, TypeVar
from urllib.parse import quote, urlsplit

from pydantic import (
    BeforeValidator,
    ByteSize,
    Field,
    PositiveFloat,
    PositiveInt,
    RedisDsn,
    Secret,
    SecretStr,
    ValidationInfo,
    field_validator,
)
from pydantic_core import PydanticUseDefault
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from pellucid.cpus import usable_cpus
from pellucid.errors import LimitError

_MIB, _GIB = 1 << 20, 1 << 30
_DAY = 86_400
_MOST_PROCESSES = 8


def _split(value: object) -> object:
    if not isinstance(value, str):
        return value
    return [item.strip() for item in value.split(",") if item.strip()]


def _default_data_dir() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "pellucid"


_T = TypeVar("_T")
_CommaSeparated = Annotated[list[_T], NoDecode, BeforeValidator(_split)]
_Location = Annotated[str, Field(pattern=r"^((s3|gs|az)://[^/?#@]+|file://)(/[^?#]*)?$")]
_Source = Annotated[_Location | Path, Field(union_mode="left_to_right")]
_Lifetime = Annotated[float, Field(gt=0, le=36_500 * _DAY)]


def variable(setting: str) -> str:
    """The environment variable of a setting."""
    return f"PELLUCID_{setting.upper()}"


class Settings(BaseSettings):
    """Read from `PELLUCID_*` variables."""

    model_config = SettingsConfigDict(
        env_prefix="PELLUCID_", env_ignore_empty=True, use_attribute_docstrings=True, frozen=True
    )

    host: str = "127.0.0.1"
    """The address to listen on. Any but loopback needs keys or `PELLUCID_ALLOW_ANONYMOUS`."""
    port: int = Field(8000, ge=0, le=65535)
    """The port to listen on; 0 picks a free one."""
    data_dir: Path = Field(default_factory=_default_data_dir)
    """Holds a worker's heartbeat and, without Redis, all that is stored. By default
    `pellucid` in `$XDG_DATA_HOME` or `~/.local/share`."""
    redis_password: SecretStr | None = None
    """Redis's password as plain text, in place of one percent-encoded in `PELLUCID_REDIS_URL`."""
    redis_url: Secret[RedisDsn] | None = None
    """A `redis://` or `rediss://` URL. With it, the queue and all that is stored are in Redis."""
    blob_url: _Location | None = None
    """Where models, data sets and large tables are stored: `s3://bucket/prefix`, `gs://`, `az://`
    or `file:///folder`. By default in Redis or, without it, in the data folder."""
    allowed_locations: _CommaSeparated[_Location] = []
    """The prefixes, such as `s3://lake/exports`, under which callers may name a file to register
    in place of uploading it; comma-separated."""
    preload_models: _CommaSeparated[_Source] = []
    """ONNX files, or folders of them, to store at start-up: paths or URLs, comma-separated."""
    preload_datasets: _CommaSeparated[_Source] = []
    """Data files, or folders of them, to store at start-up: paths or URLs, comma-separated."""

    api_keys: _CommaSeparated[SecretStr] = []
    """Keys of the default team with every scope; comma-separated."""
    explain_keys: _CommaSeparated[SecretStr] = []
    """Keys that may explain and run jobs, but not upload or delete."""
    manage_keys: _CommaSeparated[SecretStr] = []
    """Keys that may upload and delete, but not explain or see jobs."""
    keys_file: Path | None = None
    """A JSON list of further keys, each with a `name`, a `team`, the `key` and its `scopes`. A
    change takes effect within a second."""
    allow_anonymous: bool = False
    """Serve any address and host name without keys, behind a gateway that authenticates."""

    api_processes: PositiveInt = Field(default_factory=lambda: min(usable_cpus(), _MOST_PROCESSES))
    """By default one for each usable CPU, up to 8."""
    api_threads: PositiveInt = 8
    """The uploads, reports and look-ups that each API process works on at once. Explanations have
    threads of their own, and a slow client holds none."""
    request_memory_bytes: ByteSize = ByteSize(1536 * _MIB)
    """The memory that one machine's requests in flight share. Past it, large ones get 503."""
    request_disk_bytes: ByteSize = ByteSize(4 * _GIB)
    """The same for their bodies, which wait in the temporary folder."""
    worker_processes: PositiveInt = Field(
        default_factory=lambda: max(2, min(usable_cpus(), _MOST_PROCESSES))
    )
    """The blocks that a worker computes at once. By default one for each usable CPU, from 2 to
    8."""
    worker_nice: int = Field(10, ge=0, le=19)
    """How far jobs yield the CPU to requests."""
    model_cache_size: PositiveInt = 64
    """How many models each process keeps loaded."""
    model_cache_bytes: ByteSize = ByteSize(512 * _MIB)
    """The memory that they take: about six times their files. The model last used is kept
    whatever its size."""

    dataset_ttl_seconds: _Lifetime = 7 * _DAY
    """How long a data set is kept after its last upload or job."""
    job_ttl_seconds: _Lifetime = 7 * _DAY
    """How long a job and its result are kept after it ends."""
    lease_seconds: float = Field(15, ge=2)
    """How long a worker may be silent before its work is given to another."""
    max_attempts: PositiveInt = 3
    """How many workers one block may lose before its job fails."""
    drain_seconds: PositiveFloat = 20
    """How long requests and blocks get to end after SIGTERM."""

    max_json_bytes: ByteSize = ByteSize(128 * _MIB)
    """The size of a JSON body, before and after decompression."""
    max_json_depth: int = Field(32, ge=4, le=200)
    """How deeply a JSON body may nest."""
    max_model_bytes: ByteSize = ByteSize(256 * _MIB)
    """The size of a model upload, external data included."""
    max_graph_nodes: PositiveInt = 20_000
    """The nodes in a model's graph."""
    max_trial_bytes: ByteSize = ByteSize(2 * _GIB)
    """The address space of a model's sandbox, beyond ten times the size of its files."""
    max_trial_seconds: PositiveFloat = 60
    """The duration of a model's first run, in that sandbox."""
    max_dataset_bytes: ByteSize = ByteSize(2 * _GIB)
    """The size of a data upload, before and after decompression."""
    max_dataset_columns: Annotated[int, Field(ge=1, le=100_000)] = 4000
    """The columns of a data upload. Reading 100,000 takes over 1 GiB, even of a small file."""
    max_fcp_work: PositiveInt = 100_000_000_000
    """The multiply-adds of one synchronous request."""
    max_shapley_seconds: PositiveFloat = 60
    """The estimated cost, on one core, of one synchronous request for Shapley values."""
    max_reply_numbers: PositiveInt = 20_000_000
    """The numbers in one synchronous reply."""
    max_job_activations: PositiveInt = 2_000_000_000
    """A job's rows times its model's neurons."""
    max_job_seconds: PositiveFloat = 3600
    """A job's estimated cost on one core."""
    max_block_seconds: PositiveFloat = 4 * 3600
    """How long one block may really run before its job fails."""
    max_drawn_bytes: ByteSize = ByteSize(256 * _MIB)
    """The JSON of a result that a report is drawn from, without its large arrays."""
    max_top_k: PositiveInt = 10_000
    """The `top_k` of a job."""
    max_queued_jobs: PositiveInt = 1000
    """How many of a team's jobs may be unfinished at once."""
    max_team_bytes: ByteSize = ByteSize(100 * _GIB)
    """The size of a team's stored models, data sets and results."""

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`info` logs a line for each request and each block."""
    otel_endpoint: str | None = None
    """An OTLP/HTTP URL to send traces to, such as `http://collector:4318/v1/traces`. Needs the
    `otel` extra."""

    @field_validator("port", mode="before")
    @classmethod
    def _ignore_service_link(cls, port: object) -> object:
        """Kubernetes sets PELLUCID_PORT=tcp://... in every pod near a Service of that name."""
        if isinstance(port, str) and port.startswith("tcp://"):
            raise PydanticUseDefault
        return port

    @field_validator("redis_url")
    @classmethod
    def _add_password(
        cls, url: Secret[RedisDsn] | None, info: ValidationInfo
    ) -> Secret[RedisDsn] | None:
        if not (url and (password := info.data.get("redis_password"))):
            return url
        parts = urlsplit(str(url.get_secret_value()))
        login = f"{parts.username or ''}:{quote(password.get_secret_value(), safe='')}"
        address = parts.netloc.rpartition("@")[2]
        return Secret(RedisDsn(parts._replace(netloc=f"{login}@{address}").geturl()))

    @property
    def heartbeat_file(self) -> Path:
        return self.data_dir / "worker.alive"

    def make_data_dir(self) -> None:
        """Make the data folder private, unless it is one that already holds other things."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not any(self.data_dir.iterdir()):
            with suppress(PermissionError):  # a mounted volume; its files are private all the same
                self.data_dir.chmod(0o700)

    def enforce(self, setting: str, amount: float, what: str, advice: str = "") -> None:
        """Refuse an `amount` that is over a limit. `what` is a clause with `{}` for the amount."""
        if amount > getattr(self, setting):
            raise self.refusal(setting, what.format(f"{amount:,.0f}"), advice)

    def refusal(self, setting: str, what: str, advice: str = "") -> LimitError:
        """The error for passing a limit, which names its setting."""
        limit, name = getattr(self, setting), variable(setting)
        message = f"{what}; the limit is {limit:,.15g} ({name}). {advice}"
        return LimitError(message.rstrip(), setting=name, limit=limit)

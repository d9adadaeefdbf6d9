"""The settings, typed. Reading them from a file is the loader's job; docs/configuration.md explains each key."""

from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta, Struct, field

Count = Annotated[int, Meta(ge=1)]
LinkName = Literal["broker", "upstream"]
Severity = Literal["warning", "major", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class Seconds(float):
    """A duration, written in the file as `30s`, `5m`, `2h` or `7d`."""


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Tls(Section, frozen=True, kw_only=True):
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    verify: bool = True


class Broker(Section, frozen=True, kw_only=True):
    host: str = "localhost"
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None  # 1883, or 8883 with TLS
    username: str | None = None
    password_file: str | None = None
    tls: bool | Tls = False
    websocket_path: str | None = None
    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    qos: Literal[0, 1] = 1


class AlarmIf(Section, frozen=True, kw_only=True, rename={"is_": "is", "for_": "for"}):
    above: float | None = None
    below: float | None = None
    is_: str | None = None
    for_: Seconds | None = None
    severity: Severity = "major"


class Signal(Section, frozen=True, kw_only=True):
    topic: str
    field: str = ""
    where: dict[str, str] = msgspec.field(default_factory=dict)  # only payloads whose fields have these values
    type: Literal["numeric", "categorical"] | None = None
    unit: str = ""
    labels: dict[str, str] = msgspec.field(default_factory=dict)
    valid: tuple[float, float] | None = None
    scale: float = 1.0
    role: Literal["watched", "context", "limits"] = "watched"
    rate: Seconds | None = None  # the signal is a counter, and its increase per this long is watched
    hold: Seconds | None = None
    max_silence: Seconds | None = None
    alarm_if: tuple[AlarmIf, ...] = ()


class Fleet(Section, frozen=True, kw_only=True):
    """How to tell devices apart: by a topic level (the first is 1) or by payload fields."""

    segment: Count | None = None
    fields: tuple[str, ...] = ()
    max_devices: Count = 256
    expire: Seconds = Seconds(30 * 86400)


class Tsk(Section, frozen=True, kw_only=True):
    preset: Literal["default", "paper-global", "paper-local"] = "default"
    max_rules: Annotated[int, Meta(ge=1, le=256)] = 32
    k: Annotated[int, Meta(ge=2, le=32)] = 5
    alpha: Annotated[float, Meta(ge=0.01, le=0.99)] = 0.15
    delta: Annotated[float, Meta(ge=1e-9, le=0.5)] = 0.01
    tau: Annotated[float, Meta(ge=0, le=1)] = 0.05


class Fgri(Section, frozen=True, kw_only=True):
    preset: Literal["default", "paper"] = "default"
    max_rules: Annotated[int, Meta(ge=1, le=2000)] = 200
    heads: tuple[str, ...] = ()  # empty: any signal
    max_head_terms: Annotated[int, Meta(ge=1, le=4)] = 2
    max_body_terms: Annotated[int, Meta(ge=1, le=6)] = 3
    rank: Literal["f1", "coverage", "precision", "interestingness"] = "f1"
    delta: Annotated[float, Meta(ge=1e-9, le=0.5)] = 0.05


class Stream(Section, frozen=True, kw_only=True):
    topics: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()  # shell patterns for the names of fields under `topics` that are not signals
    signals: dict[str, Signal] = field(default_factory=dict)
    where: dict[str, str] = field(default_factory=dict)  # only payloads whose fields have these values
    max_signals: Annotated[int, Meta(ge=1, le=256)] = 64
    period: Seconds | None = None
    device_time: bool = False
    fleet: Fleet | None = None
    warmup: Count | None = None
    max_silence: Seconds | None = None
    sensitivity: Annotated[float, Meta(ge=0.1, le=10)] = 1.0
    tsk: Tsk = Tsk()
    fgri: Fgri = Fgri()


class Shard(Section, frozen=True, kw_only=True):
    index: Count = 1
    of: Count = 1


class Notify(Section, frozen=True, kw_only=True):
    urls_file: str
    min_severity: Severity = "warning"


class Limits(Section, frozen=True, kw_only=True):
    payload_bytes: Count = 256 * 1024
    packet_bytes: Count = 2 * 1024 * 1024
    json_depth: Annotated[int, Meta(ge=1, le=200)] = 16
    categories: Annotated[int, Meta(ge=2, le=250)] = 32
    queued_publications: Count = 10_000
    alarm_history: Count = 1_000


class Config(Section, frozen=True, kw_only=True):
    """The whole config, as `loader.load` returns it.

    >>> Config(id="pi1", streams={"pump": Stream(topics=("plant/pump",))}, shard=Shard(index=2, of=4)).agent_id
    'pi1-2'
    """

    id: str
    streams: dict[str, Stream]
    broker: Broker = Broker()
    upstream: Broker | None = None
    state_dir: str | None = None
    checkpoint_interval: Seconds | None = None
    timezone: str = "UTC"
    decimal_mark: Literal[".", ","] | None = None
    shard: Shard | None = None
    allow_commands: bool = False
    commands_on: LinkName = "broker"
    homeassistant: bool = False
    discovery_on: LinkName = "broker"
    thin_edge: bool = False
    publish_values: bool = False
    sparkplug_rebirth: bool = False
    notify: Notify | None = None
    limits: Limits = Limits()

    @property
    def agent_id(self) -> str:
        return self.id if self.shard is None else f"{self.id}-{self.shard.index}"

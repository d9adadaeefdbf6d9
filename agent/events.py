"""What goes into the engine and what comes out of it."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from agent.config import LinkName

Json = dict[str, Any]
Value = float | str | bool | None  # None says that the signal has no value any more
Readings = dict[str, Value]  # by field path; a bare scalar's path is ""

AGENT = "_agent"  # the stream name of the agent's own alarms
KINDS = ("deviation", "duration", "cycle", "pattern", "stuck", "silent", "limit")
AGENT_KINDS = ("outage", "flood", "broker", "storage", "overload")


class Now(NamedTuple):
    mono: float  # seconds, for durations
    wall: float  # epoch seconds, for stamps


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool
    at: Now


class Publication(NamedTuple):
    topic: str
    payload: bytes
    retain: bool
    links: tuple[LinkName, ...]
    durable: bool = False  # each one must arrive, in order; of the others, only a topic's latest matters
    qos: int = 1


class Receipt(NamedTuple):
    """The answer to a command. It is sent once the alarm records so far, and these streams, are saved."""

    response: Publication
    streams: list[str]


class Level(IntEnum):
    """As `logging` numbers them."""

    INFO = 20
    WARNING = 30


@dataclass
class Output:
    """What a driver must do for the engine, in this order."""

    alarms: list[Json] = field(default_factory=list)  # record these; each is the new state of its stream and kind
    publications: list[Publication] = field(default_factory=list)
    receipts: list[Receipt] = field(default_factory=list)
    log: list[tuple[Level, str]] = field(default_factory=list)  # each is one printable line

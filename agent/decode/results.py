"""What a message decodes to, the errors if it does not, and the size limits."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from msgspec import Struct

from agent.decode.families import Family
from agent.decode.stamps import stamp_in
from agent.events import Readings

MAX_FIELDS = 10_000
MAX_NAME_CHARS = 256
NO_TAGS: Mapping[str, str] = MappingProxyType({})


class Sender(NamedTuple):
    """One of several devices that may share a topic."""

    keys: tuple[str, ...]  # the fields that name it
    ids: tuple[str, ...]
    sure: int  # how many of the keys were trusted at once; before the rest were proven, senders were mixed


class Sample(Struct, gc=False):
    """What one device measured at one moment."""

    readings: Readings
    tags: Mapping[str, str]  # the device's identity, where the payload carries it
    stamp: float | None  # epoch seconds, where the format has a place for them
    topic: str
    sent: Mapping[str, str] | None = None  # the text behind readings that are not that text, such as "007" behind 7
    units: Mapping[str, str] | None = None
    envelope: Readings | None = None  # fields that the config names, but that are not among the readings
    family: Family | None = None  # if its fields identified it, and not its topic
    flaw: str = ""  # why one of its fields has no value, if the user can do something about it
    sender: Sender | None = None  # if plain fields name it, which stay among the readings
    places: Mapping[str, str] | None = None  # each reading's path by indexes, if records go by their names

    @property
    def time(self) -> float | None:
        """The device's own time, if it can be trusted. It is looked up on demand, since few streams use it."""
        return stamp_in(self.readings) if self.stamp is None else self.stamp


class Availability(NamedTuple):
    online: bool
    filters: tuple[str, ...]  # the topics that the notice applies to
    samples: Sequence[Sample] = ()  # the notice as a reading, for the streams that name its topic


class Rebirth(NamedTuple):
    """Sparkplug data came before its birth. Publishing this would ask the edge node for one."""

    topic: str
    payload: bytes


Decoded = Sequence[Sample] | Availability | Rebirth


class Unreadable(Exception):
    """The message gives no readings. The text says why, and never quotes the payload."""


class Oversize(Unreadable):
    """The message is past one of the limits."""


class BirthAwaited(Unreadable):
    """Sparkplug data cannot be read without a birth."""

    def __init__(self) -> None:
        super().__init__("a Sparkplug birth is awaited; restart the edge node, or set sparkplug_rebirth: true")


def check_name(name: str) -> str:
    if len(name) > MAX_NAME_CHARS:
        raise Oversize(f"a name in it is longer than {MAX_NAME_CHARS} characters")
    return name


def check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise Oversize(f"it has {size:,} bytes, and limits.payload_bytes is {max_bytes:,}")


def check_count(fields: int) -> None:
    if fields > MAX_FIELDS:
        raise Oversize(f"it has more than {MAX_FIELDS:,} fields")


def forget_oldest(remembered: dict[Any, Any], limit: int) -> None:
    while len(remembered) > limit:
        del remembered[next(iter(remembered))]

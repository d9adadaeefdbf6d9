"""What a message can turn out to be."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from msgspec import Struct

from agent.decode.stamps import stamp_in
from agent.events import Readings

MAX_FIELDS = 10_000
MAX_NAME_CHARS = 256
NO_TAGS: Mapping[str, str] = MappingProxyType({})


class Sample(Struct, gc=False):
    """What one device measured at one moment."""

    readings: Readings
    tags: Mapping[str, str]  # the device's identity, where the payload carries it
    stamp: float | None  # epoch seconds, where the format has a place for them
    topic: str
    units: Mapping[str, str] | None = None
    flaw: str = ""  # why one of its fields has no value, if the user can do something about it

    @property
    def time(self) -> float | None:
        """The device's own time, if it can be trusted. Few streams ask, so it is looked for only now."""
        return stamp_in(self.readings) if self.stamp is None else self.stamp


class Availability(NamedTuple):
    online: bool
    filters: tuple[str, ...]  # the topics that the notice speaks for


class Rebirth(NamedTuple):
    """Sparkplug data came before its birth. Publishing this would ask the edge node for one."""

    topic: str
    payload: bytes


Decoded = Sequence[Sample] | Availability | Rebirth


class Unreadable(Exception):
    """The message gives no readings. The text says why, and never quotes the payload."""


class Oversize(Unreadable):
    """The message is past one of the limits."""


def check_name(name: str) -> str:
    if len(name) > MAX_NAME_CHARS:
        raise Oversize(f"a name in it is longer than {MAX_NAME_CHARS} characters")
    return name


def check_count(fields: int) -> None:
    if fields > MAX_FIELDS:
        raise Oversize(f"it has more than {MAX_FIELDS:,} fields")

"""What the notifier reads of the payloads in docs/mqtt.md. Other fields are ignored, so the agent may add more."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from agent.config import Severity

Name = Annotated[str, Meta(max_length=1024)]
Moment = Annotated[datetime, Meta(tz=True)]
YEARS = range(1969, 9999)  # those that every time zone can show


class Alarm(Struct, frozen=True):
    id: Name
    seq: int
    state: Literal["raised", "cleared"]
    stream: Name
    kind: Name
    severity: Severity
    text: str
    time: Moment
    stage: str = ""
    reason: str | None = None
    shelved_until: Moment | None = None

    def __post_init__(self) -> None:
        if any(moment and moment.year not in YEARS for moment in (self.time, self.shelved_until)):
            raise ValueError("a time is out of range")


class Status(Struct, frozen=True):
    state: Literal["online", "offline"]
    alarms: int = 0

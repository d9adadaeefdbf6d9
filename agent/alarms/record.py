"""Reading an alarm record, also one that comes back from a broker, where anyone may have published it."""

from datetime import datetime
from typing import Annotated

import msgspec

from agent.alarms.lifecycle import RAISED, Stage
from agent.config import Severity
from agent.events import Json, Value

LARGEST_BYTES = 64 * 1024
Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class _Record(msgspec.Struct):
    """The fields that the agent goes on to compute with."""

    id: Annotated[str, msgspec.Meta(pattern=r"^\d{1,12}-\d+$")]
    seq: Annotated[int, msgspec.Meta(ge=1, lt=2**53)]
    stream: str
    kind: str
    stage: Stage
    state: str
    event: str
    severity: Severity
    since: Moment
    time: Moment
    signal: str | None
    signals: list[str]
    observed: Value
    rule: str
    text: str
    shelved_until: Moment | None
    worst: float | None = None
    duration_s: float | None = None


def raised_s(record: Json) -> float:
    """When its episode was raised. The id begins with that time."""
    return float(record["id"].rpartition("-")[0])


def read_record(payload: bytes) -> Json | None:
    """None unless it is one that an agent could have written."""
    try:
        record: Json = msgspec.json.decode(payload[:LARGEST_BYTES])
        known = msgspec.convert(record, _Record)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None
    is_dated = all(1970 <= each.year < 9999 for each in (known.since, known.time, known.shelved_until) if each)
    return record if is_dated and known.state == ("raised" if known.stage in RAISED else "cleared") else None

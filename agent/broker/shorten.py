"""Shortens or splits publications that are over a broker's packet limit. docs/operations.md describes the result."""

import base64
import re
from itertools import islice
from typing import Any

from msgspec import DecodeError, json

from agent.events import Json

RESPONSE = re.compile(r"rulewatch/[^/]+/response/[^/]+")
# Only these may be cut. Others, such as a config for Home Assistant, would be wrong with a part missing.
RECORD = re.compile(r"rulewatch/[^/]+/(?:status|alarms/.+|summaries/.+)|te/device/main///a/.+")
# What a subscriber needs to follow an alarm, or to know that the agent is there.
ESSENTIAL = frozenset(
    {"id", "seq", "state", "event", "stream", "kind", "severity", "time", "stage", "reason", "shelved_until"}
    | {"alarms", "text", "shortened"}
)
SMALL_BYTES = 40  # a value this small is not worth cutting
SMALLEST_PIECE_BYTES = 64


def shorten(topic: str, payload: bytes, room: int) -> list[bytes]:
    """The payloads to send in its place. Each has `room` bytes at most, or else is as short as it can be made."""
    if len(payload) <= room:
        return [payload]
    try:
        if RESPONSE.fullmatch(topic):
            return _split(payload, room)
        if RECORD.fullmatch(topic):
            return [min(payload, _cut(json.decode(payload, type=Json), room), key=len)]
    except DecodeError:  # such as the empty payload that removes a topic
        pass
    return [payload]


def joined(parts: list[Json]) -> bytes:
    """The response that was split into these. Raises ValueError if they are not its parts."""
    return base64.b64decode("".join(str(part.get("piece")) for part in parts), validate=True)


def _split(response: bytes, room: int) -> list[bytes]:
    """Each part also reads as an error response, for a program that does not join the parts."""
    text = base64.b64encode(response).decode()
    transaction = json.decode(response, type=Json).get("transaction")
    envelope = {"transaction": transaction, "ok": False, "error": "too large for the broker, so it comes in parts"}
    size = room - len(json.encode(envelope | {"part": len(text), "parts": len(text), "piece": ""}))
    if size < SMALLEST_PIECE_BYTES:
        return [response]
    pieces = [text[start : start + size] for start in range(0, len(text), size)]
    return [
        json.encode(envelope | {"part": number, "parts": len(pieces), "piece": piece})
        for number, piece in enumerate(pieces, 1)
    ]


def _cut(record: Json, room: int) -> bytes:
    """The details go first, and the text last, since that is what a person reads."""
    record["shortened"] = True
    if not _halve_until_it_fits(record, [key for key in record if key not in ESSENTIAL], room):
        record = {key: value for key, value in record.items() if key in ESSENTIAL}
        _halve_until_it_fits(record, ["text"], room)
    return json.encode(record)


def _halve_until_it_fits(record: Json, keys: list[str], room: int) -> bool:
    while len(json.encode(record)) > room:
        sizes = {key: len(json.encode(record[key])) for key in keys if isinstance(record.get(key), str | list | dict)}
        if max(sizes.values(), default=0) <= SMALL_BYTES:
            return False
        largest = max(sizes, key=sizes.__getitem__)
        record[largest] = _first_half(record[largest])
    return True


def _first_half(value: str | list[Any] | Json) -> str | list[Any] | Json:
    half = len(value) // 2
    if isinstance(value, dict):
        return dict(islice(value.items(), half))
    return f"{value[:half]}…" if isinstance(value, str) else value[:half]

"""Captures: one MQTT message a line, in the JSON that `mosquitto_sub -F %j` prints."""

import base64
import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any, TextIO

import msgspec

from agent.errors import UsageError
from agent.events import Json, Message, Now
from agent.replay.files import LATEST_S, bounded_lines, open_text

MAX_LINE_CHARS = 16 * 1024 * 1024  # the largest packet, with every byte escaped, still fits
# mosquitto_sub copies a payload's bytes into the line as they are, text or not.
RAW_BYTES = "surrogateescape"
# What `mosquitto_sub -F '%I %t %p'` prints, or `-v` behind a time stamp. A topic may hold spaces before JSON.
STAMPED = re.compile(
    r"(?P<tst>\d{4}-\d\d-\d\d[T ][\d:.+Z-]+|\d{10}(?:\.\d+)?) (?P<topic>[^\s,;/]*+/[^{\[]*?(?= [{\[])|[^\s,;/]*+/\S*+)"
    r" (?P<payload>.*)"
)
_decode_strictly = msgspec.json.Decoder().decode
_decode = json.JSONDecoder(strict=False).decode  # `json.loads` would make a decoder for each line


def capture_line(message: Message) -> str:
    """The message as one line, without the line end."""
    record: Json = {"tst": message.at.wall, "topic": message.topic, "retain": int(message.retain)}
    try:
        record["payload"] = message.payload.decode()
    except UnicodeDecodeError:
        record["payload_b64"] = base64.b64encode(message.payload).decode()
    return json.dumps(record, separators=(",", ":"))


def read_capture(path: Path, zone: tzinfo = UTC) -> Iterator[Message]:
    with open_text(path, errors=RAW_BYTES) as file:
        yield from messages(file, zone)


def messages(file: TextIO, zone: tzinfo) -> Iterator[Message]:
    """The file's messages in order. `zone` is that of stamps that name none.

    `mono` is the stamp, moved on by however far the recorder's clock stepped back.
    """
    latest_s = stepped_back_s = 0.0
    for number, line in enumerate(bounded_lines(file, MAX_LINE_CHARS), 1):
        if line.isspace():
            continue
        try:
            topic, payload, retain, wall = _fields(_record(line), zone)
        except (ValueError, RecursionError) as error:
            if number > 1 and isinstance(error, json.JSONDecodeError) and not line.endswith("\n"):
                return  # the recorder was stopped in the middle of its last line
            cause = "it is not JSON" if isinstance(error, json.JSONDecodeError | RecursionError) else error
            raise UsageError(
                f"{file.name}, line {number}: {cause}. A capture has one message a line, "
                "as `mosquitto_sub -F %j` prints them"
            ) from None
        if wall < latest_s:
            stepped_back_s += latest_s - wall
        latest_s = wall
        yield Message(topic, payload, retain, Now(wall + stepped_back_s, wall))


def _record(line: str) -> Any:
    if line[0] != "{" and (stamped := STAMPED.match(line)):
        return stamped.groupdict()
    try:
        return _decode_strictly(line)  # several times faster, but it refuses raw bytes
    except ValueError:
        return _decode(line)


def _fields(record: Any, zone: tzinfo) -> tuple[str, bytes, bool, float]:
    if not isinstance(record, dict) or not isinstance(topic := record.get("topic"), str) or not topic:
        raise ValueError('it has no "topic"')
    topic.encode()  # no broker passes on a topic that is not text
    retain = record.get("retain") in (1, "1", "true")
    return topic, _payload(record), retain, _stamp(record.get("tst"), zone)


def _payload(record: Json) -> bytes:
    if "payload_b64" in record:
        try:
            return base64.b64decode(record["payload_b64"], validate=True)
        except (TypeError, ValueError):
            raise ValueError('"payload_b64" is not base64') from None
    if "payload" not in record:
        raise ValueError('it has no "payload"')
    payload = record["payload"]
    if payload is None:
        return b""
    # With `-F %J`, a JSON payload is nested instead of quoted.
    text = payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)
    return text.encode(errors=RAW_BYTES)


def _stamp(tst: Any, zone: tzinfo) -> float:
    try:
        if isinstance(tst, str) and ":" in tst:
            # mosquitto 2.0 prints local time, then a stray Z, then the true offset.
            moment = datetime.fromisoformat(tst.replace("Z+", "+").replace("Z-", "-"))
            tst = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        if 0 <= (wall := float(tst)) < LATEST_S:
            return wall
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError('"tst" is neither an ISO 8601 time nor epoch seconds')

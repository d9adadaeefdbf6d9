"""From a message to its meaning: the topic says what to expect, and the payload's first character how to read it."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import msgspec

from agent.config import Limits
from agent.decode import documents, lines, records
from agent.decode.families import FAMILIES, GENERIC, MARKED, Family, Route, notice_words, route
from agent.decode.repeats import Repeats
from agent.decode.results import (
    MAX_FIELDS,
    MAX_NAME_CHARS,
    NO_TAGS,
    Availability,
    Decoded,
    Oversize,
    Sample,
    Unreadable,
)
from agent.decode.sparkplug import Birth, Sparkplug
from agent.decode.stamps import stamp_in
from agent.decode.values import MAX_TEXT_CHARS, PADDING, DecimalMark, is_ambiguous, scalar
from agent.events import Json, Readings

MAX_TOPIC_CHARS = 512
MAX_ROUTES = 4096  # cached; a long topic counts as several
ROUTE_CHARS = 64

_Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME_CHARS)]
_Numbers = Annotated[dict[_Name, float], msgspec.Meta(min_length=1, max_length=MAX_FIELDS)]
_flat_numbers: Callable[[bytes], Any] = msgspec.json.Decoder(_Numbers).decode
_NOTICE = re.compile(r'"?(\w+)"?|\{\s*"(?:state|status|online)"\s*:\s*"?(\w+)"?\s*\}')
_NUMBER_LIST = re.compile(r"[-+]?[0-9.]++(?:[,;\s]++[-+]?[0-9.]++)++")
_QUOTED = re.compile(r':\s*+"([^"]{5,20})"')
_AMBIGUOUS = "a number's comma could mark decimals or thousands; say which with decimal_mark"
_VALUES = {family.values: re.compile(family.values, re.DOTALL).fullmatch for family in FAMILIES}


class Decoder:
    """`decimal_mark` settles numbers such as 1,250, which are refused without it."""

    def __init__(self, limits: Limits, decimal_mark: DecimalMark = None) -> None:
        self._max_bytes, self._max_depth = limits.payload_bytes, limits.json_depth
        self._decimal_mark = decimal_mark
        self._routes: dict[str, Route] = {}
        self._flat: set[str] = set()  # topics whose last message was an object of numbers; only a matter of speed
        self._room = MAX_ROUTES
        self._repeats = Repeats()
        self._sparkplug = Sparkplug({})

    def state(self) -> Json:
        return {"births": msgspec.to_builtins(self._sparkplug.births)}

    def restore(self, state: Json) -> None:
        self._sparkplug = Sparkplug(msgspec.convert(state["births"], dict[str, Birth]))

    def decode(self, topic: str, payload: bytes, mono_s: float) -> Decoded:
        """Raises Unreadable. Commands, logs and radio repeats give no samples."""
        if topic in self._flat and len(payload) <= self._max_bytes:
            try:
                return (Sample(_flat_numbers(payload), NO_TAGS, None, topic),)
            except ValueError:
                self._flat.discard(topic)
        family, _, skipped, speaks_for = self._routes.get(topic) or self._route(topic)
        if speaks_for and (online := _notice(topic, payload)) is not None:
            return Availability(online, speaks_for)
        if skipped:
            return ()
        if len(payload) > self._max_bytes:
            raise Oversize(f"it has {len(payload):,} bytes, and limits.payload_bytes is {self._max_bytes:,}")
        if family.protobuf:
            return self._sparkplug.decode(topic, payload, mono_s)
        text = _text(payload)
        if text.startswith(("{", "[")):
            return self._document(topic, text, family, mono_s, may_be_flat=not speaks_for)
        if "=" in text and (found := self._lines(topic, text)):
            return found
        return self._once(Sample(self._bare(text), NO_TAGS, None, topic), family, 0.0, mono_s)

    def _route(self, topic: str) -> Route:
        if len(topic) > MAX_TOPIC_CHARS:
            raise Oversize(f"its topic is longer than {MAX_TOPIC_CHARS} characters")
        if self._room <= 0:
            self._routes, self._flat, self._room = {}, set(), MAX_ROUTES
        self._room -= 1 + len(topic) // ROUTE_CHARS
        found = self._routes[topic] = route(topic)
        return found

    def _document(self, topic: str, text: str, family: Family, mono_s: float, may_be_flat: bool) -> Sequence[Sample]:
        document = documents.parse(text)
        if (named := records.named_records(document)) is not None:
            return records.samples(named, topic)
        readings = documents.flatten(document, self._max_depth, self._decimal_mark)
        if family is GENERIC:
            for marked in MARKED:
                if all(mark in readings for mark in marked.marks) and isinstance(readings[marked.marks[0]], str):
                    family = marked
        if family.values:
            return self._unwrap(topic, readings, family, mono_s)
        if may_be_flat and type(document) is dict and set(map(type, document.values())) <= {float, int}:
            self._flat.add(topic)
        doubtful = (
            not self._decimal_mark and None in readings.values() and any(map(is_ambiguous, _QUOTED.findall(text)))
        )
        return (Sample(readings, NO_TAGS, None, topic, flaw=_AMBIGUOUS if doubtful else ""),) if readings else ()

    def _unwrap(self, topic: str, fields: Readings, family: Family, mono_s: float) -> Sequence[Sample]:
        """Parts a family's envelope into identity, time and readings."""
        identity = {name: fields.pop(name, None) for name in family.identity}
        tags = {name: str(value).removesuffix(".0") for name, value in identity.items() if value is not None}
        is_reading = _VALUES[family.values]
        readings = {name: value for name, value in fields.items() if is_reading(name)}
        if not readings:
            if family.no_values:
                raise Unreadable(family.no_values)
            return ()
        sample = Sample(readings, tags, stamp_in(fields), topic)
        return self._once(sample, family, stamp_in(fields, zoneless=True) or 0.0, mono_s)

    def _once(self, sample: Sample, family: Family, heard_s: float, mono_s: float) -> Sequence[Sample]:
        if family.repeat_s and self._repeats.is_repeat(sample, heard_s, mono_s, family.repeat_s):
            return ()
        return (sample,)

    def _lines(self, topic: str, text: str) -> Sequence[Sample] | None:
        if readings := lines.pairs(text, self._decimal_mark):
            return (Sample(readings, NO_TAGS, None, topic),)
        return lines.influx(text, topic)

    def _bare(self, text: str) -> Readings:
        if len(text) > 1 and text[0] == text[-1] == '"':
            text = documents.parse(text)
        if len(text) > MAX_TEXT_CHARS:
            raise Unreadable(f"it is in no known format, and longer than a state's {MAX_TEXT_CHARS} characters")
        value = scalar(text, self._decimal_mark)
        if value is None and is_ambiguous(text):
            raise Unreadable(_AMBIGUOUS)
        if isinstance(value, str):
            if "\ufffd" in value or not value.isprintable():
                raise Unreadable("it is binary data")
            if _NUMBER_LIST.fullmatch(value):
                raise Unreadable("it is a list of numbers without names")
        return {"": value}


def _text(payload: bytes) -> str:
    return payload.decode(errors="replace").strip(PADDING + "\ufeff")


def _notice(topic: str, payload: bytes) -> bool | None:
    """Whether a notice says online, or None if the payload is something else."""
    match = len(payload) <= MAX_TEXT_CHARS and _NOTICE.fullmatch(_text(payload))
    return notice_words(topic).get((match[1] or match[2]).lower()) if match else None

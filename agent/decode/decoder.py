"""Decodes one message. The topic says what to expect, and the payload's first character how to parse it."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Annotated, Any

import msgspec

from agent import config
from agent.decode import documents, lines, records
from agent.decode.families import FAMILIES, GENERIC, Family, Route, marked_family, notice_words, route
from agent.decode.keys import Keys
from agent.decode.labels import JoinedIds, identity
from agent.decode.lists import Lists
from agent.decode.named import Named, named
from agent.decode.results import MAX_FIELDS, NO_TAGS, Availability, Decoded, Oversize, Sample, Unreadable, check_size
from agent.decode.retransmissions import Retransmissions
from agent.decode.senders import Senders, key_role
from agent.decode.senml import Senml, is_senml
from agent.decode.sparkplug import Birth, Sparkplug
from agent.decode.stamps import stamp_in
from agent.decode.values import (
    DIGITS,
    EXACT_INTEGERS,
    MAX_TEXT_CHARS,
    PADDING,
    DecimalMark,
    is_ambiguous,
    packing,
    scalar,
)
from agent.events import Json

MAX_TOPIC_CHARS = 512
MAX_ROUTES = 4096  # cached; a long topic counts as several
ROUTE_CHARS = 64

_Exact = Annotated[float, msgspec.Meta(gt=-EXACT_INTEGERS, lt=EXACT_INTEGERS)]  # a larger number may be an id
_Numbers = Annotated[dict[str, _Exact], msgspec.Meta(min_length=1, max_length=MAX_FIELDS)]
_flat_numbers: Callable[[bytes], Any] = msgspec.json.Decoder(_Numbers).decode
_NOTICE = re.compile(r'"?(\w+)"?|\{\s*"(?:state|status|online)"\s*:\s*"?(\w+)"?\s*\}')
_NUMBER_LIST = re.compile(r"[-+]?[0-9.]++(?:[,;\s]++[-+]?[0-9.]++)++")
_MARGIN = PADDING + "\ufeff"
_AMBIGUOUS = "a number's comma could mark decimals or thousands; say which with decimal_mark"
_VALUES = {family.values: re.compile(family.values, re.DOTALL).fullmatch for family in FAMILIES}


class Decoder:
    """`decimal_mark` settles numbers such as 1,250. A topic or field that the `streams` name is never skipped.

    >>> decoder = Decoder(config.Limits())
    >>> [sample] = decoder.decode("tele/plug/SENSOR", b'{"ENERGY": {"Power": "38 W"}, "POWER": "ON"}', mono_s=0)
    >>> sample.readings
    {'ENERGY.Power': 38.0, 'POWER': True}
    >>> decoder.decode("tele/plug/LWT", b"Offline", mono_s=1).online
    False
    """

    def __init__(
        self, limits: config.Limits, decimal_mark: DecimalMark = None, streams: Collection[config.Stream] = ()
    ) -> None:
        self._max_bytes, self._max_depth = limits.payload_bytes, limits.json_depth
        self._decimal_mark, self._streams = decimal_mark, streams
        # A Sparkplug birth has another topic than its metrics, so these are matched by field name alone.
        self._metrics = {signal.field for stream in streams for signal in stream.signals.values()}
        self._routes: dict[str, tuple[Route, Named]] = {}
        # The fast path: topics whose last message was a flat object of numbers, each with when it must next take the
        # full path.
        self._flat: dict[str, float] = {}
        self._room = MAX_ROUTES  # in `_routes`
        self._keys = Keys()
        self._retransmissions = Retransmissions()
        self.restore({"births": {}, "quantities": {}})

    def state(self) -> Json:
        births = {topic: {"types": birth.types} for topic, birth in self.sparkplug.births.items()}
        keys = {topic: list(proven) for topic, proven in self.senders.proven.items()}
        names = {"quantities": dict(self._senml.first), "keys": keys, "lists": [*self._lists.known]}
        record_keys = {topic: list(found) for topic, found in self._lists.keys.items()}
        return {"births": births, **names, "record_keys": record_keys, "joined": dict(self.joined.first)}

    def restore(self, state: Json) -> None:
        self._senml = Senml(msgspec.convert(state["quantities"], dict[str, str]))
        record_keys = msgspec.convert(state.get("record_keys", {}), dict[str, list[str]])
        self._lists = Lists(msgspec.convert(state.get("lists", []), list[str]), record_keys)
        self.senders = Senders(msgspec.convert(state.get("keys", {}), dict[str, list[str]]), self._decimal_mark)
        self.joined = JoinedIds(msgspec.convert(state.get("joined", {}), dict[str, str]))
        self.sparkplug = Sparkplug(msgspec.convert(state["births"], dict[str, Birth]), self._max_bytes)

    def decode(self, topic: str, payload: bytes, mono_s: float, wall_s: float = 0.0) -> Decoded:
        """Raises Unreadable. Commands, logs and radio repeats give no samples. Relative times count from `wall_s`."""
        if topic in self._flat and mono_s < self._flat[topic] and len(payload) <= self._max_bytes:
            try:
                readings = _flat_numbers(payload)
                sample = Sample(readings, NO_TAGS, None, topic)
                if self._keys.plain.issuperset(readings):
                    return (sample,)
                return self._with_sender(sample, self._routes[topic], mono_s)
            except ValueError:
                del self._flat[topic]
        known = self._routes.get(topic) or self._route(topic)
        (family, _, skipped, speaks_for), (is_named, fields) = known
        online = _notice(topic, payload) if speaks_for else None
        if online is not None and not is_named:
            return Availability(online, speaks_for)
        if skipped and not is_named:
            return ()
        if family.protobuf:
            return self.sparkplug.decode(topic, payload, mono_s, wall_s, self._metrics)
        check_size(len(payload), self._max_bytes)
        text = _text(payload)
        if text.startswith(("{", "[")):
            document = documents.parse(text)
            if type(document) is list and is_senml(document):
                return self._senml.decode(document, topic, wall_s, fields)
            samples = self._document(topic, document, family, fields, mono_s, may_be_flat=not speaks_for)
        elif "=" in text and (pairs := lines.pairs(text, topic, self._decimal_mark)) is not None:
            samples = self._with_sender(pairs, known, mono_s)
        elif "=" in text and (found := lines.influx(text, topic)):
            samples = found
        elif ":" in text and "" not in fields and (pairs := lines.labelled(text, topic, self._decimal_mark)):
            samples = self._with_sender(pairs, known, mono_s)
        else:
            samples = self._unless_repeat(self._bare(text, topic), family, 0.0, mono_s)
        return samples if online is None else Availability(online, speaks_for, samples)

    def _route(self, topic: str) -> tuple[Route, Named]:
        if len(topic) > MAX_TOPIC_CHARS:
            raise Oversize(f"its topic is longer than {MAX_TOPIC_CHARS} characters")
        if self._room <= 0:
            self._routes, self._flat, self._room = {}, {}, MAX_ROUTES
        self._room -= 1 + len(topic) // ROUTE_CHARS
        found = self._routes[topic] = route(topic), named(self._streams, topic)
        return found

    def _document(
        self, topic: str, document: Any, family: Family, configured: frozenset[str], mono_s: float, may_be_flat: bool
    ) -> Sequence[Sample]:
        """A parsed JSON document: name its records, then unwrap a family's envelope or else find its sender."""
        if records.is_kepware(document):
            return records.samples(records.kepware(document, self._decimal_mark), topic)
        readings, sent = documents.flatten(document, self._max_depth, self._decimal_mark)
        sample = Sample(readings, NO_TAGS, None, topic, sent)
        if not self._decimal_mark and None in readings.values() and any(map(is_ambiguous, sent.values())):
            sample.flaw = _AMBIGUOUS
        keys = () if self._keys.plain.issuperset(readings) else self._keys.among(readings)
        next_check_s = self.senders.interleaving.next_check_s.get(topic, mono_s)
        if mono_s >= next_check_s and not family.values:
            self._lists.find_keys(sample)
        if topic in self._lists.keys:
            keys = {*keys, *(field for field in readings if field.rpartition(".")[2] in self._lists.keys[topic])}
        samples = self._lists.rename(document, sample, keys, configured) if keys else [sample]
        if keys and family is GENERIC and (marked := marked_family(readings)):  # every marked family has the key `id`
            family = marked
            for each in samples:
                each.family = marked
        if family.values:
            return [found for each in samples for found in self._unwrap(each, family, configured, mono_s)]
        is_shared = topic in self.senders.proven
        if may_be_flat and not sent and type(document) is dict and set(map(type, document.values())) <= {float, int}:
            self._flat[topic] = mono_s if is_shared and not keys else next_check_s
        if keys and not family.one_sender and any(map(key_role, keys)):
            for each in samples:
                self.senders.identify(each, keys, configured)
        if (is_shared or mono_s >= next_check_s) and readings:
            for each in samples:
                self.senders.check_interleaving(each, configured, mono_s, family.one_sender)
        return samples if readings else ()

    def _with_sender(self, sample: Sample, known: tuple[Route, Named], mono_s: float) -> Sequence[Sample]:
        one_sender, configured = known[0].family.one_sender, known[1].fields
        if (keys := self._keys.among(sample.readings)) and not one_sender:
            self.senders.identify(sample, keys, configured)
        self.senders.check_interleaving(sample, configured, mono_s, one_sender)
        return (sample,)

    def _unwrap(self, sample: Sample, family: Family, configured: frozenset[str], mono_s: float) -> Sequence[Sample]:
        """Splits a family's envelope into identity, time and readings."""
        fields, sent, is_reading = sample.readings, sample.sent or {}, _VALUES[family.values]
        aside = family.identity + (family.reception if family.reception and family.reception[0] in fields else ())
        sample.tags = {name: tag for name in family.identity if (tag := identity(fields.get(name), sent.get(name, "")))}
        sample.readings = {name: value for name, value in fields.items() if is_reading(name) and name not in aside}
        left = {name: fields[name] for name in configured if name in fields and name not in sample.readings}
        sample.envelope = (sample.envelope or {}) | left
        sample.stamp = stamp_in(fields)
        if not sample.readings:
            sample.flaw = family.no_values
            if sample.envelope.keys() <= sample.tags.keys():
                if sample.flaw:
                    raise Unreadable(sample.flaw)
                return ()
        return self._unless_repeat(sample, family, stamp_in(fields, zoneless=True) or 0.0, mono_s)

    def _unless_repeat(self, sample: Sample, family: Family, received_s: float, mono_s: float) -> Sequence[Sample]:
        if family.repeat_s and self._retransmissions.is_repeat(sample, received_s, mono_s, family.repeat_s):
            return ()
        return (sample,)

    def _bare(self, text: str, topic: str) -> Sample:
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
            if _NUMBER_LIST.fullmatch(value) or packing(value):
                raise Unreadable("it is a list of numbers without names")
        says_more = text.isdigit() or (type(value) is float and text.strip(DIGITS))  # a code such as 007, or a unit
        return Sample({"": value}, NO_TAGS, None, topic, {"": text} if says_more else None)


def _text(payload: bytes) -> str:
    return payload.decode(errors="replace").strip(_MARGIN)


def _notice(topic: str, payload: bytes) -> bool | None:
    """Whether a notice says online, or None if the payload is something else."""
    match = len(payload) <= MAX_TEXT_CHARS and _NOTICE.fullmatch(_text(payload))
    return notice_words(topic).get((match[1] or match[2]).lower()) if match else None

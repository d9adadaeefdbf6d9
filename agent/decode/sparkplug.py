"""Sparkplug B. Data messages may carry only aliases, which the last birth explains."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import msgspec

from agent.decode.records import Record, samples
from agent.decode.results import Availability, Decoded, Rebirth, Unreadable, check_count, check_name
from agent.decode.values import finite, label
from agent.events import Value

MAX_METRICS = 20_000  # remembered from all births together
TOPIC_METRICS = 5  # what a birth's own entry counts for
REBIRTH_INTERVAL_S = 300
MAX_REBIRTHS = 256  # edge nodes asked within one interval

_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by data type: Int8 to Int64
_DATE_TIME = 13
_BOOLEAN = 11
_GOOD_QUALITY = 192
_NOT_READINGS = ("bdSeq", "Node Control/", "Device Control/")


class Birth(msgspec.Struct):
    session: int | None  # bdSeq
    names: dict[str, str]  # by alias, which is text so that a checkpoint can hold it
    types: dict[str, int]  # by name

    @property
    def size(self) -> int:
        return max(len(self.names), len(self.types)) + TOPIC_METRICS


class _BirthAwaited(Exception):
    pass


class Sparkplug:
    def __init__(self, births: dict[str, Birth]) -> None:
        self.births = births  # by data topic, the longest unheard first
        self._size = sum(birth.size for birth in births.values())
        self._asked: dict[str, float] = {}

    def decode(self, topic: str, payload: bytes, mono_s: float) -> Decoded:
        namespace, group, kind, node, *device = topic.split("/")
        node_topic = f"{namespace}/{group}/NDATA/{node}"
        devices = f"{namespace}/{group}/DDATA/{node}/"
        data_topic = devices + device[0] if device else node_topic
        message = _schema().parse(payload)
        check_count(len(message.metrics))
        if kind.endswith("DEATH"):
            if device:
                return Availability(False, (data_topic,))
            birth, session = self.births.get(node_topic), _session(message)
            if birth and None not in (birth.session, session) and birth.session != session:
                return ()  # the will of an earlier connection, delivered late
            return Availability(False, (node_topic, devices + "+"))
        if kind.endswith("BIRTH"):
            if not device and node_topic in self.births:
                # A node that is born again may hand out its aliases anew.
                for stale in [known for known in self.births if known.startswith(devices)]:
                    self._forget(stale)
            self._remember(data_topic, _birth(message))
        birth = self.births.get(data_topic)
        if birth:
            self.births[data_topic] = self.births.pop(data_topic)
        try:
            return samples(_records(message, birth or Birth(None, {}, {}), kind.endswith("BIRTH")), data_topic)
        except _BirthAwaited:
            return self._rebirth(f"{namespace}/{group}/NCMD/{node}", message.timestamp, mono_s)

    def _remember(self, topic: str, birth: Birth) -> None:
        self._forget(topic)
        self.births[topic] = birth
        self._size += birth.size
        while self._size > MAX_METRICS:
            self._forget(next(iter(self.births)))

    def _forget(self, topic: str) -> None:
        if birth := self.births.pop(topic, None):
            self._size -= birth.size

    def _rebirth(self, topic: str, timestamp_ms: int, mono_s: float) -> Rebirth:
        while self._asked and mono_s - self._asked[oldest := next(iter(self._asked))] >= REBIRTH_INTERVAL_S:
            del self._asked[oldest]
        if topic in self._asked or len(self._asked) >= MAX_REBIRTHS:
            raise Unreadable("a Sparkplug birth is awaited; restart the edge node, or set sparkplug_rebirth: true")
        self._asked[topic] = mono_s
        request = _schema().Payload(timestamp=timestamp_ms)
        request.metrics.add(name=b"Node Control/Rebirth", timestamp=timestamp_ms, datatype=_BOOLEAN, boolean_value=True)
        return Rebirth(topic, request.SerializeToString())


@cache
def _imported_schema() -> ModuleType | None:
    try:
        return import_module("agent.decode.sparkplug_schema")
    except ImportError:
        return None


def _schema() -> ModuleType:
    if schema := _imported_schema():
        return schema
    raise Unreadable("Sparkplug B needs protobuf: pip install 'rulewatch[sparkplug]'")


def _session(message: Any) -> int | None:
    return next((metric.long_value or metric.int_value for metric in message.metrics if metric.name == b"bdSeq"), None)


def _leaves(metrics: Any, names: dict[str, str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each metric with its name, and the members of templates as `instance/member`."""
    for metric in metrics:
        if metric.name:
            name = check_name(prefix + metric.name.decode(errors="replace"))
        elif metric.HasField("alias") and str(metric.alias) in names:
            name = names[str(metric.alias)]
        else:
            raise _BirthAwaited
        if metric.is_historical:
            continue
        yield name, metric
        if metric.HasField("template_value") and not metric.template_value.is_definition:
            yield from _leaves(metric.template_value.metrics, names, f"{name}/")


def _birth(message: Any) -> Birth:
    birth = Birth(_session(message), {}, {})
    try:
        for count, (name, metric) in enumerate(_leaves(message.metrics, {}), 1):
            check_count(count)
            birth.types[name] = metric.datatype
            if metric.HasField("alias"):
                birth.names[str(metric.alias)] = name
    except _BirthAwaited:
        raise Unreadable("it is a Sparkplug birth with a metric that has no name") from None
    return birth


def _records(message: Any, birth: Birth, is_birth: bool) -> Iterator[Record]:
    for count, (name, metric) in enumerate(_leaves(message.metrics, birth.names), 1):
        check_count(count)
        slot, datatype = metric.WhichOneof("value"), metric.datatype or birth.types.get(name)
        if name.startswith(_NOT_READINGS) or slot == "template_value" or datatype == _DATE_TIME:
            continue
        good, unit = not metric.is_null, ""
        if metric.HasField("properties"):
            for key, item in zip(metric.properties.keys, metric.properties.values, strict=False):
                if key == b"Quality":
                    good &= (item.int_value or item.long_value) == _GOOD_QUALITY
                elif key == b"engUnit":
                    unit = label(item.string_value.decode(errors="replace")) or ""
        # In a birth, a metric's own time is that of its last change, which may be long ago.
        time = message.timestamp if is_birth else metric.timestamp or message.timestamp
        yield time, name, _value(getattr(metric, slot), slot, datatype) if good and slot else None, unit


def _value(raw: Any, slot: str, datatype: int | None) -> Value:
    if slot == "boolean_value":
        return bool(raw)
    if slot == "string_value":
        return label(raw.decode(errors="replace"))
    if slot == "float_value":
        return finite(float(f"{raw:.7g}"))  # 4.1, not 4.099999904632568
    if slot == "double_value":
        return finite(raw)
    if not datatype:
        raise _BirthAwaited  # signed integers travel unsigned, so only the type tells -15 from 4294967281
    if bits := _SIGNED_BITS.get(datatype):
        half = 1 << (bits - 1)
        raw = (raw + half) % (2 * half) - half
    return float(raw)

"""Sparkplug B. Data messages may carry only aliases, which the last birth explains.

Each birth may hand out the aliases anew, and no broker keeps one for a client that is away. So aliases hold only while
the agent has been listening, and are never stored. `seq` cannot vouch for them: it wraps, and starts again at a birth.
"""

from collections.abc import Callable, Collection, Iterator
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import msgspec
import numpy as np

from agent.decode.records import Record, samples
from agent.decode.results import Availability, BirthAwaited, Decoded, Rebirth, Unreadable, check_count, check_name
from agent.decode.values import bounded, finite, spelling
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
    types: dict[str, int] = {}  # by name
    aliases: dict[int, str] = {}
    bd_seq: int | None = None  # the number of the node's connection

    @property
    def size(self) -> int:
        return max(len(self.aliases), len(self.types)) + TOPIC_METRICS


class Sparkplug:
    def __init__(self, births: dict[str, Birth], max_bytes: int) -> None:
        self.births = births  # by data topic, the longest unheard first
        self._max_bytes = max_bytes
        self._size = sum(birth.size for birth in births.values())
        self._requested_s: dict[str, float] = {}  # when each node was last asked for a birth, oldest first

    def interrupt(self) -> None:
        """After a gap a birth may have been missed, so forget the aliases. Metrics with names can still be read."""
        for topic, birth in list(self.births.items()):
            self._remember(topic, Birth(birth.types))

    def take_over(self, other: "Sparkplug", is_heard: Callable[[str], object]) -> None:
        """After a reload, keep the births of the data topics that are still subscribed to."""
        self._requested_s = other._requested_s
        for topic, birth in other.births.items():
            if is_heard(topic):
                self._remember(topic, birth)

    def decode(self, topic: str, payload: bytes, mono_s: float, wall_s: float, configured: Collection[str]) -> Decoded:
        namespace, group, kind, node, *device = topic.split("/")
        node_topic = f"{namespace}/{group}/NDATA/{node}"
        devices = f"{namespace}/{group}/DDATA/{node}/"
        data_topic = devices + device[0] if device else node_topic
        if is_birth := kind.endswith("BIRTH"):
            # Even a birth that cannot be read ends the last one, and a node's ends those of its devices.
            for stale in data_topic, *(() if device else [t for t in self.births if t.startswith(devices)]):
                self._forget(stale)
        message = _schema().parse(payload, self._max_bytes)
        check_count(len(message.metrics))
        if kind.endswith("DEATH"):
            if device:
                return Availability(False, (data_topic,))
            birth, bd_seq = self.births.get(node_topic), _bd_seq(message)
            if birth and None not in (birth.bd_seq, bd_seq) and birth.bd_seq != bd_seq:
                return ()  # the will of an earlier connection, delivered late
            return Availability(False, (node_topic, devices + "+"))
        if is_birth:
            self._remember(data_topic, _birth(message))
        birth = self.births.get(data_topic)
        if birth:
            self.births[data_topic] = self.births.pop(data_topic)
        try:
            return samples(_records(message, birth or Birth(), is_birth, configured), data_topic)
        except BirthAwaited:
            return self._rebirth(f"{namespace}/{group}/NCMD/{node}", mono_s, int(1000 * wall_s))

    def _remember(self, topic: str, birth: Birth) -> None:
        self._forget(topic)
        self.births[topic] = birth
        self._size += birth.size
        while self._size > MAX_METRICS:
            self._forget(next(iter(self.births)))

    def _forget(self, topic: str) -> None:
        if birth := self.births.pop(topic, None):
            self._size -= birth.size

    def _rebirth(self, topic: str, mono_s: float, timestamp_ms: int) -> Rebirth:
        requested_s = self._requested_s
        while requested_s and mono_s - requested_s[oldest := next(iter(requested_s))] >= REBIRTH_INTERVAL_S:
            del requested_s[oldest]
        if topic in requested_s or len(requested_s) >= MAX_REBIRTHS:
            raise BirthAwaited
        requested_s[topic] = mono_s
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


def _bd_seq(message: Any) -> int | None:
    return next((metric.long_value or metric.int_value for metric in message.metrics if metric.name == b"bdSeq"), None)


def _leaves(metrics: Any, names: dict[int, str], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each metric with its name, and the members of templates as `instance/member`."""
    for metric in metrics:
        if metric.name:
            name = check_name(prefix + metric.name.decode(errors="replace"))
        elif metric.HasField("alias") and metric.alias in names:
            name = names[metric.alias]
        else:
            raise BirthAwaited
        if metric.is_historical:
            continue
        yield name, metric
        if metric.HasField("template_value") and not metric.template_value.is_definition:
            yield from _leaves(metric.template_value.metrics, names, f"{name}/")


def _birth(message: Any) -> Birth:
    birth = Birth(bd_seq=_bd_seq(message))
    try:
        for count, (name, metric) in enumerate(_leaves(message.metrics, {}), 1):
            check_count(count)
            birth.types[name] = metric.datatype
            if metric.HasField("alias"):
                birth.aliases[metric.alias] = name
    except BirthAwaited:
        raise Unreadable("it is a Sparkplug birth with a metric that has no name") from None
    return birth


def _records(message: Any, birth: Birth, is_birth: bool, configured: Collection[str]) -> Iterator[Record]:
    for count, (name, metric) in enumerate(_leaves(message.metrics, birth.aliases), 1):
        check_count(count)
        slot, datatype = metric.WhichOneof("value"), metric.datatype or birth.types.get(name)
        is_reading = not name.startswith(_NOT_READINGS) and datatype != _DATE_TIME
        if slot == "template_value" or not (is_reading or name in configured):
            continue
        good, unit = not metric.is_null, ""
        if metric.HasField("properties"):
            for key, item in zip(metric.properties.keys, metric.properties.values, strict=False):
                if key == b"Quality":
                    good &= (item.int_value or item.long_value) == _GOOD_QUALITY
                elif key == b"engUnit":
                    unit = bounded(item.string_value.decode(errors="replace")) or ""
        # In a birth, a metric's own time is that of its last change, which may be long ago.
        time = message.timestamp if is_birth else metric.timestamp or message.timestamp
        value = _value(getattr(metric, slot), slot, datatype) if good and slot else None
        if type(value) is int:
            yield time, name, float(value), unit, spelling(value)
        else:
            yield time, name, value, unit, ""


def _value(raw: Any, slot: str, datatype: int | None) -> Value | int:
    if slot == "boolean_value":
        return bool(raw)
    if slot == "string_value":
        return bounded(raw.decode(errors="replace"))
    if slot == "float_value":
        return finite(raw if raw.is_integer() else float(str(np.float32(raw))))  # 4.1, not 4.099999904632568
    if slot == "double_value":
        return finite(raw)
    if not datatype:
        raise BirthAwaited  # signed integers travel unsigned, so only the type tells -15 from 4294967281
    if bits := _SIGNED_BITS.get(datatype):
        half = 1 << (bits - 1)
        raw = (raw + half) % (2 * half) - half
    return int(raw)

"""Which signals belong to one device. In doubt they stay apart: a false join teaches false relations."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from agent.config import AlarmIf, Signal
from agent.decode.families import GENERIC, Family, route
from agent.decode.fields import is_bookkeeping, snake_case
from agent.decode.senders import is_value
from agent.scan.announcements import Announced, Announcements, Purpose
from agent.scan.survey import FieldStats, Source, Tags
from agent.scan.vocabulary import COLLECTION, FILLER_LEVELS, QUANTITY, SETPOINT, lookup, quantity_in, split_ending
from agent.text import printable

_RECORD_OWNER = re.compile(r"([^.]+\.[^.]+)\.(.+)|(.+)[:/]([^:/]+)", re.DOTALL)  # Kepware's, or SenML's base name
_WHOLE_DEVICE = re.compile(r"dev|node|mac|eui|imei", re.I)  # keys that name more than one point
_ONE_OF_MANY = re.compile(r"idx|tag.*", re.I)  # keys that nobody uses on a topic with one sender


@dataclass(slots=True, eq=False)
class Member:
    """A signal, under the name that it has within its device."""

    name: str
    source: Source
    topic: str  # as a config should name it
    field: str
    stats: FieldStats
    where: Tags = ()  # what tells it from the device's other signals on that topic
    unit: str = ""
    purpose: Purpose = "reading"
    left_out: str = ""  # the reason
    limit: AlarmIf | None = None  # a limit to check, although it is left out of the models

    @property
    def snake_name(self) -> str:
        return snake_case(self.name)

    def signal(self, **settings: Any) -> Signal:
        return replace(Signal(topic=self.topic, field=self.field, where=dict(self.where), unit=self.unit), **settings)


@dataclass(slots=True, eq=False)
class Device:
    title: str
    family: Family
    where: Tags = ()  # what tells it from others on the same topic
    members: list[Member] = field(default_factory=list)
    parts: tuple["Device", ...] = ()  # the probes and the plug that it was joined from
    advice: str = ""  # in place of its family's

    @property
    def kept(self) -> list[Member]:
        return [member for member in self.members if not member.left_out]

    def leave_out(self, reason: str) -> None:
        for member in self.members:
            member.left_out = reason


def devices_in(sources: list[Source], announced: Announcements) -> list[Device]:
    sources = sorted(sources, key=lambda source: (source.topic, source.tags))
    # In `plant/oven_temp` and `plant/dryer_setpoint`, the parent topic is not one device.
    topics = (source.topic for source in sources)
    owners = {_owner(topic) for topic in topics if SETPOINT.search(snake_case(topic.rpartition("/")[2]))}
    # One message with a radio receiver's marks identifies the family of all senders on its topic.
    marked = {source.topic: source.family for source in sources if source.family and source.family.name}
    senders = Counter(source.topic for source in sources)
    quantities = Counter((source.topic, source.tags[0]) for source in sources if len(source.tags) > 1)
    with_quantities = {topic for (topic, _), count in quantities.items() if count > 1}
    devices: dict[tuple[str, str, Tags], Device] = {}
    families: dict[Source, Family] = {}  # one device's topics may be of several
    for source in sources:
        family, prefix, *_ = route(source.topic)
        family = marked.get(source.topic, family) if source.family else family
        # A network server gives each device its own topic, so its tags only supply a name.
        where: Tags = source.tags if family is GENERIC or family.repeat_s else ()
        own: Tags = ()
        if source.is_keyed:
            where, own = _split_keys(source, senders[source.topic] > 1, source.topic in with_quantities)
        readings = [name for name in source.fields if not is_bookkeeping(name)]
        is_single = readings in ([""], ["value"]) and not where and not own and (source.is_keyed or not source.tags)
        if family is GENERIC and is_single:
            prefix, stem = _split_topic(source.topic, owners)
        elif own:
            stem = ".".join(key + value if value.isdecimal() else value for key, value in own)
        else:
            stem = _remainder(source.topic, prefix, family)
        values = list(filter(is_value, source.fields))
        for name, stats in source.config_fields():
            owner, path = _split_record(name) if source.has_records and family is GENERIC else ("", name)
            key = prefix, owner, where
            if key not in devices:
                devices[key] = Device(owner or _title(prefix, where if source.is_keyed else source.tags), family, where)
            is_whole = (is_single and name == "value") or (own and values == [name])
            signal = ".".join(filter(None, (stem, "" if is_whole else path.removeprefix(family.wrapper))))
            member = Member(signal or prefix.rpartition("/")[2] or "value", source, source.topic, name, stats, own)
            devices[key].members.append(member)
            families[source] = family
    for device in devices.values():
        siblings = {member.snake_name for member in device.members}
        for member in device.members:
            told = announced.signals.get((member.topic, member.field), Announced())
            member.purpose = told.purpose
            if member.stats.is_numeric:
                member.unit = printable(_unit(member, families[member.source], told.unit, siblings))
    return list(devices.values())


def _split_keys(source: Source, is_shared: bool, has_quantities: bool) -> tuple[Tags, Tags]:
    """Splits a source's keys into those that pick the device, and those that pick one of its signals.

    A sender of a bare `value` is a signal. Its device is then the topic, unless a key names a device with several such
    signals.
    """
    key, value = source.tags[-1]
    if not is_shared and not (_ONE_OF_MANY.fullmatch(key) and value not in source.topic.split("/")):
        return (), ()
    if not any(map(is_value, source.fields)) or _WHOLE_DEVICE.match(key):
        return source.tags, ()
    return (source.tags[:-1], source.tags[-1:]) if has_quantities else ((), source.tags)


def _owner(topic: str) -> str:
    """The topic without the quantity in its last level: `sensors/kitchen_temperature` is of `sensors/kitchen`."""
    parent, _, leaf = topic.rpartition("/")
    return f"{parent}/{QUANTITY.sub('', snake_case(leaf)).strip('_.')}".removesuffix("/")


def _split_topic(topic: str, owners: set[str]) -> tuple[str, str]:
    """The device and the signal of a topic with one value and no known family."""
    *parents, leaf = topic.split("/")
    if parents and leaf in FILLER_LEVELS:
        if len(parents) == 1 or not QUANTITY.search(snake_case(parents[-1])):
            return "/".join(parents), leaf  # home/boiler/state
        *parents, leaf = parents  # home/boiler/temperature/state
    if not parents:
        return topic, leaf
    if QUANTITY.fullmatch(snake_case(parents[-1])) and not QUANTITY.search(snake_case(leaf)):
        *above, quantity = parents
        if not above or COLLECTION.fullmatch(snake_case(above[-1])):
            return "/".join([*above, leaf]), quantity  # home/temperature/kitchen
        return "/".join(above), f"{quantity}.{leaf}"  # pump/temperature/inlet
    owner = _owner("/".join([*parents, leaf]))
    if owner in owners or COLLECTION.fullmatch(snake_case(parents[-1])):
        return owner, leaf
    return "/".join(parents), leaf


def _remainder(topic: str, device: str, family: Family) -> str:
    """What a family's topic says beyond the device."""
    # Whole levels only, because a signal's name may repeat the device's: freezer/sensor/freezer_temperature.
    rest = topic.removeprefix(device) if topic.startswith(f"{device}/") else f"/{topic}/".rpartition(f"/{device}/")[2]
    codes = lookup(family.codes)
    levels = (codes.get(level, level) for level in rest.split("/"))
    return ".".join(level for level in levels if device and level and level not in FILLER_LEVELS)


def _unit(member: Member, family: Family, announced: str, siblings: set[str]) -> str:
    name = member.snake_name
    quantity = quantity_in(name)
    usual = {} if quantity == "voltage" and member.stats.high > 1000 else lookup(family.units)  # that is in mV
    scale = member.source.fields.get("TempUnit") if quantity == "temperature" else None
    stated = member.stats.unit or announced or split_ending(name, siblings)[1]
    return stated or (f"°{scale.value}" if scale else usual.get(quantity, "%" if quantity == "humidity" else ""))


def _split_record(name: str) -> tuple[str, str]:
    stem, bracket, unit = name.partition(" (")  # a unit such as m/s is no path
    match = _RECORD_OWNER.fullmatch(stem)
    return (match[1] or match[3], (match[2] or match[4]) + bracket + unit) if match else ("", name)


def _title(prefix: str, tags: Tags) -> str:
    name = "-".join(value for _, value in tags if not prefix.endswith(f"/{value}"))
    return f"{prefix}/{name}" if name else prefix

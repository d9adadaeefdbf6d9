"""Which signals belong to one device. In doubt they stay apart: a false join teaches false relations."""

import re
from dataclasses import dataclass, field

from agent.config import AlarmIf
from agent.decode.families import GENERIC, Family, route
from agent.decode.fields import is_bookkeeping, words
from agent.scan.survey import MAX_LABELS, Heard, Source, Survey, Tags, may_name_sender
from agent.scan.vocabulary import COLLECTION, FILLER_LEVELS, GAUGE, QUANTITY, SETPOINT, quantity_in, split_ending

STRANGER_RATIO = 3  # a sender heard once is passing by if another was heard this often
STRANGER_SHARE = 0.1  # and so is one heard for less of a long scan than this
LONG_SCAN_S = 600
_SURELY_SENDER = re.compile(r"(^|_)(device|dev|sensor|node|mac)")
_NEVER_SENDER = re.compile(r"msg|message|(^|_)ip$|ss_?id")
_PADDED = re.compile(r"0[0-9]+")
_RECORD_OWNER = re.compile(r"([^.]+\.[^.]+)\.(.+)|(.+)[:/]([^:/]+)", re.DOTALL)  # Kepware's, or SenML's base name


@dataclass(slots=True, eq=False)
class Member:
    """A signal, under the name that it has within its device."""

    name: str
    source: Source
    field: str
    heard: Heard
    unit: str = ""
    left_out: str = ""  # the reason
    limit: AlarmIf | None = None  # it is left out of the models, but has this


@dataclass(slots=True, eq=False)
class Device:
    title: str
    family: Family
    where: Tags  # what tells it from others on the same topic
    senders: tuple[str, ...]  # or the field that tells apart the several devices that it really is
    members: list[Member] = field(default_factory=list)
    parts: tuple["Device", ...] = ()  # the probes and the plug that it was joined from

    @property
    def kept(self) -> list[Member]:
        return [member for member in self.members if not member.left_out]


def devices_in(survey: Survey) -> list[Device]:
    sources = [source for _, source in sorted(survey.sources.items())]
    # In `plant/oven_temp` and `plant/dryer_setpoint`, the parent topic is not one device.
    owners = {_owner(source.topic) for source in sources if SETPOINT.search(words(source.topic.rpartition("/")[2]))}
    # One packet that only a radio receiver would write tells what the others on its topic are.
    marked = {source.topic: source.family for source in sources if source.family and source.family.name}
    devices: dict[tuple[str, str, Tags], Device] = {}
    for source in sources:
        family, prefix, *_ = route(source.topic)
        family = marked.get(source.topic, family) if source.family else family
        # A network server gives each device its own topic, so its tags only supply a name.
        where = source.tags if family is GENERIC or family.repeat_s else ()
        senders = _sender_field(source) if family is GENERIC and not where else ()
        readings = [name for name in source.fields if not is_bookkeeping(name)]
        is_single = readings in ([""], ["value"]) and not source.tags and not senders
        if family is GENERIC and is_single:
            prefix, stem = _split_topic(source.topic, owners)
        else:
            stem = _remainder(source.topic, prefix)
        for name, heard in source.config_fields():
            owner, path = _split_record(name) if source.named and family is GENERIC else ("", name)
            key = prefix, owner, where
            if key not in devices:
                devices[key] = Device(owner or _title(prefix, source), family, where, senders)
            path = "" if is_single and name == "value" else path.removeprefix(family.wrapper)
            signal = ".".join(filter(None, (stem, path))) or prefix.rpartition("/")[2] or "value"
            member = Member(signal, source, name, heard)
            member.unit = _unit(member, family, survey) if heard.is_numeric else ""
            devices[key].members.append(member)
    _leave_out_strangers([device for device in devices.values() if device.family.repeat_s], survey)
    return list(devices.values())


def _owner(topic: str) -> str:
    """The topic without the quantity in its last level: `sensors/kitchen_temperature` is of `sensors/kitchen`."""
    parent, _, leaf = topic.rpartition("/")
    return f"{parent}/{QUANTITY.sub('', words(leaf)).strip('_.')}".removesuffix("/")


def _split_topic(topic: str, owners: set[str]) -> tuple[str, str]:
    """The device and the signal of a topic with one value and no known family."""
    *parents, leaf = topic.split("/")
    if parents and leaf in FILLER_LEVELS:
        if len(parents) == 1 or not QUANTITY.search(words(parents[-1])):
            return "/".join(parents), leaf  # home/boiler/state
        *parents, leaf = parents  # home/boiler/temperature/state
    if not parents:
        return topic, leaf
    if QUANTITY.fullmatch(words(parents[-1])) and not QUANTITY.search(words(leaf)):
        *above, quantity = parents
        if not above or COLLECTION.fullmatch(words(above[-1])):
            return "/".join([*above, leaf]), quantity  # home/temperature/kitchen
        return "/".join(above), f"{quantity}.{leaf}"  # pump/temperature/inlet
    owner = _owner("/".join([*parents, leaf]))
    if owner in owners or COLLECTION.fullmatch(words(parents[-1])):
        return owner, leaf
    return "/".join(parents), leaf


def _remainder(topic: str, device: str) -> str:
    """What a family's topic says beyond the device."""
    # Whole levels only, because a signal's name may repeat the device's: freezer/sensor/freezer_temperature.
    rest = topic.removeprefix(device) if topic.startswith(f"{device}/") else f"/{topic}/".rpartition(f"/{device}/")[2]
    return ".".join(level for level in rest.split("/") if device and level and level not in FILLER_LEVELS)


def _unit(member: Member, family: Family, survey: Survey) -> str:
    name = words(member.name)
    quantity = quantity_in(name)
    usual = dict(pair.split(":") for pair in family.units.split())
    if quantity == "voltage" and member.heard.high > 1000:
        usual = {}
    scale = member.source.fields.get("TempUnit") if quantity == "temperature" else None
    return (
        member.heard.unit
        or survey.announced.units.get((member.source.topic, member.field))
        or split_ending(name)[1]
        or (f"°{scale.value}" if scale else "")
        or usual.get(quantity, "%" if quantity == "humidity" else "")
    )


def _split_record(name: str) -> tuple[str, str]:
    stem, bracket, unit = name.partition(" (")  # a unit such as m/s is no path
    match = _RECORD_OWNER.fullmatch(stem)
    return (match[1] or match[3], (match[2] or match[4]) + bracket + unit) if match else ("", name)


def _title(prefix: str, source: Source) -> str:
    name = "-".join(value for _, value in source.tags if not prefix.endswith(f"/{value}"))
    return f"{prefix}/{name}" if name else prefix


def _sender_field(source: Source) -> tuple[str, ...]:
    """The field that names the sender, if several share the topic. A message id differs too, but never comes again."""
    for name, heard in source.fields.items():
        if not may_name_sender(name) or len(heard.labels) < 2 or _NEVER_SENDER.search(words(name)):
            continue
        recurs = len(heard.labels) <= min(MAX_LABELS, heard.count // 2)
        is_code = any(_PADDED.fullmatch(str(label)) for label in heard.labels)  # {"room": "007"}
        is_reading = heard.is_numeric and not is_code and not is_bookkeeping(name)  # {"sensor": 512}
        if not is_reading and (recurs or _SURELY_SENDER.search(words(name))):
            return (name,)
    return ()


def _leave_out_strangers(radios: list[Device], survey: Survey) -> None:
    """A radio receiver hears whatever passes, and may publish each packet both whole and field by field."""
    paces = {device: max((m.source.pace for m in device.members), key=lambda pace: pace.live) for device in radios}
    most = max((pace.live for pace in paces.values()), default=0)
    scan_s = survey.pace.last_s - survey.pace.first_s
    whole = {f"/{value}/" for device in radios for tag, value in device.where if tag == "model"}
    for device, pace in paces.items():
        brief = scan_s >= LONG_SCAN_S and pace.last_s - pace.first_s < STRANGER_SHARE * scan_s
        measures = any(GAUGE.search(words(member.name)) for member in device.members)
        seldom = pace.live <= 1 and (most >= STRANGER_RATIO or not measures)
        if "TPMS" in device.title or seldom or (pace.live and brief):
            reason = "a passing radio sender; scan for longer if it is yours"
        elif not device.where and any(model in device.title for model in whole):
            reason = "also on the receiver's events topic"
        else:
            continue
        for member in device.members:
            member.left_out = reason

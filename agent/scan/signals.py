"""Which of a device's signals are worth watching, and with which settings."""

import re
from collections import Counter
from itertools import chain

from agent.config import Seconds, Signal
from agent.decode.fields import is_bookkeeping, words
from agent.decode.stamps import epoch
from agent.scan import vocabulary
from agent.scan.devices import Device, Member
from agent.scan.survey import MAX_LABELS, Heard, Survey

MAX_ARRAY = 8  # more than phases or channels: a spectrum or a waveform
RISES_OF_A_COUNTER = 30  # for one whose name does not say so
RATE = Seconds(3600)
_UNIT_ORDER = [*vocabulary.UNIT_ENDINGS.values()]
_ITEM = re.compile(r"(.*?)\.\d+(?:\..*)?", re.DOTALL)


def leave_out_noise(device: Device) -> None:
    arrays = Counter(match[1] for member in device.members if (match := _ITEM.fullmatch(member.field)))
    for member in device.kept:
        item = _ITEM.fullmatch(member.field)
        is_long = item is not None and arrays[item[1]] > MAX_ARRAY and f"{item[1]}.{MAX_ARRAY}" in member.source.fields
        member.left_out = "a long array" if is_long else _noise(member, device)
    _leave_out_twins(device.kept)
    batteries = [member for member in device.kept if vocabulary.BATTERY.fullmatch(words(member.name))]
    if batteries:
        # Zigbee devices report their cell's millivolts as `voltage`.
        batteries += [m for m in device.kept if m.name == "voltage" and 1000 < m.heard.high < 5000]
    if len(batteries) < len(device.kept):
        for member in batteries:
            member.left_out = "battery"


def _noise(member: Member, device: Device) -> str:
    heard = member.heard
    if "\0" in "".join([member.field, *chain(*device.where), *device.senders]):
        return "a config cannot hold the NUL in its name"
    if member.field in device.senders or is_bookkeeping(member.field) or is_bookkeeping(member.name):
        return "bookkeeping"
    if device.family.housekeeping and re.fullmatch(device.family.housekeeping, words(member.name)):
        return "bookkeeping"
    if not heard.is_numeric and (len(heard.labels) > MAX_LABELS or epoch(heard.value, zoneless=True)):
        return "free text"
    return ""


def _leave_out_twins(members: list[Member]) -> None:
    """Each would predict the other perfectly, and so hide a fault that they share."""
    firsts: dict[tuple[str, bool], Member] = {}
    endings = {member: vocabulary.split_ending(words(member.name)) for member in members}

    def preference(member: Member) -> tuple[int, int, int]:
        unit = endings[member][1]
        return _UNIT_ORDER.index(unit) if unit else -1, member.field.count("."), -member.heard.pace.live

    for member in sorted(members, key=preference):
        stem, unit = endings[member]
        first = firsts.setdefault((stem, member.heard.is_numeric), member)
        if unit in ("°C", "°F") and member.source is first.source:
            is_twin = _is_fahrenheit_of(member.heard, first.heard)  # or else they are probes C and F
        else:
            is_twin = bool(unit) or member.source is not first.source
        if is_twin and first is not member:
            member.left_out = "also on another topic" if first.name == member.name else f"twin of {first.name}"


def _is_fahrenheit_of(fahrenheit: Heard, celsius: Heard) -> bool:
    return abs((fahrenheit.previous - 32) / 1.8 - celsius.previous) < 1


def signal_for(member: Member, device: Device, survey: Survey) -> Signal:
    name, heard = words(member.name), member.heard
    if not heard.is_numeric:
        is_switch = vocabulary.SWITCH.search(name) or vocabulary.SETPOINT.search(name)
        return Signal(topic=member.source.topic, field=member.field, role="context" if is_switch else "watched")
    is_setpoint = vocabulary.SETPOINT.search(name)
    return Signal(
        topic=member.source.topic,
        field=member.field,
        unit=unit_of(member, device, survey),
        valid=_valid(name, heard),
        role="context" if is_setpoint else "watched",
        rate=RATE if not is_setpoint and _is_counter(name, heard, mixed=bool(device.senders)) else None,
    )


def unit_of(member: Member, device: Device, survey: Survey) -> str:
    name = words(member.name)
    quantity = _quantity(name)
    usual = dict(pair.split(":") for pair in device.family.units.split())
    if quantity == "voltage" and member.heard.high > 1000:
        usual = {}
    scale = member.source.fields.get("TempUnit") if quantity == "temperature" else None
    return (
        member.heard.unit
        or survey.announced.units.get((member.source.topic, member.field))
        or vocabulary.split_ending(name)[1]
        or (f"°{scale.value}" if scale else "")
        or usual.get(quantity, "%" if quantity == "humidity" else "")
    )


def _quantity(name: str) -> str:
    """The last part of a name that is not an index."""
    return re.sub(r"\.\d+$", "", name).rpartition(".")[2]


def _is_counter(name: str, heard: Heard, mixed: bool) -> bool:
    """`mixed`: the values came from several devices, so their order says nothing."""
    quantity = _quantity(name)
    never_falls = mixed or (heard.falls <= heard.rises // 20 and heard.resets <= 1 + heard.rises // 20)
    if (
        heard.low < 0
        or not never_falls
        or (vocabulary.GAUGE.search(quantity) and not vocabulary.ENERGY.search(quantity))
    ):
        return False
    if vocabulary.ENERGY.search(quantity) or vocabulary.COUNTER.search(quantity):
        return True
    if vocabulary.MAYBE_COUNTER.search(name):
        return not mixed and heard.rises >= 3
    return not mixed and not vocabulary.GAUGE.search(name) and heard.rises >= RISES_OF_A_COUNTER


def _valid(name: str, heard: Heard) -> tuple[float, float] | None:
    """A range that only shuts out the code for "no sensor"."""
    if "ds18" in name and vocabulary.TEMPERATURE.search(name):
        return -67, 257  # the probe's own range, in °C and in °F
    if heard.sentinel is None or not vocabulary.TEMPERATURE.search(name):
        return None
    return (int(heard.sentinel) + 1, 10_000) if heard.sentinel < 0 else (-273, int(heard.sentinel) - 1)

"""Which of a device's signals are worth watching, and with which settings."""

import re
from collections import Counter
from itertools import chain

from agent.config import Seconds, Signal
from agent.decode.fields import is_bookkeeping, words
from agent.decode.stamps import epoch
from agent.scan import vocabulary
from agent.scan.battery import leave_out_batteries
from agent.scan.context import context_of
from agent.scan.counters import is_counter
from agent.scan.devices import Device, Member
from agent.scan.survey import MAX_LABELS, Heard
from agent.scan.twins import leave_out_twins

MAX_ARRAY = 8  # more than phases or channels: a spectrum or a waveform
RATE = Seconds(3600)
_ITEM = re.compile(r"(.*?)\.\d+(?:\..*)?", re.DOTALL)


def leave_out_noise(device: Device) -> None:
    arrays = Counter(match[1] for member in device.members if (match := _ITEM.fullmatch(member.field)))
    for member in device.kept:
        item = _ITEM.fullmatch(member.field)
        is_long = item is not None and arrays[item[1]] > MAX_ARRAY and f"{item[1]}.{MAX_ARRAY}" in member.source.fields
        member.left_out = "a long array" if is_long else _noise(member, device)
    leave_out_twins(device)
    leave_out_batteries(device)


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


def signals_for(device: Device) -> dict[Member, Signal]:
    context = context_of(device)
    return {
        member: _signal(member, member in context, device.family.name, mixed=bool(device.senders))
        for member in device.kept
    }


def _signal(member: Member, is_context: bool, family: str, mixed: bool) -> Signal:
    name, heard = words(member.name), member.heard
    return Signal(
        topic=member.source.topic,
        field=member.field,
        unit=member.unit,
        labels=vocabulary.ZIGBEE_STATES.get(name, {}) if family == "Zigbee2MQTT" and type(heard.value) is bool else {},
        valid=_valid(name, heard) if heard.is_numeric else None,
        role="context" if is_context else "watched",
        rate=RATE if heard.is_numeric and not is_context and is_counter(name, heard, mixed) else None,
    )


def _valid(name: str, heard: Heard) -> tuple[float, float] | None:
    """A range that only shuts out the code for "no sensor"."""
    if "ds18" in name and vocabulary.TEMPERATURE.search(name):
        return -67, 257  # the probe's own range, in °C and in °F
    if heard.sentinel is None or not vocabulary.TEMPERATURE.search(name):
        return None
    return (int(heard.sentinel) + 1, 10_000) if heard.sentinel < 0 else (-273, int(heard.sentinel) - 1)

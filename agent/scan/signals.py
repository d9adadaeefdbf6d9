"""Which of a device's signals are worth watching, and with which settings."""

import math
import re
from collections import Counter
from itertools import chain

from agent.config import Seconds, Signal
from agent.decode.fields import is_bookkeeping, leaf_name
from agent.decode.keys import QUALITY_FIELDS
from agent.decode.senders import is_value
from agent.decode.stamps import epoch
from agent.scan import vocabulary
from agent.scan.battery import leave_out_batteries
from agent.scan.context import context_of, is_rain
from agent.scan.counters import is_counter
from agent.scan.devices import Device, Member
from agent.scan.redundant import leave_out_redundant
from agent.scan.survey import MAX_LABELS, FieldStats

MAX_ARRAY = 8  # more than phases or channels: a spectrum or a waveform
RATE = Seconds(3600)
STAMP_AGE_S = 365 * 86400  # a number this near to the present epoch time is hardly anything else
_ITEM = re.compile(r"(.*?)\.\d+(?:\..*)?", re.DOTALL)


def leave_out_unwanted(device: Device, wall_s: float) -> None:
    arrays = Counter(match[1] for member in device.members if (match := _ITEM.fullmatch(member.field)))
    for member in device.kept:
        item = _ITEM.fullmatch(member.field)
        is_long = item is not None and arrays[item[1]] > MAX_ARRAY and f"{item[1]}.{MAX_ARRAY}" in member.source.fields
        member.left_out = "a long array" if is_long else _why_left_out(member, device, wall_s)
    leave_out_redundant(device)
    leave_out_batteries(device)


def _why_left_out(member: Member, device: Device, wall_s: float) -> str:
    stats, name = member.stats, member.snake_name
    if "\0" in "".join([member.field, *chain(*device.where, *member.where)]):
        return "a config cannot hold the NUL in its name"
    if _is_bookkeeping(member) or (device.family.housekeeping and re.fullmatch(device.family.housekeeping, name)):
        return "bookkeeping"
    if not stats.is_numeric and (len(stats.labels) > MAX_LABELS or epoch(stats.value, zoneless=True)):
        return "free text"
    if type(stats.value) is str and len(stats.labels) == 1 and vocabulary.NAMEPLATE.fullmatch(leaf_name(name)):
        return "a description"
    is_recent = abs((epoch(stats.value) or math.inf) - wall_s) < STAMP_AGE_S
    is_amount = vocabulary.ENERGY.search(name) or vocabulary.COUNTER.search(name)
    return "a time stamp" if is_recent and not is_amount else ""


def _is_bookkeeping(member: Member) -> bool:
    if member.purpose == "bookkeeping" or is_bookkeeping(member.field) or is_bookkeeping(member.name):
        return True
    if member.source.is_keyed and member.field in dict(member.source.tags):
        return True
    if member.where:
        return _describes_value(member)
    parent = member.topic.rpartition("/")[0].rpartition("/")[2]
    return parent in vocabulary.INTERNALS and not member.field and not vocabulary.QUANTITY.search(member.snake_name)


def _describes_value(member: Member) -> bool:
    """Whether a field beside a bare value only describes it, as its quality or its type does."""
    if member.field == "nvalue":  # Domoticz has a switch's state there, and 0 for a sensor
        others = (stats for name, stats in member.source.fields.items() if is_value(name) and name != "nvalue")
        return not member.stats.high and any(stats.high > 0 or stats.low < 0 for stats in others)
    return member.field in QUALITY_FIELDS or not (member.stats.is_numeric or is_value(member.field))


def signals_for(device: Device) -> dict[Member, Signal]:
    context = context_of(device)
    return {member: _signal(member, member in context, device.family.name) for member in device.kept}


def _signal(member: Member, is_context: bool, family: str) -> Signal:
    name, stats = member.snake_name, member.stats
    is_total = member.purpose == "total" or is_counter(name, stats)
    return member.signal(
        labels=_labels(member, is_context, family),
        valid=_valid(name, stats) if stats.is_numeric else None,
        role="context" if is_context else "watched",
        rate=RATE if stats.is_numeric and is_total and (not is_context or is_rain(member)) else None,
    )


def _labels(member: Member, is_context: bool, family: str) -> dict[str, str]:
    """Words for `true` and `false` in an alarm's text."""
    if member.stats.says_on_off and not is_context:
        return {"true": "on", "false": "off"}
    is_zigbee_flag = family == "Zigbee2MQTT" and type(member.stats.value) is bool
    return vocabulary.ZIGBEE_STATES.get(member.snake_name, {}) if is_zigbee_flag else {}


def _valid(name: str, stats: FieldStats) -> tuple[float, float] | None:
    """A range that only shuts out the code for "no sensor"."""
    if "ds18" in name and vocabulary.TEMPERATURE.search(name):
        return -67, 257  # the probe's own range, in °C and in °F
    if stats.sentinel is None or not vocabulary.TEMPERATURE.search(name):
        return None
    return (int(stats.sentinel) + 1, 10_000) if stats.sentinel < 0 else (-273, int(stats.sentinel) - 1)

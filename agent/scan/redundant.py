"""Signals that restate another. Each would predict the other perfectly, and so hide a fault that they share."""

import re

from agent.scan import vocabulary
from agent.scan.counters import is_counter, never_falls
from agent.scan.devices import Device, Member
from agent.scan.electrics import electric, other_words, powers
from agent.scan.survey import FieldStats

_UNIT_ORDER = [*vocabulary.UNIT_ENDINGS.values()]
_PHASE = re.compile(r"\d+|[abcl]|phase|channel|ac|dc")
_RATE = vocabulary.any_word("rate|flow|flowrate")
_AMOUNT = "total|totalizer|counter|volume|consumption|m3|litres|liters|mm"
_READING = "value|reading|raw"
_METER_WORDS = vocabulary.any_word(_RATE.pattern, _AMOUNT, _READING, "today|daily|meter|per|l|h|min|[gl]p[mh]|m3h")
_COUNTED = vocabulary.any_word(_AMOUNT)
_UNNAMED = vocabulary.any_word(_READING)


def leave_out_redundant(device: Device) -> None:
    _leave_out_copies(device.kept)
    _leave_out_restated_power(device.kept)
    _leave_out_totals(device.kept)


def _leave_out_copies(members: list[Member]) -> None:
    """One reading in two units, or on two topics."""
    firsts: dict[tuple[str, re.Pattern[str] | None, bool], Member] = {}
    siblings = {member.snake_name for member in members}
    endings = {member: vocabulary.split_ending(member.snake_name, siblings) for member in members}

    def preference(member: Member) -> tuple[int, int, int]:
        unit = endings[member][1]
        return _UNIT_ORDER.index(unit) if unit else -1, member.field.count("."), -member.stats.cadence.live

    for member in sorted(members, key=preference):
        stem, unit = endings[member]
        first = firsts.setdefault((stem, vocabulary.dimension_of(stem, unit), member.stats.is_numeric), member)
        if unit in ("°C", "°F") and member.source is first.source:
            is_copy = _is_fahrenheit_of(member.stats, first.stats)  # or else they are probes C and F
        else:
            is_copy = bool(unit) or member.source is not first.source
        if is_copy and first is not member:
            member.left_out = "also on another topic" if first.name == member.name else f"twin of {first.name}"


def _is_fahrenheit_of(fahrenheit: FieldStats, celsius: FieldStats) -> bool:
    return abs((fahrenheit.previous - 32) / 1.8 - celsius.previous) < 1


def _leave_out_restated_power(members: list[Member]) -> None:
    """Real power stands for its own circuit only: beside a total, each phase's current still shows an imbalance."""
    circuits = {electric(power).circuit: power for power in powers(members)}
    summed = {frozenset(word for word in circuit if not _PHASE.fullmatch(word)) for circuit in circuits}
    for member in members:
        quantity, circuit = electric(member)
        power = circuits.get(circuit)
        if quantity == "current" and power and not power.unit and power.stats.high == 1 <= member.stats.high:
            continue  # this `power` is a switch
        if (power and quantity in ("side", "current", "energy")) or (quantity == "energy" and circuit in summed):
            member.left_out = "restates the power"


def _leave_out_totals(members: list[Member]) -> None:
    """A meter's own rate is kept rather than its counter, which a scan cannot recognise while it stands still."""
    numbers = [member for member in members if member.stats.is_numeric and not electric(member).quantity]
    counters = [member for member in numbers if _is_total(member)]
    rates = {
        other_words(member.name, _METER_WORDS): member
        for member in numbers
        if _RATE.search(member.snake_name) and member not in counters
    }
    for member in counters:
        if rate := rates.get(other_words(member.name, _METER_WORDS)):
            member.left_out = f"the total of {rate.name}"


def _is_total(member: Member) -> bool:
    name = member.snake_name
    if _RATE.search(name):
        is_named = bool(vocabulary.COUNTER.search(name)) and "rate" not in name  # flow_total
    else:
        is_named = bool(_UNNAMED.search(name))
    if is_named:
        return never_falls(member.stats)
    return bool(_COUNTED.search(name)) and is_counter(name, member.stats)

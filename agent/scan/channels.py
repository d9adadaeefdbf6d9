"""Joins the channel and status levels below a topic into one device, such as an inverter's `0`, `1` and `status`."""

import re
from collections import Counter, defaultdict

from agent.decode.families import GENERIC
from agent.decode.fields import snake_case
from agent.scan.devices import Device
from agent.scan.electrics import electric
from agent.scan.fleets import MIN_FLEET
from agent.scan.vocabulary import COLLECTION, PART_LEVELS, SERIAL

_NUMBERED = re.compile(r"[0-8]")  # higher numbers are devices behind a gateway
_NAMED = re.compile(r"(?:ch|chan|channel|phase|string|mppt|pv)_?(?:\d|[abc])")
_CIRCUIT = re.compile(r"l[123]|ac|dc")  # `L1` may also be a production line
_PLURAL = re.compile(r".*[a-z]{2}[^siu]s")


def join_channels(devices: list[Device]) -> list[Device]:
    # A family's pattern has already said what its device is.
    free = [device for device in devices if device.family is GENERIC and not device.where]
    below: dict[str, dict[str, Device]] = defaultdict(dict)  # by parent and level; the parent's own level is empty
    for device in free:
        parent, _, level = device.title.rpartition("/")
        below[device.title][""] = device
        if level:
            below[parent][level] = device
    claimed: set[Device] = set()
    found = {}
    for parent in sorted(below, key=len):
        parts = _parts(parent, {level: each for level, each in below[parent].items() if each not in claimed})
        if len(parts) > 1:
            claimed.update(parts.values())
            found[parent] = parts
    found = _except_in_fleets(found, free)
    absorbed = {part for parts in found.values() for part in parts.values()}
    wholes = [_whole(parent, parts) for parent, parts in found.items()]
    return sorted([*(d for d in devices if d not in absorbed), *wholes], key=lambda d: d.members[0].source.topic)


def _except_in_fleets(found: dict[str, dict[str, Device]], free: list[Device]) -> dict[str, dict[str, Device]]:
    """Drops the joins that would split a fleet, as when only some of its devices sent a `status` during the scan."""
    alike = Counter(map(_signal_names, free))
    wholes = Counter(frozenset(map(_signal_names, parts.values())) for parts in found.values())

    def spoils(parts: dict[str, Device]) -> bool:
        kinds = frozenset(map(_signal_names, parts.values()))
        has_channels = not PART_LEVELS.issuperset(filter(None, parts))
        return not has_channels and any(alike[kind] >= max(MIN_FLEET, wholes[kinds] + 1) for kind in kinds)

    return {parent: parts for parent, parts in found.items() if not spoils(parts)}


def _signal_names(device: Device) -> frozenset[str]:
    return frozenset(member.name for member in device.members)


def _parts(parent: str, below: dict[str, Device]) -> dict[str, Device]:
    """The devices below the parent that are only parts of it, by level."""
    name = snake_case(parent.rpartition("/")[2])
    if COLLECTION.fullmatch(name) or _PLURAL.fullmatch(name):
        return {}
    own = {level: device for level, device in below.items() if not level or level in PART_LEVELS}
    named = {
        level: device
        for level, device in below.items()
        if _NAMED.fullmatch(snake_case(level)) or (_CIRCUIT.fullmatch(snake_case(level)) and _is_electrical(device))
    }
    numbered = {level: device for level, device in below.items() if level.isdecimal()}
    if not _are_channels(numbered, is_serial=bool(SERIAL.fullmatch(name)), has_own=bool(own)):
        numbered = {}
    return own | named | numbered


def _are_channels(numbered: dict[str, Device], is_serial: bool, has_own: bool) -> bool:
    """`room/1` and `room/2` are a fleet, so it takes two signs that the parent is one device."""
    if not all(map(_NUMBERED.fullmatch, numbered)):
        return False
    are_unlike = len(set(map(_signal_names, numbered.values()))) > 1
    are_circuits = all(map(_is_electrical, numbered.values()))
    return (is_serial and (are_circuits or has_own)) or (has_own and are_unlike and are_circuits)


def _is_electrical(device: Device) -> bool:
    return any(electric(member).quantity for member in device.members)


def _whole(title: str, parts: dict[str, Device]) -> Device:
    whole = Device(title, GENERIC)
    for level, part in parts.items():
        for member in part.members:
            if level and level not in PART_LEVELS:
                member.name = f"{'channel' if level.isdecimal() else ''}{level}.{member.name}"
            whole.members.append(member)
    return whole

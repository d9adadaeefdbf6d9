"""Joins a probe and a plug on one piece of equipment, by the name that they share. In doubt they stay apart."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from agent.decode.families import GENERIC
from agent.decode.fields import snake_case
from agent.scan import vocabulary
from agent.scan.devices import Device, Member
from agent.scan.electrics import electric, powers
from agent.scan.fleets import SMALL_FLEET, fleets_among

MIN_NAME_LETTERS = 3
_MACHINE = re.compile(rf"(?:{vocabulary.MACHINES})(?=\d*$)")


class Equipment(NamedTuple):
    """What a device's title says of the equipment: `barn/shelly1pm-well_pump` is the barn's `well_pump`."""

    place: str
    name: str

    @property
    def key(self) -> str:
        return self.name.replace("_", "")


class Pair(NamedTuple):
    equipment: Equipment
    plug: Device
    probes: list[Device]


def join_pairs(devices: list[Device], watched: set[Member]) -> list[Device]:
    pairs = list(_pairs(devices, watched))
    fixed = _needed_by_fleets(devices, {part for pair in pairs for part in (pair.plug, *pair.probes)}) if pairs else ()
    wholes = [_whole(pair) for pair in pairs if not any(part in fixed for part in (pair.plug, *pair.probes))]
    absorbed = {part for whole in wholes for part in whole.parts}
    return [*(device for device in devices if device not in absorbed), *wholes]


def _pairs(devices: list[Device], watched: set[Member]) -> Iterator[Pair]:
    plugs: dict[Device, Equipment] = {}
    probes: dict[Device, Equipment] = {}
    for device in devices:
        # `where` and `fleet` apply to a whole stream, and would shut the partner out.
        if device.where:
            continue
        numbers = [member for member in device.kept if member in watched and member.stats.is_numeric]
        are_electrical = [bool(electric(member).quantity) for member in numbers]
        if powers(numbers) and all(are_electrical):
            plugs[device] = _equipment(device)
        elif numbers and not any(are_electrical) and _names_equipment(equipment := _equipment(device)):
            probes[device] = equipment
    by_name = defaultdict(list)
    for device, equipment in probes.items():
        by_name[equipment.key].append(device)
    for device, equipment in plugs.items():
        key = equipment.key if equipment.key in by_name else _MACHINE.sub("", equipment.key)  # the well's `wellpump`
        if key in by_name:
            by_name[key].append(device)
    equipment_of = plugs | probes
    for group in by_name.values():
        for place, together in _by_place(group, equipment_of).items():
            its_plugs, its_probes = [d for d in together if d in plugs], [d for d in together if d in probes]
            names = [member.name for probe in its_probes for member in probe.kept]
            # Two plugs, or two probes of one quantity, may well be on two things of one name.
            if len(its_plugs) == 1 and its_probes and len(set(names)) == len(names):
                yield Pair(Equipment(place, equipment_of[its_probes[0]].name), its_plugs[0], its_probes)


def _by_place(group: list[Device], equipment_of: dict[Device, Equipment]) -> dict[str, list[Device]]:
    """`north/pump` is not `south/pump`. A title without a place fits if there is only one."""
    places = {equipment_of[device].place for device in group} - {""}
    only = places.pop() if len(places) == 1 else ""
    together = defaultdict(list)
    for device in group:
        together[equipment_of[device].place or only].append(device)
    return together


def _equipment(device: Device) -> Equipment:
    levels = [
        "_".join(vocabulary.own_words(level))
        for level in device.title.split("/")
        if level not in vocabulary.PART_LEVELS and not vocabulary.COLLECTION.fullmatch(snake_case(level))
    ]
    *place, name = [level for level in levels if level] or [""]
    return Equipment("/".join(place), name)


def _names_equipment(equipment: Equipment) -> bool:
    """Whether the name is a machine's. A thermometer and a plug that are both called `kitchen` only share a room."""
    letters = "_".join(re.findall(r"[^\W\d_]+", equipment.name))
    is_vague = vocabulary.PLACE.search(letters) or vocabulary.VAGUE.fullmatch(letters)
    return len(letters) >= MIN_NAME_LETTERS and not is_vague


def _needed_by_fleets(devices: list[Device], paired: set[Device]) -> set[Device]:
    """A fleet's filter can leave no device out, so taking one away turns all of them into single streams."""
    fixed: set[Device] = set()
    for group, _ in fleets_among(devices):
        # Plugs on assorted appliances have only their make in common. `freezer1` to `freezer5` belong together.
        is_series = len({re.sub(r"\d+", "", device.title) for device in group}) == 1
        if len(group) > SMALL_FLEET or (is_series and not paired.issuperset(group)):
            fixed.update(group)
    return fixed


def _whole(pair: Pair) -> Device:
    _rename(pair.plug, pair.equipment)
    parts = (*pair.probes, pair.plug)
    title = "/".join(filter(None, pair.equipment))
    return Device(title, GENERIC, (), [member for part in parts for member in part.members], parts)


def _rename(plug: Device, shared: Equipment) -> None:
    """Renames the plug's signals: in a freezer's alarm, `relay.0.power` says little and `temperature` misleads."""
    own = _equipment(plug).key
    machine = _MACHINE.search(own) if own != shared.key else None
    names = {member: _plain_name(member, machine[0] if machine else "") for member in plug.kept}
    uses = Counter(names.values())
    for member, name in names.items():
        member.name = name if uses[name] == 1 else f"plug.{member.name}"


def _plain_name(member: Member, machine: str) -> str:
    name, quantity = member.snake_name, electric(member).quantity
    if quantity == "power":
        return f"{machine}_power".lstrip("_")
    if quantity in ("voltage", "frequency"):
        return f"plug_{quantity}"
    if vocabulary.TEMPERATURE.search(name) and member.stats.is_numeric:
        return "plug_temperature"
    if vocabulary.SWITCH.search(name) and isinstance(member.stats.value, bool):
        return "plug_switch"
    return f"plug.{member.name}"

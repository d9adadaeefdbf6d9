"""Names for streams, as near as possible to what the owner calls the device."""

import re
from collections import defaultdict
from collections.abc import Mapping

from agent.scan.devices import Device
from agent.scan.vocabulary import FILLER_LEVELS, GADGET, MAKE, PART_LEVELS, QUANTITY, own_words, quantity_in

MAX_NAME_CHARS = 48
# Words that say what kind of message or which part it is, and not of what.
_GENERIC = re.compile(
    r"(?:in|out|rx|tx|values|points|tags|readings|measurements?|metrics|stats|status|state|data|env|environment"
    rf"|air|line|zone|ch|channel|circuit|unit|device|controller|plc|input|output|{QUANTITY.pattern}|{GADGET.pattern}|)\d*"
)
_ADDRESS = re.compile(r"(?:.*[-_ ])?(?:0x)?[\da-f]{6,}|(?:node_?id_?)?\d+", re.I | re.DOTALL)


def use_announced_name(device: Device, announced: Mapping[str, str]) -> None:
    """Replaces a title that is only an address, such as `tasmota_A1B2C3`, by the name that the device announces."""
    levels = [level for level in device.title.split("/") if level not in PART_LEVELS]
    if device.where or not levels or not _ADDRESS.fullmatch(levels[-1]):
        return
    for member in device.members:
        reported = member.stats.labels if member.name == "name" and len(member.stats.labels) == 1 else ()
        name = announced.get(member.topic) or "".join(map(str, reported))
        if own_words(name.lower()) and not _ADDRESS.fullmatch(name):  # the default, "Tasmota", has none
            device.title = name.replace("/", " ")
            return


def shared_name(devices: list[Device]) -> list[str]:
    """The levels that their titles have in common beyond their make, or else the stem of `pump1` and `pump2`."""
    titles = [device.title.split("/") for device in devices]
    shared = [levels[0] for levels in zip(*titles, strict=False) if len(set(levels)) == 1]
    stems = {re.sub(r"[-_ ]*\d+$", "", levels[-1]) for levels in titles}
    for levels in shared, [*stems] if len(stems) == 1 else []:
        if any(level not in FILLER_LEVELS and not MAKE.fullmatch(level.lower()) for level in levels):
            return levels
    return []


def title_of(devices: list[Device], where: Mapping[str, str]) -> list[str]:
    """The levels of a stream's title. A fleet with no name in common is named after what it measures."""
    levels = devices[0].title.split("/")
    if len(devices) > 1:
        levels = [*shared_name(devices), *where.values()] or [quantity_in(devices[0].kept[0].snake_name)]
    slugs = [_slug(level) for level in levels if level not in FILLER_LEVELS]
    # `pump/data` is the pump.
    return [slug for slug in slugs if slug not in ("", "DDATA", "NDATA", *PART_LEVELS)] or slugs


def stream_names(titles: list[list[str]]) -> list[str]:
    """The end of each title, with as many more levels as tell it from the others."""
    depths = [_telling_depth(levels) for levels in titles]
    for _ in range(3):
        alike = defaultdict(list)
        for index, levels in enumerate(titles):
            alike[tuple(levels[-depths[index] :])].append(index)
        for indexes in alike.values():
            is_shared = len({tuple(titles[index]) for index in indexes}) > 1
            for index in indexes:
                depths[index] += is_shared
    names = ["-".join(levels[-depth:])[-MAX_NAME_CHARS:] for levels, depth in zip(titles, depths, strict=True)]
    return unique([name.strip("-_") or "stream" for name in names])


def _telling_depth(levels: list[str]) -> int:
    """How many of the last levels it takes to say which thing it is: `glasshouse/climate`, but only `boiler`."""
    for depth, level in enumerate(reversed(levels), 1):
        if not all(map(_GENERIC.fullmatch, own_words(level))):
            return depth
    return 2 if levels and levels[-1].isdecimal() else 1


def unique(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for name in names:
        number, free = 1, name
        while free in taken:
            number += 1
            free = f"{name}-{number}"
        taken[free] = None
    return list(taken)


def _slug(level: str) -> str:
    return re.sub(r"[^\w-]+", "_", level).strip("_")

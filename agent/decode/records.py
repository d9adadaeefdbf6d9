"""SenML (RFC 8428) and Kepware: lists of records, in which a value is known by its name and not by its place."""

from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from agent.decode.results import NO_TAGS, Sample, Unreadable, check_count, check_name
from agent.decode.stamps import epoch
from agent.decode.values import finite, label, value_of
from agent.events import Json, Value

_SENML_VALUES = frozenset(("v", "vb", "vs", "vd", "s"))


Record = tuple[float, str, Value, str]  # time (in the format's own unit), name, value, unit


def named_records(document: Any) -> Iterable[Record] | None:
    """The document's records, or None if it has neither shape."""
    if type(document) is dict:
        items = document.get("values", [])
        if _are_objects(items) and all("id" in item and "v" in item for item in items):
            return _kepware(items, document.get("timestamp"))
    elif _are_objects(document):
        keys = set().union(*document)
        if keys & _SENML_VALUES and keys & {"n", "bn"}:
            return _senml(document)
    return None


def samples(records: Iterable[Record], topic: str) -> list[Sample]:
    """The records in order of time. A name that comes again starts the next sample."""
    found: list[Sample] = []
    times: list[float] = []
    units: dict[str, str] = {}
    for time, name, value, unit in sorted(records, key=itemgetter(0)):
        if not found or name in found[-1].readings:
            found.append(Sample({}, NO_TAGS, None, topic, units))
            times.append(time)
        found[-1].readings[check_name(name)] = value
        times[-1] = time
        if unit:
            units[name] = unit
    for sample, time in zip(found, times, strict=True):
        sample.stamp = epoch(time)
    return found


def _are_objects(items: Any) -> bool:
    if type(items) is not list or not items:
        return False
    check_count(len(items))
    return all(type(item) is dict for item in items)


def _kepware(items: list[Json], sent: object) -> Iterable[Record]:
    for item in items:
        value = value_of(item["v"]) if item.get("q", True) else None
        yield epoch(item.get("t", sent)) or 0.0, _text(item["id"]), value, ""


def _senml(pack: list[Json]) -> Iterable[Record]:
    base: Json = {"bn": "", "bt": 0, "bu": "", "bv": 0, "bs": 0}
    for item in pack:
        for key in item:
            if key in base:
                base[key] = item[key]
            elif key.endswith("_"):
                raise Unreadable("it is SenML with an extension that a reader must understand")
        value: Value
        if "v" in item:
            value = _sum(base["bv"], item["v"])
        elif "vb" in item or "vs" in item:
            value = value_of(item.get("vb", item.get("vs")))
        elif "s" in item:
            value = _sum(base["bs"], item["s"])
        else:
            continue
        name = check_name(_text(base["bn"])) + _text(item.get("n", ""))
        unit = label(_text(item.get("u", base["bu"]))) or ""
        # A small time is relative to now: it orders the records, and `epoch` makes no stamp of it.
        yield _sum(base["bt"], item.get("t", 0)) or 0.0, name, value, unit


def _sum(base: object, offset: object) -> float | None:
    first, second = value_of(base), value_of(offset)
    return finite(first + second) if type(first) is float and type(second) is float else None


def _text(item: object) -> str:
    if not isinstance(item, str | int):
        raise Unreadable("a record's name or unit is not text")
    return str(item)

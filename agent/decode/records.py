"""Kepware's format, and the grouping of timed records into samples that SenML and Sparkplug share with it."""

from collections.abc import Iterable, Iterator
from math import inf
from operator import itemgetter
from typing import TypeGuard

from agent.decode.keys import is_bad
from agent.decode.results import NO_TAGS, Sample, Unreadable, check_count, check_name
from agent.decode.stamps import epoch
from agent.decode.values import DecimalMark, scalar, spelling, value_of
from agent.events import Json, Value

Record = tuple[float, str, Value, str, str]  # time (in the format's own unit), name, value, unit, the value as sent


def samples(records: Iterable[Record], topic: str, span: float = inf) -> list[Sample]:
    """The records in order of time. A name that comes again starts the next sample, as does the end of `span`."""
    found: list[Sample] = []
    times: list[float] = []
    units: dict[str, str] = {}
    readings, texts, end = {}, {}, -inf
    for time, name, value, unit, sent in sorted(records, key=itemgetter(0)):
        if name in readings or time > end:
            readings, texts, end = dict[str, Value](), dict[str, str](), time + span
            found.append(Sample(readings, NO_TAGS, None, topic, texts, units))
            times.append(time)
        readings[check_name(name)] = value
        times[-1] = time
        if unit:
            units[name] = unit
        if sent:
            texts[name] = sent
    for sample, time in zip(found, times, strict=True):
        sample.stamp = epoch(time)
    return found


def are_objects(items: object) -> TypeGuard[list[Json]]:
    if type(items) is not list or not items:
        return False
    check_count(len(items))
    return all(type(item) is dict for item in items)


def name_of(item: object) -> str:
    if not isinstance(item, str | int):
        raise Unreadable("a record's name or unit is not text")
    return str(item)


def is_kepware(document: object) -> bool:
    items = document.get("values") if type(document) is dict else None
    return items is not None and are_objects(items) and all("id" in item and "v" in item for item in items)


def kepware(document: Json, decimal_mark: DecimalMark) -> Iterator[Record]:
    sent_at = document.get("timestamp")
    for item in document["values"]:
        time, name, raw = epoch(item.get("t", sent_at)) or 0.0, name_of(item["id"]), item["v"]
        # Kepware's own `q` is true or false, but other gateways use its layout with words such as `Bad`.
        quality = item.get("q", item.get("quality", item.get("Quality", True)))
        if quality is not True and (is_bad(quality) or not item.get("q", True)):
            raw = None
        if type(raw) is float:  # nearly every value
            yield time, name, raw, "", ""
        else:
            yield time, name, scalar(raw, decimal_mark) if type(raw) is str else value_of(raw), "", spelling(raw)

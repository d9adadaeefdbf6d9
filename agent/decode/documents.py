"""JSON: parsing it as devices write it, and naming its values by path."""

import re
from typing import Any

import msgspec

from agent.decode.fields import is_identity
from agent.decode.keys import UNIT_FIELDS, is_unnamed
from agent.decode.results import MAX_NAME_CHARS, Oversize, Unreadable, check_count, check_name
from agent.decode.values import EXACT_INTEGERS, DecimalMark, bounded, finite, scalar, value_of
from agent.events import Readings

_strict = msgspec.json.Decoder().decode
_allowing_overflow = msgspec.json.Decoder(float_hook=lambda digits: finite(float(digits))).decode
# Strings are matched only to step over them. `ovf` is what Arduino prints for a float that is too large.
_STRING_OR_NOT_FINITE = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|[-+]?\b(?:nan|inf|infinity|ovf)\b', re.I | re.DOTALL)
_TOO_DEEP = "its JSON is nested deeper than limits.json_depth"


def parse(text: str) -> Any:
    try:
        try:
            return _strict(text)
        except msgspec.DecodeError:
            # One failed sensor, printed as `nan`, must not take the healthy fields with it.
            return _allowing_overflow(_STRING_OR_NOT_FINITE.sub(lambda match: match[1] or "null", text))
    except msgspec.DecodeError as error:
        raise Unreadable(f"it is not valid JSON ({error})") from None
    except RecursionError:
        raise Oversize(_TOO_DEEP) from None


def flatten(document: Any, max_depth: int, decimal_mark: DecimalMark) -> tuple[Readings, dict[str, str]]:
    """Each value by its path of keys and indexes, and the text as sent of those that were converted from it."""
    readings: Readings = {}
    sent: dict[str, str] = {}
    _walk(document, "", max_depth, decimal_mark, readings, sent)
    return readings, sent


def _walk(node: Any, prefix: str, depth_left: int, mark: DecimalMark, readings: Readings, sent: dict[str, str]) -> None:
    if not depth_left:
        raise Oversize(_TOO_DEEP)
    check_count(len(readings) + len(node))
    unit = ""
    for key, item in node.items() if type(node) is dict else enumerate(node):
        path, kind = f"{prefix}{key}", type(item)
        if len(path) > MAX_NAME_CHARS:  # tested inline, to spare every field a call
            check_name(path)
        if kind is float:  # `parse` leaves only finite ones
            readings[path] = item
        elif kind is int and -EXACT_INTEGERS < item < EXACT_INTEGERS:
            readings[path] = float(item)
        elif kind is str:
            value = readings[path] = bounded(item) if is_identity(path) else scalar(item, mark)
            if type(value) is not str:
                sent[path] = item
            elif key in UNIT_FIELDS:
                unit = value
        elif (kind is dict or kind is list) and item:
            _walk(item, f"{path}.", depth_left - 1, mark, readings, sent)
        else:
            readings[path] = value_of(item)
            if kind is int:
                sent[path] = str(item)
    if unit:  # {"value": 1.5, "unit": "kW"} is read like "1.5 kW"
        for key in filter(is_unnamed, node):
            if type(number := readings.get(prefix + key)) is float:
                sent[prefix + key] = f"{number} {unit}"

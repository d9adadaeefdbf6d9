"""Keys: the fields that say whose readings the others are, or what they measure."""

import re
from collections.abc import Iterable
from enum import IntEnum, auto
from functools import lru_cache
from itertools import filterfalse

from agent.decode.fields import is_bookkeeping, leaf_name
from agent.decode.results import check_name
from agent.events import Readings

MAX_PLAIN_FIELDS = 10_000


class Role(IntEnum):
    """What a key names. Of several keys, the one with the earlier role is preferred."""

    DEVICE = auto()  # surely a device, as `device_id` is
    SOURCE = auto()  # a device or a place, but the same word may stand for a reading or a state
    ID = auto()  # a device, or only the message
    NAME = auto()  # of a reading
    KIND = auto()  # of a reading, or of the message
    OTHER = auto()  # any other text beside a bare value


_THINGS = "device|dev|sensor|node|slave|meter|machine|asset|probe|entity|station|beacon|equipment"
_PLANT = "pump|motor|tank|inverter|logger|module|thing"  # alone, such a word may as well hold a state or a reading
_POINTS = "tag|metric|point|datapoint|variable|var|param|parameter|register|item|measurement|property|attribute"
_PATTERNS = {
    Role.DEVICE: re.compile(
        rf"(?:{_THINGS}|{_PLANT}|unit)_?(?:id|eui|mac|sn|serial|addr|address|name|no|nr|number)"
        r"|eui|mac(?:_?addr(?:ess)?)?|imei|rom(?:_?code)?"
    ),
    Role.SOURCE: re.compile(
        rf"idx|{_THINGS}|addr(?:ess)?|(?:channel|room|zone)(?:_?id)?|ch|location|place|host(?:name)?"
    ),
    Role.ID: re.compile(r"id|uid|sid|sn|serial(?:_?(?:no|number))?|from|src|sender|client_?id|ip|topic|pin|gpio"),
    Role.NAME: re.compile(rf"(?:{_POINTS})(?:_?(?:name|id|path))?|(?:friendly_?)?name|alias|key|label|obis"),
    Role.KIND: re.compile(r"(?:(?:sensor|measurement|value)_?)?type|quantity"),
}
_UNNAMED = re.compile(
    r"(?:[ns]|(?:measurement|sensor|tag|present)_?)?value|svalue\d+|val|v|reading|data|wert|valeur|valore?"
)
_DATA_TYPE = re.compile(r"u?int\d*|integer|long|float\d*|double|real|number|numeric|bool|boolean|str|string|text", re.I)
DESCRIPTION = re.compile(
    r"(?:.*_)?(?:status|state|mode|quality|q|units?|uom|level|severity|alarm|error|text|message|trend|direction|color)"
)
QUALITY_FIELDS = "q", "quality", "Quality"
UNIT_FIELDS = frozenset(("unit", "units", "Unit", "Units"))


@lru_cache(maxsize=2048)
def role(key: str) -> Role | None:
    return next((each for each, pattern in _PATTERNS.items() if pattern.fullmatch(leaf_name(key))), None)


@lru_cache(maxsize=2048)
def may_name_value(key: str) -> bool:
    """Whether text under a key of no known role could say what the value beside it is of."""
    return not (role(key) or is_unnamed(key) or is_bookkeeping(key) or DESCRIPTION.fullmatch(leaf_name(key)))


@lru_cache(maxsize=2048)
def is_unnamed(key: str) -> bool:
    """Whether it is a bare value such as `value` or `v`, whose meaning another field has to give."""
    return bool(_UNNAMED.fullmatch(leaf_name(key)))


def is_id(value: object, of: Role) -> bool:
    """Whether a key's value can name anything."""
    if type(value) is str:
        return bool(value.strip()) and not (of is Role.KIND and _DATA_TYPE.fullmatch(value))
    return type(value) is int or (type(value) is float and value.is_integer())


def owner_and_quantity(keys: Iterable[tuple[Role, str]]) -> list[str]:
    """The best key for whose reading it is, and the best for what it measures, as far as there are any."""
    best: dict[bool, str] = {}
    for each, key in sorted(keys):
        best.setdefault(each >= Role.NAME, key)
    return list(best.values())


def is_bad(quality: object) -> bool:
    """A number is not trusted to say so: 0 is good in OPC UA, and bad in classic OPC."""
    return quality is False or (type(quality) is str and quality[:3].lower() == "bad")


class Keys:
    def __init__(self) -> None:
        self.plain: set[str] = set()  # a cache of the fields that are known to be no keys

    def among(self, readings: Readings) -> set[str]:
        """The fields that have a key's name, and any text beside a bare value."""
        keys = readings.keys() - self.plain
        if plain := list(filterfalse(_is_notable, keys)):
            if len(self.plain) >= MAX_PLAIN_FIELDS:
                self.plain = set()
            self.plain.update(plain)
            keys.difference_update(plain)
        if values := list(filter(is_unnamed, keys)):
            keys.difference_update(values)
            keys.update(field for field, value in readings.items() if type(value) is str and may_name_value(field))
        return keys


@lru_cache(maxsize=2048)
def _is_notable(field: str) -> bool:
    return bool(role(check_name(field))) or is_unnamed(field)

"""Which electrical quantity a signal is, and of which circuit."""

import re
from functools import lru_cache
from typing import NamedTuple

from agent.decode.fields import snake_case
from agent.scan.devices import Member
from agent.scan.vocabulary import SETPOINT, TEMPERATURE, YIELD, any_word, lookup

# Earlier rows win, because Tasmota puts everything under `ENERGY` and `current_power` is a power.
# `side` is what a meter works out beside real power: apparent and reactive power, and their ratio.
_NAMES = {
    "side": any_word("(?:apparent|aprt|reactive)(?:power)?", "(?:power)?factor", "pf", "cos_?phi"),
    "power": any_word("a?power", "watts?", "wattage"),
    "voltage": any_word("voltage", "volts?"),
    "current": any_word("current", "amps?", "amperes?"),
    "frequency": any_word("freq", "frequency"),
    "energy": any_word("a?energy", "k?_?wh", YIELD.pattern),
}
_UNITS = lookup("w:power va:side var:side v:voltage a:current hz:frequency wh:energy wmin:energy")
_SOMETHING_ELSE = any_word(TEMPERATURE.pattern, SETPOINT.pattern, "humidity|pressure|level|speed|position|limit|tx")
_QUALIFIERS = any_word(
    *(pattern.pattern for pattern in _NAMES.values()),
    "act|active|real|consumption|consumed|produced|returned|ret|import|export|forward|reverse|counter|yield",
    "total|lifetime|today|yesterday|daily|day|month|year|per|last|minute|k?_?w|hz|em1?(?:data)?",
)


class Electric(NamedTuple):
    quantity: str  # a key of _NAMES, or empty if it is not electrical
    circuit: frozenset[str]  # the rest of its name: `relay.0.power` and `relay.0.energy` have the same


def electric(member: Member) -> Electric:
    return _electric(member.name, member.unit) if member.stats.is_numeric else Electric("", frozenset())


def powers(members: list[Member]) -> list[Member]:
    return [member for member in members if electric(member).quantity == "power"]


def other_words(name: str, known: re.Pattern[str]) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d_]+|\d+", known.sub(" ", snake_case(name))))


@lru_cache(maxsize=2048)
def _electric(name: str, unit: str) -> Electric:
    quantity = next((each for each, pattern in _NAMES.items() if pattern.search(snake_case(name))), "")
    if unit and quantity != "side":
        quantity = _UNITS.get(re.sub("^[km]", "", unit.lower()), "")
    return Electric("" if _SOMETHING_ELSE.search(snake_case(name)) else quantity, other_words(name, _QUALIFIERS))

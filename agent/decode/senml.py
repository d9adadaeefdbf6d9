"""SenML (RFC 8428). One name may measure several things, which its units tell apart."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from agent.decode.records import Record, are_objects, name_of, samples
from agent.decode.results import Sample, Unreadable, check_name, forget_oldest
from agent.decode.values import bounded, finite, value_of
from agent.events import Json, Value

VERSION = 10
SECONDARY_UNITS = 16  # RFC 9100 adds this to the version; they need nothing, as no unit is converted
RELATIVE_S = 2**28  # a smaller time counts from now
TOGETHER_S = 1.0  # records that are this close in time are one sample
MAX_NAMES = 10_000  # whose first unit is remembered
PER_SUM = "·s"  # a sum is the value's integral over time
SUM = "sum"  # stands for the unit of a sum that has none
_VALUES = frozenset(("v", "vb", "vs", "vd", "s"))

# A resolved record: time, name, value, unit, and the quantity, which is its unit or SUM.
_Resolved = tuple[float, str, Value, str, str]


def is_senml(document: object) -> bool:
    keys = set().union(*document) if are_objects(document) else set[str]()
    return bool(keys & _VALUES and keys & {"n", "bn"})


def qualified(name: str, quantity: str) -> str:
    """No SenML name holds a space, so this cannot collide with another."""
    return f"{name} ({quantity})"


class Senml:
    """The first unit seen under a name keeps the plain name, so that a rare second unit renames no signal."""

    def __init__(self, first: dict[str, str]) -> None:
        self.first = first  # by topic and name, the earliest first; empty if several came at once

    def decode(self, pack: list[Json], topic: str, wall_s: float, configured: Collection[str]) -> list[Sample]:
        resolved = list(_resolve(pack, wall_s))
        keys = [f"{topic} {record[1]}" for record in resolved]
        if not all(map(self.first.__contains__, keys)):
            new = [record for key, record in zip(keys, resolved, strict=True) if key not in self.first]
            self._note_first_units(new, topic)
        records: list[Record] = []
        for key, (time, name, value, unit, quantity) in zip(keys, resolved, strict=True):
            first = self.first[key]
            is_first = quantity == first if quantity else not first.endswith((SUM, PER_SUM))
            if not is_first or (configured and quantity and qualified(name, quantity) in configured):
                name = qualified(name, quantity or "value")
            records.append((time, name, value, unit, ""))
        forget_oldest(self.first, MAX_NAMES)
        return samples(records, topic, TOGETHER_S)

    def _note_first_units(self, records: list[_Resolved], topic: str) -> None:
        quantities: dict[str, set[str]] = defaultdict(set)
        for _, name, _, _, quantity in records:
            quantities[check_name(name)].add(quantity)
        for name, found in quantities.items():
            found = ({each for each in found if not each.endswith((SUM, PER_SUM))} or found) - {""}
            self.first[f"{topic} {name}"] = found.pop() if len(found) == 1 else ""


def _resolve(pack: list[Json], wall_s: float) -> Iterator[_Resolved]:
    base: Json = {"bn": "", "bt": 0, "bu": "", "bv": 0, "bs": 0}
    for item in pack:
        for key in item:
            if key in base:
                base[key] = item[key]
            elif key == "bver" and item[key] not in (*range(1, VERSION + 1), VERSION + SECONDARY_UNITS):
                raise Unreadable("it is SenML of a version that is not known here")
            elif key.endswith("_"):
                raise Unreadable("it is SenML with an extension that a reader must understand")
        name = check_name(name_of(base["bn"])) + name_of(item.get("n", ""))
        unit = bounded(name_of(item.get("u", base["bu"]))) or ""
        time = _sum(base["bt"], item.get("t", 0.0)) or 0.0
        if time < RELATIVE_S:
            time += wall_s
        if "v" in item:
            yield time, name, _sum(base["bv"], item["v"]), unit, unit
        elif isinstance(item.get("vs"), str):
            yield time, name, bounded(item["vs"]), unit, unit
        elif "vb" in item or "vs" in item:
            yield time, name, value_of(item.get("vb", item.get("vs"))), unit, unit
        if "s" in item:
            unit = unit and unit + PER_SUM
            yield time, name, _sum(base["bs"], item["s"]), unit, unit or SUM


def _sum(base: object, offset: object) -> float | None:
    if type(offset) is float and base == 0:  # nearly every value
        return offset
    first, second = value_of(base), value_of(offset)
    return finite(first + second) if type(first) is float and type(second) is float else None

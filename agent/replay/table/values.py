"""Cells to values: missing marks, numbers as people write them, and categories."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agent.events import Value

NO_VALUE = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "na", "n/a", "n.a.", "nan", "null", "\\n", "<na>", "unavailable", "unknown"}
    | {"inf", "-inf", "#n/a", "#nv", "#div/0!", "#value!", "#num!", "#ref!"}
)
NUMBER = re.compile(
    r"(?P<sign>[-+−]?)(?P<digits>\d{1,3}(?:[ '’\u00a0\u202f]\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)"
    r"(?P<exponent>[eE][-+]?\d+)?\s*(?P<unit>%|[^\W\d_][^\s\d]{0,7}\d?|°\w?)?",
)
GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*")
FEW_VALUES = 8
MAX_TEXT_CHARS = 200  # of a name or a category


class AmbiguousNumber(ValueError):
    pass


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in NO_VALUE


def is_number(cell: str) -> bool:
    return _number(cell, ".") is not None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that most of these numbers prove, if any does: 2,5 proves one, and 1,234 none."""
    found = filter(None, (NUMBER.fullmatch(cell.strip()) for cell in cells))
    votes = Counter(filter(None, (_proven_mark(match["digits"]) for match in found)))
    return votes.most_common(1)[0][0] if votes else None


def _proven_mark(digits: str) -> str | None:
    if grouped := GROUPED.fullmatch(digits):
        return None if digits.count(grouped[1]) == 1 else ",."[grouped[1] == ","]
    last = max(digits.rfind("."), digits.rfind(","))
    return digits[last] if last >= 0 else None


def _number(cell: str, mark: str | None) -> tuple[float, str] | None:
    """The number in a cell and the unit after it. `mark` only settles what the cell itself leaves open."""
    match = NUMBER.fullmatch(cell.strip())
    if not match:
        return None
    digits = match["digits"]
    mark = _proven_mark(digits) or mark
    if mark is None and "," in digits:
        raise AmbiguousNumber(cell.strip())
    whole, _, fraction = digits.rpartition(mark or ".") if (mark or ".") in digits else (digits, "", "")
    if ("." in whole or "," in whole) and (not GROUPED.fullmatch(whole) or (mark or ".") in whole):
        return None  # a date, a version or an address
    value = float(f"{''.join(filter(str.isdecimal, whole)) or 0}.{fraction}{match['exponent'] or ''}")
    return (-value if match["sign"] in ("-", "−") else value, match["unit"] or "") if math.isfinite(value) else None


@dataclass
class Field:
    """One signal of a file, and how its cells are read."""

    name: str
    numeric: bool
    unit: str = ""  # written after each number
    mark: str | None = None  # None: nothing has shown which is the decimal mark
    missing: frozenset[str] = frozenset()
    sparse: bool = False  # it reports less often than there are rows, so its value holds across empty cells
    strays: int = 0
    first_stray: str = ""
    _missing_numbers: frozenset[float] = field(init=False)

    def __post_init__(self) -> None:
        self._missing_numbers = frozenset(found[0] for text in self.missing if (found := _number(text, ".")))

    @classmethod
    def settle(cls, name: str, cells: Sequence[str], mark: str | None, missing: frozenset[str]) -> "Field":
        """A field whose type and unit follow from its first values."""
        units = Counter(found[1] for cell in cells if (found := _number(cell, mark or ".")))
        unit = units.most_common(1)[0][0] if units else ""
        share = (units[""] + (units[unit] if unit else 0)) / len(cells)
        # Among a few recurring values, such as 1, 2, 3 and "more", text is no accident.
        codes = len(cells) >= 5 * FEW_VALUES and len(set(cells)) <= FEW_VALUES
        numeric = share >= (0.9 if codes else 0.5)
        return cls(name, numeric, unit if numeric else "", mark, missing)

    def values(self, cells: Sequence[str]) -> Sequence[Value]:
        if self.numeric and (plain := self._plain_numbers(cells)) is not None:
            return plain
        known = {cell: self._read(cell) for cell in dict.fromkeys(cells)}
        if strays := [cell for cell, value in known.items() if value is None and not self._is_missing(cell)]:
            self.first_stray = self.first_stray or strays[0]
            self.strays += sum(map(set(strays).__contains__, cells))
        return [known[cell] for cell in cells]

    def _plain_numbers(self, cells: Sequence[str]) -> list[float] | None:
        """The quick way, for cells that all hold a bare number."""
        if self.mark == ",":
            if "." in "".join(cells):
                return None
            cells = [cell.replace(",", ".") for cell in cells]
        try:
            numbers = list(map(float, cells))
        except ValueError:
            return None
        marked = self._missing_numbers and not self._missing_numbers.isdisjoint(numbers)
        return numbers if math.isfinite(sum(numbers)) and not marked else None

    def _read(self, cell: str) -> Value:
        if not self.numeric:
            return None if self._is_missing(cell) else cell.strip()[:MAX_TEXT_CHARS]
        if plain := self._plain_numbers((cell,)):
            return plain[0]
        found = _number(cell, self.mark)
        return found[0] if found and found[1] in ("", self.unit) and found[0] not in self._missing_numbers else None

    def _is_missing(self, cell: str) -> bool:
        found = _number(cell, self.mark or ".") if self._missing_numbers else None
        return is_missing(cell) or cell.strip() in self.missing or bool(found and found[0] in self._missing_numbers)

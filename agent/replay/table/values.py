"""A column's cells to values: its type, unit and decimal mark follow from its first ones."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import cast

from agent.decode.units import converted, measure
from agent.decode.values import DecimalMark, is_ambiguous, is_missing, number, proven_mark, split_unit
from agent.events import Value
from agent.replay.table.layout import number_in
from agent.replay.table.sheet import MAX_CELL_CHARS

FIRST_VALUES = 200  # different ones
FEW_VALUES = 8  # different ones: as many as a switch has positions
LEAP_RATIO = 10  # 980 beside 1.077 is a leap of more than this, and 426 beside 429.125 is not


class AmbiguousNumber(ValueError):
    pass


class FirstValues:
    """The first values of a signal, and how often each came."""

    def __init__(self, missing: Iterable[str]) -> None:
        self.counts: Counter[str] = Counter()
        self._missing = frozenset(missing)

    def add(self, cells: Iterable[str]) -> None:
        for cell, count in Counter(cells).items():
            if len(self.counts) == FIRST_VALUES:
                return
            if not is_missing(cell) and cell.strip() not in self._missing:
                self.counts[cell.strip()] += count

    def is_enough(self, fewest: int) -> bool:
        """Whether the type can be told. One word alone may be the placeholder of a sensor that has yet to start."""
        return self.counts.total() >= fewest and (len(self.counts) > 1 or bool(split_unit(next(iter(self.counts)))))


def is_whole(cell: str) -> bool:
    return len(cell) < 30 and cell.strip().removesuffix(".0").isdecimal()


def decimal_mark(cells: Iterable[str]) -> DecimalMark:
    """The mark that most of these numbers prove, if any does."""
    votes = Counter(mark for cell in cells if (found := split_unit(cell.strip())) and (mark := proven_mark(found[0])))
    return votes.most_common(1)[0][0] if votes else None


def numeric_unit(counts: Counter[str]) -> str | None:
    """The unit of a signal with these values, which is the first that they name. None if they are categories."""
    found = {cell: quantity for cell in counts if number_in(cell) is not None and (quantity := split_unit(cell))}
    bases = Counter(measure(unit).base for _, unit in found.values() if unit)
    base = bases.most_common(1)[0][0] if bases else ""
    numbers = {cell: digits for cell, (digits, unit) in found.items() if not unit or measure(unit).base == base}
    share = sum(counts[cell] for cell in numbers) / counts.total()
    if len(numbers) >= FEW_VALUES or any(len(digits.lstrip("-")) > 1 for digits in numbers.values()):
        numeric = share >= 0.5 or 2 * len(numbers) >= len(counts)  # a placeholder is one word, however often it comes
    else:  # among a few recurring codes, such as 1, 2, 3 and "more", text is no accident
        numeric = share >= (0.9 if counts.total() >= 5 * FEW_VALUES else 0.5)
    units = [found[cell][1] for cell in numbers]
    return next((unit for unit in units if unit and (base or "" not in units)), "") if numeric else None


@dataclass
class Field:
    """One signal of a file, and how its cells are read."""

    name: str
    numeric: bool
    unit: str = ""  # numbers that name another are converted to this one
    mark: DecimalMark = "."  # None: nothing has shown which it is
    mark_is_sure: bool = True  # its own numbers prove it, or the user has said it
    missing: frozenset[str] = frozenset()
    source: str = ""  # the name of its column
    part: tuple[str, int] | None = None  # of packed text: the separator, and its place
    sparse: bool = False  # it reports less often than there are rows, so its value holds across empty cells
    unreadable: int = 0
    first_unreadable: str = ""
    _largest_whole: float = 0.0
    _smallest_marked: tuple[float, str] = math.inf, ""

    @cached_property
    def _missing_numbers(self) -> set[float | None]:
        return set(map(number_in, self.missing)) - {None}

    def values(self, cells: Sequence[str]) -> Sequence[Value]:
        if self.part:
            separator, place = self.part
            cells = ["".join(cell.split(separator)[place : place + 1]) for cell in cells]
        values = (self.numeric and self._plain_numbers(cells)) or self._each_value(cells)
        if self.numeric and not self.mark_is_sure:
            self._check_mark(cells, values)
        return values

    def _plain_numbers(self, cells: Sequence[str]) -> Sequence[Value] | None:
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

    def _each_value(self, cells: Sequence[str]) -> Sequence[Value]:
        known = {cell: self._read(cell.strip()) for cell in dict.fromkeys(cells)}
        unreadable = [cell for cell, value in known.items() if value is None and not self._is_missing(cell.strip())]
        if unreadable:
            self.first_unreadable = self.first_unreadable or unreadable[0]
            self.unreadable += sum(map(set(unreadable).__contains__, cells))
        return [known[cell] for cell in cells]

    def _read(self, cell: str) -> Value:
        if not self.numeric:
            return None if self._is_missing(cell) else cell[:MAX_CELL_CHARS]
        if plain := self._plain_numbers((cell,)):
            return plain[0]
        digits, unit = split_unit(cell) or ("", "")
        value = number(digits, self.mark)
        if value is None and is_ambiguous(cell):
            raise AmbiguousNumber(cell)
        if value is None or value in self._missing_numbers:
            return None
        return converted(value, unit, self.unit) if unit else value

    def _is_missing(self, cell: str) -> bool:
        found = split_unit(cell) if self._missing_numbers else None
        is_code = found is not None and number(found[0], self.mark) in self._missing_numbers
        return is_missing(cell) or cell in self.missing or is_code

    def _check_mark(self, cells: Sequence[str], values: Sequence[Value]) -> None:
        """Raises AmbiguousNumber if an unproven decimal mark makes the values leap, as with `980` beside `1.077`."""
        mark = self.mark or "."
        marks = "".join(cells).count(mark)
        if marks:
            marked = compress(values, (mark in cell for cell in cells)) if marks < len(cells) else values
            example = next(cell for cell in cells if mark in cell)
            self._smallest_marked = min(self._smallest_marked, (min(_sizes(marked), default=math.inf), example))
            self.mark_is_sure = decimal_mark(cells if marks < len(cells) else cells[:20]) == mark
        if marks < len(cells):
            whole = set(compress(values, (mark not in cell for cell in cells)) if marks else values)
            self._largest_whole = max([self._largest_whole, *(size for size in _sizes(whole) if size < 1000)])
        if self._largest_whole > LEAP_RATIO * self._smallest_marked[0] and not self.mark_is_sure:
            raise AmbiguousNumber(self._smallest_marked[1])


def _sizes(values: Iterable[Value]) -> Iterator[float]:
    return map(abs, cast(Iterable[float], filter(None, values)))

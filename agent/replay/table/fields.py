"""Choosing a file's signals by name, and settling how each is read."""

import difflib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import repeat
from typing import NamedTuple

from agent.errors import UsageError
from agent.events import Readings, Value
from agent.replay.table.options import Options
from agent.replay.table.sheet import Sheet
from agent.replay.table.values import AmbiguousNumber, Field, decimal_mark, is_missing
from agent.text import listing

FIRST_VALUES = 200  # these settle a field's type


class Batch(NamedTuple):
    times: Sequence[float]
    rows: Sequence[Sequence[Value]]
    done: float  # the share of the file that these rows complete


def named(patterns: Iterable[str], names: Collection[str], option: str, what: str = "column") -> list[str]:
    """The names that an option's values stand for: each is a name, a shell pattern, or a list with commas."""
    chosen = []
    for given in patterns:
        for pattern in [given] if given in names else map(str.strip, given.split(",")):
            matching = [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
            if not matching:
                close = difflib.get_close_matches(pattern, list(names), n=1)
                hint = f"did you mean {close[0]!r}?" if close else f"there are {listed(names)}"
                raise UsageError(f"{option} {pattern!r} names no {what}; {hint}")
            chosen += matching
    return chosen


def listed(names: Collection[str], most: int = 12) -> str:
    return listing([repr(name[:60]) for name in names], most)


def is_present(cell: str, options: Options) -> bool:
    return not is_missing(cell) and cell.strip() not in options.missing


def settle(firsts: Mapping[str, Sequence[str]], sheet: Sheet, options: Options) -> list[Field]:
    """A field for each name that has first values. A column that proves no decimal mark takes the others'."""
    marks = {name: decimal_mark(cells) for name, cells in firsts.items()}
    proven = list(filter(None, marks.values()))
    usual = max(".,", key=proven.count) if proven else None
    if usual is None and sheet.delimiter == ";" and any("," in "".join(cells) for cells in firsts.values()):
        usual = ","  # semicolons are what a spreadsheet writes where the comma is taken
    return [
        Field.settle(name, cells, options.decimal or marks[name] or usual, frozenset(options.missing))
        for name, cells in firsts.items()
        if cells
    ]


def read(field: Field, cells: Sequence[str], lines: Sequence[int], sheet: Sheet) -> Sequence[Value]:
    try:
        return field.values(cells)
    except AmbiguousNumber as error:
        line = next(line for line, cell in zip(lines, cells, strict=True) if cell.strip() == str(error))
        raise UsageError(
            f"{sheet.path}, line {line}: the comma in {str(error)!r} could mark decimals or thousands. "
            "Add `--decimal-mark ,` for decimals or `--decimal-mark .` for thousands"
        ) from None


def as_readings(paths: Sequence[str], fields: Sequence[Field], rows: Iterable[Sequence[Value]]) -> Iterator[Readings]:
    """Each row as a message would bring it. A None ends a held value, so a sparse field is left out instead."""
    readings: Iterator[Readings] = map(dict, map(zip, repeat(paths), rows))
    if sparse := {path for path, field in zip(paths, fields, strict=True) if field.sparse}:
        return ({k: v for k, v in each.items() if v is not None or k not in sparse} for each in readings)
    return readings


def stray_notes(fields: Iterable[Field]) -> list[str]:
    return [
        f"{field.name!r}: {field.strays:,} of its cells held no number, such as {field.first_stray[:40]!r}, "
        "and counted as missing"
        for field in fields
        if field.strays
    ]

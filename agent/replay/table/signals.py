"""Choosing a file's signals, and settling how each is read."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise, repeat

from agent.decode.fields import snake_case
from agent.decode.values import packing
from agent.errors import UsageError
from agent.events import Readings, Value
from agent.replay.files import listed
from agent.replay.table.layout import kind_of
from agent.replay.table.options import Options
from agent.replay.table.row_times import RowTimes
from agent.replay.table.sheet import Sheet
from agent.replay.table.time_columns import holds_stamps, mostly
from agent.replay.table.values import FEW_VALUES, AmbiguousNumber, Field, decimal_mark, is_whole, numeric_unit

ROW_NUMBER = re.compile(
    r"(.*_)?(#|n|no|nr|(rec)?nbr|num|number|id|idx|index|row|line|rec|record|entry|scan|sample|seq)\.?|unnamed.*|"
)
MAX_PARTS = 64  # of packed text


class Signals:
    """The fields that a table's columns turn out to be, and why the others were left out."""

    def __init__(self, sheet: Sheet, row_times: RowTimes, ignored: Collection[int], options: Options) -> None:
        self._sheet, self._options = sheet, options
        self.fields: list[Field] = []
        self._left_out: dict[str, list[str]] = defaultdict(list)
        self.columns: dict[str, int] = {}  # those that may hold readings
        for name, index in sheet.columns.items():
            if index in ignored or index in row_times.columns:
                continue
            if name not in options.wanted and _numbers_rows(sheet, row_times, index):
                self.leave_out(name, "a row number is no signal")
            elif name not in options.wanted and _holds_times(name, row_times.top.columns[index]):
                self.leave_out(name, "further times are not signals")
            else:
                self.columns[name] = index

    def leave_out(self, name: str, why: str) -> None:
        self._left_out[why].append(name)

    def settle(self, samples: Mapping[str, Counter[str]], units: Mapping[str, str]) -> None:
        """Makes the fields from each signal's first values. One that proves no decimal mark takes the others'."""
        parts = [(name, *part) for name, counts in samples.items() for part in self._usable_parts(name, counts)]
        marks = [decimal_mark(counts) for _, _, counts in parts]
        proven = Counter(mark for mark in marks if mark).most_common(1)
        usual = self._options.decimal or (proven[0][0] if proven else None)
        # Semicolons are what a spreadsheet writes where the comma is taken.
        has_commas = any("," in cell and kind_of(cell) == "number" for _, _, counts in parts for cell in counts)
        usual = usual or ("," if self._sheet.delimiter == ";" and has_commas else None)
        missing, has_signal = frozenset(self._options.missing), False
        for (source, part, counts), mark in zip(parts, marks, strict=True):
            name, unit = f"{source}.{part[1]}" if part else source, numeric_unit(counts)
            if unit is None and _is_free_text(counts) and name not in self._options.wanted:
                self.leave_out(name, "free text, which seldom repeats")
                continue
            has_signal |= unit is not None or len(counts) > 1 or bool(self._options.wanted)
            shown, is_sure = "" if unit is None else unit or units.get(source, ""), bool(mark or self._options.decimal)
            self.fields.append(Field(name, unit is not None, shown, mark or usual, is_sure, missing, source, part))
        if not has_signal:
            cause = f"{self._sheet.path} has no column of numbers or states to watch"
            raise UsageError("; ".join([cause, *self.notes()]))

    def _usable_parts(self, name: str, counts: Counter[str]) -> Iterator[tuple[tuple[str, int] | None, Counter[str]]]:
        """A signal's values whole, or split if they are packed text. Nothing if they are no readings."""
        first = list(counts)[:20]
        separators = Counter(packing(cell) if kind_of(cell) == "text" else None for cell in first)
        if not counts:
            if name not in self.columns or self._sheet.header[self.columns[name]]:  # else a delimiter at the line's end
                self.leave_out(name, "no values")
        elif name in self._options.wanted:
            yield None, counts
        elif _holds_times("", first):  # such as one sensor's, in a long table
            self.leave_out(name, "further times are not signals")
        elif (separator := separators.most_common(1)[0][0]) and numeric_unit(counts) is None:
            split: dict[int, Counter[str]] = defaultdict(Counter)
            for cell, count in counts.items():
                for place, part in enumerate(cell.split(separator)[:MAX_PARTS]):
                    if kind_of(part):
                        split[place][part.strip()] += count
            yield from (((separator, place), split[place]) for place in sorted(split))
        else:
            yield None, counts

    def read(self, field: Field, cells: Sequence[str], lines: Sequence[int]) -> Sequence[Value]:
        try:
            return field.values(cells)
        except AmbiguousNumber as error:
            line = next((line for line, cell in zip(lines, cells, strict=True) if str(error) in cell), lines[0])
            raise UsageError(
                f"{self._sheet.path}, line {line}: {str(error).strip()!r} in {field.name!r} could have decimals or "
                "thousands. Say which sign marks decimals, with `--decimal-mark .` or `--decimal-mark ,`"
            ) from None

    def notes(self) -> list[str]:
        notes = [f"left out {listed(names)}: {why}" for why, names in self._left_out.items()]
        for field in self.fields:
            if field.unreadable:
                wanted = f"number in {field.unit}" if field.unit else "number"
                notes.append(
                    f"{field.name!r}: {field.unreadable:,} of its cells held no {wanted}, "
                    f"such as {field.first_unreadable[:40]!r}, and counted as missing"
                )
        return notes


def _holds_times(name: str, cells: Sequence[str]) -> bool:
    return mostly(lambda cell: kind_of(cell) == "time", cells) or holds_stamps(name, cells)


def _is_free_text(counts: Counter[str]) -> bool:
    """Whether the values seldom repeat. Sentences show that in a few rows, and `Temp: 21.5` may repeat by chance."""
    fewest = 2 if mostly(lambda cell: cell.count(" ") > 1, list(counts)) else FEW_VALUES
    has_digits = mostly(re.compile(r"\s\S{0,9}\d").search, list(counts))
    return len(counts) > max(fewest, (0.5 if has_digits else 0.9) * counts.total())


def _numbers_rows(sheet: Sheet, row_times: RowTimes, index: int) -> bool:
    """Whole numbers that rise or fall with every row: under a name that says so, before the time, or from 1 by 1."""
    name, cells = sheet.header[index], row_times.top.columns[index]
    if not any(sheet.header):
        return False
    if index == 0 and name in ("", "Unnamed: 0"):
        return len(set(cells)) > len(cells) / 2  # an index may also be shuffled, or be words
    numbers = [float(cell) for cell in cells if is_whole(cell)]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    if len(numbers) < max(3, 0.75 * len(cells)):
        return False
    if name and ROW_NUMBER.fullmatch(snake_case(name)):
        return max(sum(step > 0 for step in steps), sum(step < 0 for step in steps)) > 0.9 * len(steps)
    is_from_one = row_times.columns and numbers[0] == 1 and len(numbers) > FEW_VALUES
    return bool(is_from_one or index < min(row_times.columns, default=0)) and set(steps) in ({1}, {-1})


def names_in_option(patterns: Iterable[str], names: Collection[str], option: str, what: str = "column") -> list[str]:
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


def as_readings(paths: Sequence[str], fields: Sequence[Field], rows: Iterable[Sequence[Value]]) -> Iterator[Readings]:
    """Each row as a message would bring it. A None ends a held value, so a sparse field is left out instead."""
    readings: Iterator[Readings] = map(dict, map(zip, repeat(paths), rows))
    if sparse := {path for path, field in zip(paths, fields, strict=True) if field.sparse}:
        return ({k: v for k, v in each.items() if v is not None or k not in sparse} for each in readings)
    return readings

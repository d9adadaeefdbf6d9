"""Whether a table is long, and which of its columns then say whose reading a row is.

One sensor has one reading at a time. So a row whose time lies among the times of earlier rows, a clash, is another
sensor's, and a column that leaves no clashes within each of its values names the sensor. Sensors that take turns cause
no clash. For them the header has to tell, or readings that jump from row to row but are smooth under each name.
"""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from agent.decode.fields import snake_case
from agent.decode.interleaving import JUMP_RATIO, STATE, steps
from agent.decode.keys import DESCRIPTION
from agent.decode.units import is_known
from agent.decode.values import split_unit
from agent.errors import UsageError
from agent.replay.table.layout import MAX_COLUMNS, kind_of, number_in
from agent.replay.table.options import Options
from agent.replay.table.row_times import RowTimes
from agent.replay.table.sheet import Cells, Flaws, Sheet
from agent.replay.table.signals import names_in_option
from agent.replay.table.time_columns import mostly
from agent.replay.table.values import FEW_VALUES, FIRST_VALUES, FirstValues, is_whole

# What name columns are called, the most telling first.
NAME_WORDS = (
    r"(entity|statistic)_id",
    r"field|metric|series|variable|parameter|quantity|signal|measure|(tag|var|item|(data_?)?point)(_?(path|id|index))?",
    r"(.*_)?(name|path|topic|key|sensor|channel|register|measurement)",
    r"(.*_)?(device|node|host|meter|station|site|location|room|tags|type|address|mac|serial|idx)|id|.*_id|(device|sensor)id",
)
VALUE = re.compile(r"(.*_)?(value|val|reading)(_?\(.*\))?|state|(mess)?wert|waarde|valeur|valore?")
UNIT = re.compile(r"(.*_)?units?(_of_.*)?|uom|einheit|eenheid|unité|unidad")
QUALITY = re.compile(r"(.*_)?(quality|.*status|validity|flags?|marker|questionable|substituted|annotated)(_?code)?")
# How an export numbers its series, or refines its times.
SERIAL = re.compile(r"table|index|milli(tm|s|seconds?)|[mn]s|time_.*")
WORDS, NUMBERS = len(NAME_WORDS), len(NAME_WORDS) + 1  # the ranks of columns that are not called a name
CLASHING_SHARE = 0.25  # of the rows: more than a clock that was set back would explain
STRAY_CLASHES = 0.05  # of the rows: as many as may remain once the right columns tell the sensors apart

Key = tuple[str, ...]
Span = tuple[float, float]  # the earliest and the latest time
NO_SPAN = math.inf, -math.inf


@dataclass
class Series:
    """The rows of one sensor."""

    first_row: list[str]
    samples: dict[int, FirstValues]  # by column
    span: Span = NO_SPAN
    times: list[float] = field(default_factory=list)  # the last few


def clashes_among(times: Iterable[float], span: Span) -> tuple[int, Span]:
    """How many of these times lie among earlier ones, and the span of all."""
    count, (earliest_s, latest_s) = 0, span
    for time in times:
        count += earliest_s <= time <= latest_s
        earliest_s, latest_s = time if time < earliest_s else earliest_s, time if time > latest_s else latest_s
    return count, (earliest_s, latest_s)


def columns_matching(pattern: re.Pattern[str], columns: Mapping[str, int]) -> list[int]:
    return [index for name, index in columns.items() if pattern.fullmatch(_word(name))]


def by_key(cells: Cells, names: Sequence[int]) -> dict[Key, list[int]]:
    """The rows of each series."""
    rows: dict[Key, list[int]] = defaultdict(list)
    for row, key in enumerate(zip(*(map(str.strip, cells.columns[index]) for index in names), strict=True)):
        rows[key].append(row)
    return rows or {(): list(range(len(cells.lines)))}


class SeriesFinder:
    """`names` is empty for a wide table."""

    def __init__(self, sheet: Sheet, row_times: RowTimes, columns: Mapping[str, int], options: Options) -> None:
        self._sheet, self._row_times, self._columns, self._options = sheet, row_times, columns, options
        self.names = [sheet.columns[name] for name in names_in_option(options.names, sheet.columns, "--name")]
        self.series: dict[Key, Series] = {}
        self._clashes = self._rows = 0
        if self.names and not row_times.columns:
            raise UsageError(f"--name needs times, and none were found in {sheet.path}; name their column with --time")
        self._has_value = any(_word(sheet.header[index]) != "state" for index in columns_matching(VALUE, columns))
        self._ranks = {} if self.names or options.wide or not row_times.columns else dict(self._possible_names())
        self.names = self.names or self._names_by_header()
        is_sure = bool(self.names)
        while (self.names or self._ranks) and (column := self._read()) is not None:
            self.names.append(column)
        is_certain = bool(options.names) or 0 in self._ranks.values()  # an entity's id names one sensor
        if is_sure and not is_certain and self._clashes > max(CLASHING_SHARE * self._rows, 2):
            raise UsageError(
                f"{sheet.path} has several readings at one time that no column tells apart. Say which columns "
                "name the sensor with --name, or take each column as one signal with --wide"
            )
        if not is_sure and self._clashes > STRAY_CLASHES * self._rows:
            self.names = []  # it was a logger that writes faster than its clock ticks

    def _possible_names(self) -> Iterator[tuple[int, int]]:
        """Columns of words or of ids, each with how likely its header makes it. The lowest rank is the likeliest."""
        others = columns_matching(VALUE, self._columns) + columns_matching(QUALITY, self._columns)
        others += [i for i in columns_matching(UNIT, self._columns) if mostly(is_known, self._row_times.top.columns[i])]
        # Numbers beside a date may as well be a clock.
        looks_long = self._has_value or self._row_times.repeats > CLASHING_SHARE
        may_be_numbered = looks_long and not self._row_times.lacks_clock
        for name, index in self._columns.items():
            cells = self._row_times.top.columns[index]
            rank = next((rank for rank, word in enumerate(NAME_WORDS) if re.fullmatch(word, _word(name))), WORDS)
            if index in others or name in self._options.wanted:
                continue
            are_ids = mostly(is_whole, cells) and _recurs(cells) and not SERIAL.fullmatch(_word(name))
            if mostly(_is_name, cells) or (rank < WORDS and mostly(is_whole, cells)):
                yield index, rank
            elif are_ids and (may_be_numbered or self._numbers_sensors(index)):
                yield index, NUMBERS

    def _numbers_sensors(self, index: int) -> bool:
        cells = self._row_times.top.columns[index]
        return "0" not in cells and is_round_robin(cells) and self._separates_readings(index)

    def _names_by_header(self) -> list[int]:
        """The likeliest column with two signs of a name: it is called one, it is beside a value, it keeps changing."""
        for index, rank in sorted(self._ranks.items(), key=lambda item: item[1]):
            cells = self._row_times.top.columns[index]
            keeps_changing = _recurs(cells) and 3 * _changes(cells) > len(cells)
            takes_turns = keeps_changing and (rank < NUMBERS or is_round_robin(cells))
            is_called = rank < WORDS and (_recurs(cells) or kind_of(cells[0]) == "text")
            signs = is_called + self._has_value + (takes_turns and rank < NUMBERS)
            if rank == 0 or signs >= 2 or (takes_turns and self._separates_readings(index)):
                return [index]
        return []

    def _separates_readings(self, index: int) -> bool:
        """Whether readings step far less under each of the column's names than from one name to the next.

        A state can do that to one reading, as `NW` does to a wind's degrees. So most readings must show it, unless the
        names come in a fixed order.
        """
        top, header = [cells[:FIRST_VALUES] for cells in self._row_times.top.columns], _word(self._sheet.header[index])
        if self._row_times.lacks_clock or DESCRIPTION.fullmatch(header) or STATE.fullmatch(top[index][0]):
            return False
        jumps = []
        for other in set(self._columns.values()) - {index}:
            rows = [(name, x) for name, cell in zip(top[index], top[other], strict=True) if (x := number_in(cell))]
            between, within = steps(rows)
            jumps += [between > JUMP_RATIO * within] if within and len(dict(rows)) > 1 else []
        return any(jumps) if is_round_robin(top[index]) else 2 * sum(jumps) > len(jumps)

    def _read(self) -> int | None:
        """Gathers the series under the present names, unless it finds that another column is a name too."""
        self.series, self._clashes, self._rows, self._sheet.sensors = {}, 0, 0, 0
        watched = sorted(self._ranks.keys() - (set(self.names) or self._sheet.constant))
        for times, cells in self._row_times.batches(Flaws()):
            groups = [(self._take(key, rows, cells), rows) for key, rows in by_key(cells, self.names).items()]
            found = [clashes_among(map(times.__getitem__, rows), series.span) for series, rows in groups]
            clashes = sum(count for count, _ in found)
            explained = {i: self._explained(i, clashes, groups, times, cells) for i in watched if clashes}
            if any(explained.values()):
                return min(filter(explained.get, explained), key=lambda i: (self._ranks[i], -explained[i]))
            for (series, rows), (_, span) in zip(groups, found, strict=True):
                series.span = span
                series.times = (series.times + [times[row] for row in rows[-FIRST_VALUES:]])[-FIRST_VALUES:]
            self._clashes, self._rows = self._clashes + clashes, self._rows + len(times)
            self._sheet.sensors = len(self.series)
            if not self.names:  # only a column that has not changed until just now can still prove to be a name
                first_row = self.series[()].first_row
                watched = [i for i in watched if cells.columns[i][0] == first_row[i] and _changes(cells.columns[i]) < 2]
                if not watched:
                    break
        return None

    def _explained(
        self, index: int, clashes: int, groups: Sequence[tuple[Series, list[int]]], times: Sequence[float], cells: Cells
    ) -> int:
        """How many of a batch's clashes this column ends, if they are enough to make it a name."""
        explained, differing, column = clashes, 0, cells.columns[index]
        for series, rows in groups:
            parts = defaultdict(list)
            for row in rows:
                parts[column[row]].append(times[row])
            first = series.first_row[index]
            explained -= sum(
                clashes_among(each, series.span if name == first else NO_SPAN)[0] for name, each in parts.items()
            )
            differing += len(rows) - len(parts[first])
        # A column of names must explain a good part of the clashes, and one of numbers nearly all, since readings
        # differ too.
        needed = max((0.95 if self._ranks[index] == NUMBERS else 0.4) * clashes, 2)
        # A few clashes may be a clock that was set back while some state changed, and that state then outlasts them.
        is_no_chance = clashes > CLASHING_SHARE * len(times) or explained >= 0.75 * differing
        is_name = self._ranks[index] < WORDS or _recurs(column)
        return explained if explained >= needed and is_no_chance and is_name else 0

    def _take(self, key: Key, rows: Sequence[int], cells: Cells) -> Series:
        if key not in self.series:
            read = [index for index in self._columns.values() if self.names and index not in self.names]
            if (len(self.series) + 1) * len(read) > 10 * MAX_COLUMNS or len(self.series) == MAX_COLUMNS:
                raise UsageError(
                    f"{self._sheet.path} names more sensors than the limit of {MAX_COLUMNS:,}, or of "
                    f"{10 * MAX_COLUMNS:,} with their columns; --name or --wide says how to read it"
                )
            samples = {index: FirstValues(self._options.missing) for index in read}
            self.series[key] = Series([column[rows[0]] for column in cells.columns], samples)
        series = self.series[key]
        for index, sample in series.samples.items():
            if not sample.is_enough(FIRST_VALUES):
                sample.add(map(cells.columns[index].__getitem__, rows))
        return series


def _is_name(cell: str) -> bool:
    """Also `2 Garden`, which passes for a number with a unit."""
    quantity = split_unit(cell)
    return kind_of(cell) == "text" or bool(quantity and len(quantity[1]) > 3 and not is_known(quantity[1]))


def is_round_robin(cells: Sequence[str]) -> bool:
    """Whether a few names come in turn, over and over."""
    steps = set(pairwise(cells))
    return 1 < len(steps) == len(set(cells)) <= min(FEW_VALUES, len(cells) / 4) and all(a != b for a, b in steps)


def _changes(cells: Sequence[str]) -> int:
    return sum(map(operator.ne, cells, cells[1:]))


def _recurs(cells: Sequence[str]) -> bool:
    return 1.5 * len(set(cells)) < len(cells)


def _word(name: str) -> str:
    return snake_case(name).strip("_")

"""The long form: a row for each reading, with columns that say whose it is."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, repeat
from statistics import median

from agent.decode.fields import is_bookkeeping, is_identity
from agent.decode.keys import is_bad
from agent.events import Value
from agent.replay.table.base import Batch, Table, in_batches, in_time_order
from agent.replay.table.layout import kind_of
from agent.replay.table.options import Options
from agent.replay.table.row_times import RowTimes
from agent.replay.table.series import QUALITY, SERIAL, UNIT, VALUE, Key, SeriesFinder, by_key, columns_matching
from agent.replay.table.sheet import MAX_CELL_CHARS, Cells, Sheet
from agent.replay.table.signals import Signals, names_in_option
from agent.replay.table.time_columns import mostly
from agent.replay.table.values import Field
from agent.text import duration

PERIODS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)
ID_DIGITS = 7  # a number this long that never changes is an id
SAME_TIMES = 1.1  # sensors are read together if they have at most this many different times for each of the busiest's


class LongTable(Table):
    """A signal is named after its sensor, and after its column too unless that is called the value."""

    def __init__(
        self, sheet: Sheet, row_times: RowTimes, signals: Signals, finder: SeriesFinder, options: Options
    ) -> None:
        super().__init__(sheet, row_times, signals, options)
        self._names, self._series = finder.names, finder.series
        columns = {name: index for name, index in signals.columns.items() if index not in self._names}
        values = columns_matching(VALUE, columns)
        self._value = values[0] if len(values) == 1 else None
        top = row_times.top.columns
        numeric = [index for index in columns.values() if mostly(lambda cell: kind_of(cell) == "number", top[index])]
        self._measured = self._value if len(numeric) != 1 or values else numeric[0]  # the column that units apply to
        self._unit = next(iter(columns_matching(UNIT, columns)), None)
        self._qualities = columns_matching(QUALITY, columns) if self._value is not None else []
        self._places: dict[str, tuple[Key, int]] = {}
        samples: dict[str, Counter[str]] = {}
        for column, index in columns.items():
            for key, counts in self._readings_in(column, index).items():
                sensor = "/".join(filter(None, key))
                name = (sensor if index == self._value else f"{sensor}/{column}")[-MAX_CELL_CHARS:]
                name = f"{name} ({len(samples)})" if name in samples else name
                self._places[name], samples[name] = (key, index), counts
        ignored = names_in_option(options.ignore, [*sheet.columns, *samples], "--ignore", "column or signal")
        samples = {name: counts for name, counts in sorted(samples.items()) if name not in ignored}
        signals.settle(samples, {name: self._unit_of(*self._places[name]) for name in samples})
        by = " and ".join(repr(list(sheet.columns)[index]) for index in self._names)
        sheet.notes.append(f"each row is a reading of the sensor in {by}; --name or --wide says otherwise")
        sheet.notes += ["left out the rows that name no sensor"] * (not all(map(any, self._series)))

    def _readings_in(self, column: str, index: int) -> dict[Key, Counter[str]]:
        """The first values of each sensor that has readings in this column."""
        found = {key: series.samples[index].counts for key, series in self._series.items() if any(key)}
        if index == self._value:
            return found
        found = {key: counts for key, counts in found.items() if counts}
        is_label = all(len(counts) == 1 and _is_label(next(iter(counts))) for counts in found.values())
        is_serial = (is_identity if self._value is None else is_bookkeeping)(column) or SERIAL.fullmatch(column.lower())
        if is_label or is_serial or index in (self._unit, *self._qualities):
            if found and index != self._unit:
                self._signals.leave_out(column, "not readings, but about them")
            return {}
        return found

    def _unit_of(self, key: Key, index: int) -> str:
        units = self._series[key].samples.get(self._unit) if self._unit is not None else None
        return next(iter(units.counts), "") if units and index == self._measured else ""

    def batches(self, fields: Sequence[Field], period_s: float | None = None) -> Iterator[Batch]:
        """A row for each time, or at the end of each period, in which something changed. Values hold."""
        if period_s := self._options.period_s or period_s or self._usual_period_s(fields):
            note = f"changes were joined into one row every {duration(period_s)}; --period sets another"
            self._sheet.notes.append(note)
        return in_batches(self._rows(fields, period_s), len(fields))

    def _rows(self, fields: Sequence[Field], period_s: float | None) -> Iterator[tuple[float, Sequence[Value], float]]:
        held: list[Value] = [None] * len(fields)
        changes = in_time_order(self._changes(fields))
        for time, news in groupby(changes, lambda c: math.ceil(c[0] / period_s) * period_s if period_s else c[0]):
            for _, (index, value), done in news:  # noqa: B007
                held[index] = value
            yield time, tuple(held), done

    def _usual_period_s(self, fields: Sequence[Field]) -> float | None:
        """The round period nearest to how often the middle sensor reports. None if all report at the same times."""
        series = {field.name: sorted(set(self._series[self._places[field.source][0]].times)) for field in fields}
        if len(set().union(*series.values())) <= SAME_TIMES * max(map(len, series.values())):
            return None
        measuring = [series[field.name] for field in fields if field.numeric] or series.values()
        steps_s = [median(b - a for a, b in pairwise(times)) for times in measuring if len(times) > 1]
        return min(PERIODS_S, key=lambda period_s: abs(math.log(period_s / median(steps_s or [60]))))

    def _changes(self, fields: Sequence[Field]) -> Iterator[tuple[float, tuple[int, Value]]]:
        wanted = defaultdict(list)
        for place, field in enumerate(fields):
            key, index = self._places[field.source]
            wanted[key].append((place, field, index))
        for times, cells in self._row_times.batches(self._flaws):
            for key, all_rows in by_key(cells, self._names).items():
                for place, field, index in wanted.get(key, ()):
                    column = cells.columns[index]
                    # An empty cell beside the value means no change.
                    rows = all_rows if index == self._value else [row for row in all_rows if column[row]]
                    values = self._values(field, index, cells, rows) if rows else ()
                    yield from zip(map(times.__getitem__, rows), zip(repeat(place), values), strict=True)

    def _values(self, field: Field, index: int, cells: Cells, rows: Sequence[int]) -> Sequence[Value]:
        """With what other columns say of each: its unit, and whether it is bad."""
        texts = [cells.columns[index][row] for row in rows]
        for quality in self._qualities if index == self._value else ():
            said = (cells.columns[quality][row] for row in rows)
            texts = ["" if is_bad(word) else text for text, word in zip(texts, said, strict=True)]
        if self._unit is not None and field.unit and index == self._measured:
            units = (cells.columns[self._unit][row] for row in rows)
            texts = [t if unit == field.unit or not t else f"{t} {unit}" for t, unit in zip(texts, units, strict=True)]
        return self._signals.read(field, texts, [cells.lines[row] for row in rows])


def _is_label(cell: str) -> bool:
    return kind_of(cell) != "number" or (cell.isdigit() and len(cell) >= ID_DIGITS)

"""The wide form: a row for each time, a column for each signal."""

from collections.abc import Iterator, Sequence
from itertools import islice

from agent.decode.interleaving import ROUNDS, may_be_key, take_turns
from agent.decode.keys import role
from agent.errors import UsageError
from agent.replay.table.base import Batch, Table, in_batches, in_time_order
from agent.replay.table.options import Options
from agent.replay.table.row_times import RowTimes
from agent.replay.table.series import CLASHING_SHARE, is_round_robin
from agent.replay.table.sheet import Sheet
from agent.replay.table.signals import Signals, names_in_option
from agent.replay.table.values import FIRST_VALUES, Field, FirstValues, is_whole

SPARSE_SHARE = 0.6  # a column filled no more than this has a slower sensor, not a failing one
MIN_VALUES = 10  # to tell a type by
REPEATING_SHARE = 0.45  # of rows with an earlier one's time, which means two or more rows for each


class WideTable(Table):
    def __init__(self, sheet: Sheet, row_times: RowTimes, signals: Signals, options: Options) -> None:
        super().__init__(sheet, row_times, signals, options)
        names_in_option(options.ignore, sheet.columns, "--ignore")
        shares_times = row_times.repeats > REPEATING_SHARE
        if shares_times and row_times.lacks_clock and not options.time:
            raise UsageError(
                f"{sheet.path} has several rows a day, but no time of day was found. Name the date's column and "
                "the clock's with --time, or the sensor's with --name. The date's alone puts every row at midnight"
            )
        samples, filled = self._first_values()
        for name, rows in filled.items():
            if rows == [0] and len(sheet.top.lines) > 2 and name not in options.wanted:  # such as a serial number
                signals.leave_out(name, "only the first row has a value")
                del samples[name]
        units = dict(zip(sheet.columns, sheet.layout.units, strict=False))
        signals.settle({name: sample.counts for name, sample in samples.items()}, units)
        remarks = {
            "the newest rows come first, so they were sorted by time": row_times.runs_backward,
            "many rows share a time; give --name the column that tells sensors apart": shares_times,
            "no time column was found, so rows count as evenly spaced": not self.timed,
        }
        sheet.notes += [remark for remark, applies in remarks.items() if applies]
        for field in self.fields:
            rows, cells = filled[field.source], row_times.top.columns[sheet.columns[field.source]]
            field.sparse = len(rows) <= SPARSE_SHARE * (rows[-1] - rows[0])
            if row_times.repeats > CLASHING_SHARE and not options.wide and _may_name_sensors(field, cells, options):
                raise UsageError(
                    f"{sheet.path} has several rows at one time, in which {field.source!r} takes turns. If that tells "
                    "sensors apart, give it to --name. Otherwise take each column as one signal with --wide"
                )
            if self.timed and not (field.numeric or options.wide) and is_round_robin(cells):
                sheet.notes.append(f"{field.source!r} keeps changing; if it tells sensors apart, give it to --name")

    def batches(self, fields: Sequence[Field], period_s: float | None = None) -> Iterator[Batch]:
        """The period is for rows that have no times."""
        batches = self._as_written(fields, self._options.period_s or period_s or 1.0)
        if not self._row_times.runs_backward:
            return batches
        rows = in_time_order(pair for batch in batches for pair in zip(batch.times, batch.rows, strict=True))
        return in_batches(rows, len(fields))

    def _as_written(self, fields: Sequence[Field], step_s: float) -> Iterator[Batch]:
        read, places = self._signals.read, self._sheet.columns
        for times, cells in self._row_times.batches(self._flaws, step_s):
            columns = [read(field, cells.columns[places[field.source]], cells.lines) for field in fields]
            yield Batch(times, list(zip(*columns, strict=True)), cells.done)

    def _first_values(self) -> tuple[dict[str, FirstValues], dict[str, list[int]]]:
        """Each column's first values, and their rows. It reads on as needed, since a sensor may start late."""
        samples = {name: FirstValues(self._options.missing) for name in self._signals.columns}
        filled: dict[str, list[int]] = {name: [] for name in samples}
        wanting, start = dict(self._signals.columns), 0
        for cells in self._sheet.batches():
            cells = cells if start else self._row_times.top  # without a small file's footer
            for name, index in wanting.items():
                samples[name].add(cells.columns[index])
                if counts := samples[name].counts:
                    rows = (row for row, cell in enumerate(cells.columns[index], start) if cell.strip() in counts)
                    filled[name] += islice(rows, FIRST_VALUES - len(filled[name]))
            start += len(cells.lines)
            short = ((name, i) for name, i in wanting.items() if not samples[name].is_enough(MIN_VALUES))
            wanting = {name: i for name, i in short if self._sheet.header[i] and i not in self._sheet.constant}
            if not wanting:
                break
        return samples, filled


def _may_name_sensors(field: Field, cells: Sequence[str], options: Options) -> bool:
    """Whether the column's values take turns. Numbers that count from 0 are taken for parts of a second instead."""
    if field.source in options.wanted or field.part or not (role(field.source) or may_be_key(field.source)):
        return False
    if field.numeric:
        return is_round_robin(cells) and all(is_whole(cell) and float(cell) for cell in set(cells))
    return take_turns(cells) and ROUNDS * len(set(cells)) <= len(cells)

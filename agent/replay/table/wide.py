"""The wide form: a row for each time, a column for each signal."""

from collections.abc import Iterator, Sequence
from itertools import islice

from agent.decode.interleaving import ROUNDS, may_be_key, take_turns
from agent.decode.keys import role
from agent.errors import UsageError
from agent.replay.table.base import Batch, Table, in_batches, in_time_order
from agent.replay.table.fields import Signals, names_in_option
from agent.replay.table.options import Options
from agent.replay.table.series import CLASHING, goes_round
from agent.replay.table.sheet import Sheet
from agent.replay.table.timeline import Timeline
from agent.replay.table.values import FIRST_VALUES, Field, FirstValues, is_whole

SPARSE = 0.6  # a column filled no more than this has a slower sensor, not a failing one
FEWEST_VALUES = 10  # to tell a type by
REPEATING = 0.45  # of the rows have an earlier one's time: about two rows or more for each


class WideTable(Table):
    def __init__(self, sheet: Sheet, timeline: Timeline, signals: Signals, options: Options) -> None:
        super().__init__(sheet, timeline, signals, options)
        names_in_option(options.ignore, sheet.columns, "--ignore")
        if timeline.repeats > REPEATING and timeline.lacks_clock and not options.time:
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
            "the newest rows come first, so they were sorted by time": timeline.runs_backward,
            "many rows share a time; give --name the column that tells sensors apart": timeline.repeats > REPEATING,
            "no time column was found, so rows count as evenly spaced": not self.timed,
        }
        sheet.notes += [remark for remark, applies in remarks.items() if applies]
        for field in self.fields:
            rows, cells = filled[field.source], timeline.top.columns[sheet.columns[field.source]]
            field.sparse = len(rows) <= SPARSE * (rows[-1] - rows[0])
            if timeline.repeats > CLASHING and not options.wide and _may_name_sensors(field, cells, options):
                raise UsageError(
                    f"{sheet.path} has several rows at one time, in which {field.source!r} takes turns. If that tells "
                    "sensors apart, give it to --name. Otherwise take each column as one signal with --wide"
                )
            if self.timed and not (field.numeric or options.wide) and goes_round(cells):
                sheet.notes.append(f"{field.source!r} keeps changing; if it tells sensors apart, give it to --name")

    def batches(self, fields: Sequence[Field], period_s: float | None = None) -> Iterator[Batch]:
        """The period is for rows that have no times."""
        batches = self._as_written(fields, self._options.period_s or period_s or 1.0)
        if not self._timeline.runs_backward:
            return batches
        rows = in_time_order(pair for batch in batches for pair in zip(batch.times, batch.rows, strict=True))
        return in_batches(rows, len(fields))

    def _as_written(self, fields: Sequence[Field], step_s: float) -> Iterator[Batch]:
        read, places = self._signals.read, self._sheet.columns
        for times, cells in self._timeline.batches(self._flaws, step_s):
            columns = [read(field, cells.columns[places[field.source]], cells.lines) for field in fields]
            yield Batch(times, list(zip(*columns, strict=True)), cells.done)

    def _first_values(self) -> tuple[dict[str, FirstValues], dict[str, list[int]]]:
        """And the rows that they are in. Reads on as far as it takes, since a sensor may have been added late."""
        samples = {name: FirstValues(self._options.missing) for name in self._signals.columns}
        filled: dict[str, list[int]] = {name: [] for name in samples}
        wanting, start = dict(self._signals.columns), 0
        for cells in self._sheet.batches():
            cells = cells if start else self._timeline.top  # without a small file's footer
            for name, index in wanting.items():
                samples[name].add(cells.columns[index])
                if counts := samples[name].counts:
                    rows = (row for row, cell in enumerate(cells.columns[index], start) if cell.strip() in counts)
                    filled[name] += islice(rows, FIRST_VALUES - len(filled[name]))
            start += len(cells.lines)
            short = ((name, i) for name, i in wanting.items() if not samples[name].is_enough(FEWEST_VALUES))
            wanting = {name: i for name, i in short if self._sheet.header[i] and i not in self._sheet.constant}
            if not wanting:
                break
        return samples, filled


def _may_name_sensors(field: Field, cells: Sequence[str], options: Options) -> bool:
    """Numbers that go round from 0 are rather the parts of a second."""
    if field.source in options.wanted or field.part or not (role(field.source) or may_be_key(field.source)):
        return False
    if field.numeric:
        return goes_round(cells) and all(is_whole(cell) and float(cell) for cell in set(cells))
    return take_turns(cells) and ROUNDS * len(set(cells)) <= len(cells)

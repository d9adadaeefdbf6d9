"""The wide form: a row for each time, a column for each signal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from agent.errors import UsageError
from agent.replay.table.fields import FIRST_VALUES, Batch, is_present, listed, named, read, settle, stray_notes
from agent.replay.table.options import Options
from agent.replay.table.sheet import Cells, Sheet, Tally
from agent.replay.table.sorting import in_time_order
from agent.replay.table.timeline import Timeline, mostly, time_columns
from agent.replay.table.times import has_date, is_clock
from agent.replay.table.values import MAX_TEXT_CHARS, Field

INDEX_NAMES = ("", "Unnamed: 0")
SPARSE = 0.6  # a column filled no more than this has a slower sensor, not a failing one


class WideTable:
    def __init__(self, sheet: Sheet, top: Cells, options: Options) -> None:
        self._sheet, self._options, self._batch_rows = sheet, options, max(len(top.lines), 256)
        self._flaws = Tally()
        self._columns = _unique_names(sheet.header)
        chosen = [self._columns[name] for name in named(options.time, self._columns, "--time")]
        ignored = {self._columns[name] for name in named(options.ignore, self._columns, "--ignore")}
        candidates = [() if index in ignored else column for index, column in enumerate(top.columns)]
        self._timeline = Timeline(sheet, top, chosen or time_columns(sheet.header, candidates), options)
        self.timed = bool(self._timeline.columns)
        taken = {*self._timeline.columns, *ignored, *self._row_index(top)}
        names = [name for name, index in self._columns.items() if index not in taken]
        dates = [name for name in names if _holds_times(top.columns[self._columns[name]])]
        firsts, sparse = self._first_values([name for name in names if name not in dates])
        self.fields = [replace(field, sparse=field.name in sparse) for field in settle(firsts, sheet, options)]
        empty = [name for name, cells in firsts.items() if not cells and sheet.header[self._columns[name]]]
        self._newest_first = self.timed and _runs_backward(self._timeline.of(top))
        remarks = {
            f"left out {listed(dates)}: further times are not signals": bool(dates),
            f"left out {listed(empty)}: no values": bool(empty),
            "the newest rows come first, so they were sorted by time": self._newest_first,
            "no time column was found, so rows count as evenly spaced": not self.timed,
        }
        self._remarks = [remark for remark, applies in remarks.items() if applies]
        if not self.fields:
            raise UsageError(f"{sheet.path} has no column of values to watch")

    def batches(self, fields: Sequence[Field], period_s: float | None = None) -> Iterator[Batch]:
        """The rows, cut down to `fields`. The period is for rows that have no times."""
        batches = self._as_written(fields, self._options.period_s or period_s or 1.0)
        if not self._newest_first:
            yield from batches
            return
        rows = in_time_order(pair for batch in batches for pair in zip(batch.times, batch.rows, strict=True))
        while chunk := list(islice(rows, self._batch_rows)):
            yield Batch([time for time, _, _ in chunk], [row for _, row, _ in chunk], chunk[-1][2])

    def notes(self) -> list[str]:
        return self._remarks + self._flaws.notes() + stray_notes(self.fields)

    def _as_written(self, fields: Sequence[Field], step_s: float) -> Iterator[Batch]:
        for times, cells in self._timeline.batches(self._flaws, step_s):
            columns = [read(f, cells.columns[self._columns[f.name]], cells.lines, self._sheet) for f in fields]
            yield Batch(times, list(zip(*columns, strict=True)), cells.done)

    def _row_index(self, top: Cells) -> list[int]:
        """A first column without a name numbers the rows, unless no column has a name."""
        header, cells = self._sheet.header, top.columns[0]
        return [0] if header[0] in INDEX_NAMES and any(header) and len(set(cells)) > len(cells) / 2 else []

    def _first_values(self, names: Sequence[str]) -> tuple[dict[str, list[str]], set[str]]:
        """Reads on as far as it takes, since a sensor may have been added late. Also says which are sparse."""
        found: dict[str, list[tuple[int, str]]] = {name: [] for name in names}
        wanting, start = list(names), 0
        for cells in self._sheet.batches():
            for name in wanting:
                numbered = enumerate(cells.columns[self._columns[name]], start)
                present = ((row, cell) for row, cell in numbered if cell and is_present(cell, self._options))
                found[name] += islice(present, FIRST_VALUES)
            start += len(cells.lines)
            wanting = [name for name in wanting if len(found[name]) < 10 and self._sheet.header[self._columns[name]]]
            if not wanting:
                break
        sparse = {name for name, at in found.items() if at and len(at) <= SPARSE * (at[-1][0] - at[0][0])}
        return {name: [cell for _, cell in at] for name, at in found.items()}, sparse


def _unique_names(header: Sequence[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, name in enumerate(header):
        name = name[:MAX_TEXT_CHARS] or f"column {index + 1}"
        while name in columns:
            name = f"{name} (column {index + 1})"
        columns[name] = index
    return columns


def _holds_times(cells: Sequence[str]) -> bool:
    return mostly(lambda cell: has_date(cell) or is_clock(cell), cells)


def _runs_backward(times: Sequence[float | None]) -> bool:
    steps = [later - earlier for earlier, later in pairwise(time for time in times if time is not None)]
    return sum(step < 0 for step in steps) > sum(step > 0 for step in steps)

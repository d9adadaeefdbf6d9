"""Home Assistant's long form: a line for each change of an entity, sorted by entity."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from agent.errors import UsageError
from agent.events import Value
from agent.replay.table.fields import FIRST_VALUES, Batch, is_present, listed, named, read, settle, stray_notes
from agent.replay.table.options import Options
from agent.replay.table.sheet import BATCH_CELLS, BATCH_ROWS, MAX_COLUMNS, Cells, Sheet, Tally
from agent.replay.table.sorting import in_time_order
from agent.replay.table.timeline import Timeline
from agent.replay.table.values import Field
from agent.text import duration

STAMPS = ("last_changed", "last_updated", "last_updated_ts", "time", "timestamp")
PERIODS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)


def long_columns(header: Sequence[str]) -> tuple[int, int, int] | None:
    """Where the entity, its state and the time are, if this is the long form."""
    places = {name.lower().replace(" ", "_"): index for index, name in enumerate(header)}
    stamp = next((name for name in STAMPS if name in places), None)
    if stamp is None or "entity_id" not in places or "state" not in places:
        return None
    return places["entity_id"], places["state"], places[stamp]


class LongTable:
    timed = True

    def __init__(self, sheet: Sheet, top: Cells, columns: tuple[int, int, int], options: Options) -> None:
        self._sheet, self._options = sheet, options
        self._entity, self._state, stamp = columns
        self._timeline = Timeline(sheet, top, [stamp], options)
        self._flaws = Tally()
        firsts, self._steps_s = self._survey()
        ignored = named(options.ignore, firsts, "--ignore", "entity")
        firsts = {name: cells for name, cells in sorted(firsts.items()) if name not in ignored}
        self.fields = settle(firsts, sheet, options)
        empty = [name for name, cells in firsts.items() if not cells]
        self._remarks = [f"left out {listed(empty)}: no values"] if empty else []
        if not self.fields:
            raise UsageError(f"{sheet.path} has no entity with values to watch")

    def batches(self, fields: Sequence[Field], period_s: float | None = None) -> Iterator[Batch]:
        """A row at the end of each period in which something changed. A state holds until its next change."""
        period_s = self._options.period_s or period_s or self._usual_period_s(fields)
        self._remarks.append(f"changes were joined into one row every {duration(period_s)}; --period sets another")
        held: list[Value] = [None] * len(fields)
        times: list[float] = []
        rows: list[Sequence[Value]] = []
        done = 0.0
        for period, changes in groupby(in_time_order(self._changes(fields)), lambda c: math.ceil(c[0] / period_s)):
            for _, (index, value), done in changes:  # noqa: B007
                held[index] = value
            times.append(period * period_s)
            rows.append(tuple(held))
            if len(rows) >= min(BATCH_ROWS, BATCH_CELLS / len(fields)):
                yield Batch(times, rows, done)
                times, rows = [], []
        if rows:
            yield Batch(times, rows, done)

    def notes(self) -> list[str]:
        return self._remarks + self._flaws.notes() + stray_notes(self.fields)

    def _runs(self, flaws: Tally) -> Iterator[tuple[str, list[float], list[str], list[int]]]:
        """Each entity's times, states and line numbers, batch by batch."""
        for times, cells in self._timeline.batches(flaws):
            rows = defaultdict(list)
            for row, entity in enumerate(cells.columns[self._entity]):
                rows[entity].append(row)
            states = cells.columns[self._state]
            for entity, at in rows.items():
                if entity.strip():
                    yield entity.strip(), [times[i] for i in at], [states[i] for i in at], [cells.lines[i] for i in at]

    def _survey(self) -> tuple[dict[str, list[str]], dict[str, list[float]]]:
        """Each entity's first states, and the time between its latest changes."""
        firsts: dict[str, list[str]] = defaultdict(list)
        latest: dict[str, list[float]] = defaultdict(list)
        for entity, times, states, _ in self._runs(Tally()):
            if len(firsts[entity]) < FIRST_VALUES:
                firsts[entity] += [state for state in states if is_present(state, self._options)][:FIRST_VALUES]
            latest[entity] = (latest[entity] + times)[-FIRST_VALUES:]
            if len(firsts) > MAX_COLUMNS:
                raise UsageError(f"{self._sheet.path} has over {MAX_COLUMNS:,} entities, which is the limit")
        return firsts, {name: [abs(b - a) for a, b in pairwise(times) if a != b] for name, times in latest.items()}

    def _usual_period_s(self, fields: Sequence[Field]) -> float:
        """The round period nearest to how often the middle one of the measuring entities changes."""
        changing = [field for field in fields if self._steps_s[field.name]]
        measuring = [field for field in changing if field.numeric] or changing
        usual_s = median(median(self._steps_s[field.name]) for field in measuring) if measuring else 60
        return min(PERIODS_S, key=lambda period_s: abs(math.log(period_s / usual_s)))

    def _changes(self, fields: Sequence[Field]) -> Iterator[tuple[float, tuple[int, Value]]]:
        indexes = {field.name: index for index, field in enumerate(fields)}
        for entity, times, states, lines in self._runs(self._flaws):
            if (index := indexes.get(entity)) is not None:
                values = read(fields[index], states, lines, self._sheet)
                yield from ((time, (index, value)) for time, value in zip(times, values, strict=True))

"""What a replay keeps of its rows for the report: an outline of all, and close-ups where alarms begin."""

from __future__ import annotations

from collections import defaultdict, deque
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from agent.events import Json
from agent.models.columns import Column, Floats, Ints
from agent.report.extremes import extremes, group_starts

if TYPE_CHECKING:
    from agent.engine import Judged

# The outline keeps two points a signal for each group of rows. Many signals share a budget, as they do on the page.
MOST_GROUPS, FEWEST_GROUPS, GROUPS_IN_ALL = 1000, 100, 50_000
CLOSE_UP_ROWS = 90  # on each side of an alarm's start
MAX_CLOSE_UPS = 60
PARTS = ("values", "expected", "spread")


class Points(NamedTuple):
    rows: Ints  # (n,)
    times: Floats  # (n,)
    data: Floats  # (n, 1 + signals, parts): the score comes first

    def at(self, rows: slice | Ints) -> Points:
        return Points(self.rows[rows], self.times[rows], self.data[rows])

    def then(self, later: Points) -> Points:
        """These points and later ones, which may have more signals."""
        data = np.full((len(self.rows) + len(later.rows), *later.data.shape[1:]), np.nan)
        data[: len(self.rows), : self.data.shape[1]], data[len(self.rows) :] = self.data, later.data
        return Points(np.append(self.rows, later.rows), np.append(self.times, later.times), data)


class CloseUp(NamedTuple):
    signal: str
    row: int
    points: Points | None = None  # None until the rows after the alarm's start have come


class Trace:
    """Of one stream. Its memory does not grow with the number of rows."""

    def __init__(self) -> None:
        self._columns: dict[str, Column] = {}
        self._outline = self._tail = Points(np.empty(0, np.intp), np.empty(0), np.empty((0, 1, len(PARTS))))
        self._waiting: list[Judged] = []
        self._rows = self._waiting_rows = 0
        self.groups = MOST_GROUPS
        self._group_rows = 1
        self._suspect = ""
        self._close_ups: deque[CloseUp] = deque(maxlen=MAX_CLOSE_UPS)

    def add(self, judged: Judged) -> None:
        # A capture comes a row or two at a time, and array work pays only on many.
        if self._waiting and judged.columns != self._waiting[-1].columns:
            self._absorb()
        self._waiting.append(judged)
        self._waiting_rows += len(judged.times)
        if self._waiting_rows >= 32:
            self._absorb()

    def as_json(self) -> Json:
        """The keys that the report reads from a snapshot's stream, beside the rules."""
        self._absorb()
        self._cut_close_ups(self._tail, last=True)
        close_ups = [
            {"times": points.times.tolist(), "signals": {signal: self._signal(signal, points.data[:, 0])}}
            for signal, _, points in self._close_ups
            if points
        ]
        _, times, data = self._outline
        signals = {name: self._signal(name, data[:, place]) for place, name in enumerate(self._columns, 1)}
        recent = {"times": times.tolist(), "score": _listed(data[:, 0, 0]), "signals": signals}
        return {"recent": recent, "close_ups": close_ups}

    def _signal(self, name: str, data: Floats) -> Json:
        parts: Json = {part: _listed(data[:, index]) for index, part in enumerate(PARTS)}
        if (labels := self._columns[name].labels) is not None:
            known = dict(enumerate(labels))
            parts["values"] = [known.get(code) for code in parts["values"]]
        return parts

    def _absorb(self) -> None:
        if not self._waiting:
            return
        points = self._points(self._waiting)
        for row, suspect in enumerate((name for judged in self._waiting for name in judged.suspect), self._rows):
            if suspect != self._suspect and suspect in self._columns:
                self._close_ups.append(CloseUp(suspect, row))
            self._suspect = suspect
        self._rows += self._waiting_rows
        self._waiting, self._waiting_rows = [], 0
        latest = self._tail.then(points)
        self._cut_close_ups(latest, last=False)
        self._tail = latest.at(np.arange(len(latest.rows))[-2 * CLOSE_UP_ROWS :])
        self._outline = self._outline.then(points)
        if len(self._outline.rows) > 4 * self.groups:
            self._thin()

    def _points(self, batches: list[Judged]) -> Points:
        self._columns |= {column.name: column for column in batches[0].columns}
        places = {name: place for place, name in enumerate(self._columns, 1)}
        at = [places[column.name] for column in batches[0].columns]
        data = np.full((self._waiting_rows, 1 + len(places), len(PARTS)), np.nan)
        data[:, 0, 0] = np.concatenate([judged.score for judged in batches])
        for index, part in enumerate(PARTS):
            data[:, at, index] = np.concatenate([getattr(judged, part) for judged in batches])
        times = np.concatenate([judged.times for judged in batches])
        return Points(self._rows + np.arange(len(times)), times, data)

    def _cut_close_ups(self, latest: Points, last: bool) -> None:
        for index, (signal, row, points) in enumerate(list(self._close_ups)):
            if points is None and (last or row + CLOSE_UP_ROWS <= self._rows):
                near = latest.at(np.flatnonzero(abs(latest.rows - row) <= CLOSE_UP_ROWS))
                place = 1 + list(self._columns).index(signal)
                self._close_ups[index] = CloseUp(signal, row, near._replace(data=near.data[:, [place]]))

    def _thin(self) -> None:
        """Each group of rows shrinks to its lowest and highest value, with what was expected at those two."""
        while self._rows > self.groups * self._group_rows:
            self._group_rows *= 2
        rows, times, data = self._outline
        starts = group_starts(rows // self._group_rows)
        ends = np.column_stack([starts, np.append(starts[1:], len(rows)) - 1]).ravel()
        kept = np.take_along_axis(data, extremes(data[:, :, 0], starts)[:, :, None], axis=0)
        self._outline = Points(rows[ends], times[ends], kept)


class Traces:
    def __init__(self) -> None:
        self._by_stream: dict[str, Trace] = defaultdict(Trace)

    def add(self, judged: Judged) -> None:
        trace = self._by_stream[judged.stream]
        signals = max(len(self._by_stream) * len(judged.columns), 1)
        trace.groups = min(max(GROUPS_IN_ALL // signals, FEWEST_GROUPS), MOST_GROUPS)
        trace.add(judged)

    def as_json(self, stream: str) -> Json:
        return self._by_stream.pop(stream, Trace()).as_json()


def _listed(numbers: Floats) -> list[float | None]:
    return [number if number == number else None for number in numbers.tolist()]

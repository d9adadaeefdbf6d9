"""One signal over time, thinned to what a chart can show. Each point that is kept is a real reading at its time."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from agent.detect.wording import word
from agent.events import Json
from agent.models.columns import Floats, Ints
from agent.report.rows import Rows

TIME, VALUE, EXPECTED, SPREAD, IS_THINNED = range(5)  # the columns of an array of points
SCORE = ""  # stands for a stream's score where a signal's name would
Key = tuple[str, str]  # a stream and a signal

POINTS_PER_BIN = 3
EVEN_PACE = 3  # rows are evenly paced if nine in ten steps are within this many times the median
GAP_STEPS = 10
SCORE_DECIMALS = 2
INSTANT_S = 0.001  # the precision of an alarm record's times


def thin(points: Floats, edges: Floats) -> Floats:
    """Of the points (n, 5) between each two edges: the lowest, the highest, and the last, which may hold for long."""
    if not len(points):
        return points
    points = points[np.argsort(points[:, TIME], kind="stable")]
    bins, values, rows = edges.searchsorted(points[:, TIME]), points[:, VALUE], np.arange(len(points))
    starts = np.flatnonzero(np.diff(bins, prepend=-1))
    sizes = np.diff(starts, append=len(points))
    kept = np.repeat(sizes <= POINTS_PER_BIN, sizes)
    lowest, highest = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    points[:, IS_THINNED] = np.maximum(points[:, IS_THINNED], ~kept & np.repeat(lowest < highest, sizes))
    lasts = starts + sizes - 1
    kept[lasts] = True
    for extreme in lowest, highest:
        found = np.minimum.reduceat(np.where(values == np.repeat(extreme, sizes), rows, len(points)), starts)
        kept[np.minimum(found, lasts)] = True
    return np.asarray(points[kept])


class Series:
    """Its memory is bounded by its edges, however many rows it is given."""

    def __init__(self, edges: Floats) -> None:
        self.labels: dict[str, int] = {}  # of a categorical signal, each with its value
        self._edges = self._first_edges = edges
        self._sums = np.zeros((2, len(edges) + 1))  # for each bin: its seconds with a value, and their integral
        self._parts, self._count = [np.empty((0, 5))], 0

    def add(self, points: Floats, labels: Sequence[str | bool] | None = None, are_rows: bool = True) -> None:
        if bool(labels) != bool(self.labels) and not np.isnan(points[:, VALUE]).all():
            # A signal's first values may have given it the wrong type. The type of its latest rows wins.
            if not are_rows and self._sums.any():
                return
            self.labels, self._parts, self._count = {}, [np.empty((0, 5))], 0
        if labels is not None:
            values = [self.labels.setdefault(word(label), len(self.labels)) for label in labels]
            points[:, VALUE] = np.array([*values, np.nan])[np.nan_to_num(points[:, VALUE], nan=-1).astype(int)]
        held_s = np.maximum(np.diff(points[:, TIME], append=points[-1, TIME]), 0) * ~np.isnan(points[:, VALUE])
        held_s *= are_rows  # the rows alone cover all the time
        bins = self._first_edges.searchsorted(points[:, TIME])
        for sums, weights in zip(self._sums, (held_s, held_s * np.nan_to_num(points[:, VALUE])), strict=True):
            sums += np.bincount(bins, weights, len(sums))
        self._parts.append(thin(points, self._edges))
        self._count += len(self._parts[-1])
        if self._count > 2 * POINTS_PER_BIN * len(self._edges):
            self.coarsen(self._edges)

    def coarsen(self, edges: Floats) -> None:
        self._edges, self._parts = edges, [thin(np.concatenate(self._parts), edges)]
        self._count = len(self._parts[0])

    @property
    def points(self) -> Floats:
        if len(self._parts) > 1:
            self.coarsen(self._edges)
        return self._parts[0]

    @property
    def readings(self) -> Floats:
        values = self.points[:, VALUE]
        return np.asarray(values[~np.isnan(values)])

    def mean(self, low_s: float, high_s: float) -> float | None:
        """Over time, and of all rows, not only those that are kept."""
        first, last = self._first_edges.searchsorted([low_s, high_s])
        seconds, integral = self._sums[:, first : last + 1].sum(axis=1).tolist()
        return float(integral / seconds) if seconds else None

    def between(self, low_s: float, high_s: float) -> Floats:
        """With the point before, whose value holds at the start."""
        first, last = self.points[:, TIME].searchsorted([low_s + INSTANT_S, high_s + INSTANT_S], "right")
        return self.points[max(first - 1, 0) : last]

    def as_json(self, judged_from_s: float, silences_s: Iterable[float]) -> Json:
        """Times are steps in ms, which compress well. A value does not hold into a silence."""
        points = self.points
        ended = np.unique(points[:, TIME].searchsorted(np.fromiter(silences_s, float) - INSTANT_S))
        ended = ended[ended > 0]
        points = _with_gaps(points, ended, points[ended - 1, TIME] + 3 * INSTANT_S)
        times, values, expected, spread, is_thinned = points.T.copy()
        spread[(times < judged_from_s) | np.isnan(values)] = np.nan  # nothing was judged against these
        expected[np.isnan(values)] = np.nan
        labels = sorted(self.labels)
        if labels:
            places = [labels.index(label) for label in self.labels]
            values = np.array([*places, np.nan])[np.nan_to_num(values, nan=-1).astype(int)]
        decimals = _decimals(self.readings, spread)
        return {
            "steps": np.diff(np.maximum.accumulate(np.round(times * 1000)).astype(int), prepend=0).tolist(),
            "values": [None if math.isnan(value) else _as_read(value) for value in values.tolist()],
            "expected": _rounded(expected, decimals),
            "spread": _rounded(spread, decimals),
            "thinned": is_thinned.astype(int).tolist(),
            "labels": labels or None,
            "decimals": decimals,
        }


def gather(runs: Iterable[Rows], series: Mapping[Key, Series], end_s: float) -> None:
    """Gives each series its rows. A line must not suggest readings across a gap in rows that come at an even pace."""
    ends: dict[str, tuple[float, float]] = {}  # each stream's last time, and its pace
    for rows in runs:
        wanted = (
            (series[rows.stream, name], labels, points)
            for name, labels, points in _points(rows)
            if (rows.stream, name) in series
        )
        if rows.extra_signal:
            for each, labels, points in wanted:
                each.add(points, labels, are_rows=False)
            continue
        last_s, pace_s = ends.get(rows.stream, (rows.times[0], np.inf))
        steps = np.diff(rows.times, prepend=last_s)
        if len(steps) > GAP_STEPS:
            usual_s, slow_s = np.quantile(steps, [0.5, 0.9]).tolist()
            pace_s = slow_s if 0 < slow_s <= EVEN_PACE * usual_s else np.inf
        ends[rows.stream] = rows.times[-1], pace_s
        gaps = np.flatnonzero(steps > GAP_STEPS * pace_s)
        for each, labels, points in wanted:
            each.add(_with_gaps(points, gaps, (rows.times - steps)[gaps] + pace_s), labels)
    for (stream, _), each in series.items():
        last_s, pace_s = ends.get(stream, (end_s, 0))
        if end_s - last_s > GAP_STEPS * pace_s:
            each.add(np.array([[last_s + pace_s, np.nan, np.nan, np.nan, 0]]))


def _points(rows: Rows) -> Iterator[tuple[str, list[str | bool] | None, Floats]]:
    """Of the score and of each signal, after its name and its labels."""

    def points(*cells: Floats) -> Floats:
        stacked = np.column_stack([rows.times, *cells, np.zeros(len(rows.times))])
        return np.where(np.isinf(stacked), np.nan, stacked)

    if not rows.extra_signal:
        yield SCORE, None, points(rows.score.round(SCORE_DECIMALS), np.full((len(rows.times), 2), np.nan))
    for j, column in enumerate(rows.columns):
        yield column.name, column.labels, points(rows.values[:, j], rows.expected[:, j], rows.spread[:, j])


def _with_gaps(points: Floats, before: Ints, times: Floats) -> Floats:
    gaps = np.full((len(times), 5), np.nan)
    gaps[:, TIME], gaps[:, IS_THINNED] = times, 0
    return np.insert(points, before, gaps, axis=0)


def _as_read(value: float) -> float:
    """Seven digits, or for a meter's large reading twelve."""
    short = float(f"{value:.7g}" if abs(value) < 1e5 else f"{value:.12g}")
    return int(short) if short.is_integer() and abs(short) < 1e15 else short


def _decimals(readings: Floats, spread: Floats) -> int:
    """Enough to tell expected values apart within the band, or without one within the signal's usual range."""
    bands = spread[spread > 0]
    sizes = [np.median(bands)] if len(bands) else []
    sizes += [np.ptp(np.quantile(readings, [0.05, 0.95])), np.abs(readings).max()] if len(readings) else []
    finest = next((size for size in sizes if size > 0), 1)
    return min(max(2 - math.floor(math.log10(finest)), 0), 12)


def _rounded(numbers: Floats, decimals: int) -> list[float | None] | None:
    if np.isnan(numbers).all():
        return None
    return [None if math.isnan(number) else number for number in numbers.round(decimals).tolist()]

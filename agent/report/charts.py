"""A signal over time, as SVG paths. Labels are left to HTML, so that they keep their size on any screen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agent.events import Json
from agent.models.columns import Flags, Floats
from agent.report.axes import Scale, Tick, value_ticks
from agent.report.extremes import extremes, group_starts

WIDTH, HEIGHT = 2000, 500
MOST_LABELS = 5


class Span(NamedTuple):
    start_s: float
    end_s: float
    signals: Sequence[str]


@dataclass(frozen=True)
class Chart:
    line: str
    band: str
    blamed: str  # the alarms that involve this signal
    others: str
    ticks: list[Tick]
    time: Scale
    scale: Scale | None  # None for categories
    summary: str


class Frame:
    """What a stream's charts share: their times, in order, and how finely they are drawn."""

    def __init__(self, times: Sequence[float], spans: Sequence[Span], groups: int, watched_from_s: float = 0) -> None:
        self._order = np.argsort(times, kind="stable")
        self.times = np.array(times, float)[self._order]
        self.scale = Scale(self.times[0], max(self.times[-1], self.times[0] + 1))
        self._warming_up = self.times < watched_from_s
        self._spans = [span for span in spans if span.end_s >= self.scale.low and span.start_s <= self.scale.high]
        shares = self.scale.shares(self.times)
        self._x = np.round(shares * WIDTH)
        self._starts = group_starts((shares * groups).astype(np.intp))
        steps = np.diff(shares, prepend=0)
        # A line must not suggest readings across a gap in the recording.
        self._after_gap = (steps > max(0.01, 10 * float(np.quantile(steps, 0.75))))[self._starts]

    def chart(self, name: str, series: Json, categorical: bool = False, scale: Scale | None = None) -> Chart | None:
        """`series` has "values", and perhaps "expected" and "spread". None if there is no value to draw."""
        if all(value is None for value in series["values"]):
            return None
        blamed = self._shading([span for span in self._spans if not name or name in span.signals])
        others = self._shading([span for span in self._spans if name and name not in span.signals])
        if categorical:
            line, ticks, summary = self._categories(series["values"])
            return Chart(line, "", blamed, others, ticks, self.scale, None, summary)
        values = self._column(series["values"])
        expected, spread = (self._column(series.get(part) or [None] * len(values)) for part in ("expected", "spread"))
        expected[self._warming_up | np.isnan(values)] = np.nan  # nothing was judged against these
        scale = scale or _scale(values, expected - spread, expected + spread)
        summary = f"{scale.text(np.nanmin(values))} to {scale.text(np.nanmax(values))}"
        band = self._band(expected - spread, expected + spread, scale)
        return Chart(self._line(values, scale), band, blamed, others, value_ticks(scale), self.scale, scale, summary)

    def _column(self, values: Sequence[float | None]) -> Floats:
        return np.array(values, float)[self._order]

    def _categories(self, values: Sequence[object]) -> tuple[str, list[Tick], str]:
        labels = sorted({value for value in values if value is not None}, key=str)
        codes = {label: float(code) for code, label in enumerate(labels)}
        scale = Scale(-0.4, len(labels) - 0.6)
        names = [str(label).lower() if isinstance(label, bool) else str(label) for label in labels]
        ticks = [Tick(scale.percent(code), name) for code, name in enumerate(names)]
        line = self._line(self._column([codes.get(value) for value in values]), scale, steps=True)
        return line, ticks[:: -(-len(ticks) // MOST_LABELS)], f"{len(labels)} value{'s' * (len(labels) > 1)}"

    def _line(self, values: Floats, scale: Scale, steps: bool = False) -> str:
        rows = extremes(values[:, None], self._starts)[:, 0]
        x, y = self._x[rows], _y(values[rows], scale)
        breaks = np.column_stack([self._after_gap, np.zeros_like(self._after_gap)]).ravel()
        return "".join(_path(x[run], y[run], steps) for run in _runs(~np.isnan(y), breaks))

    def _band(self, low: Floats, high: Floats, scale: Scale) -> str:
        bottom, top = _y(np.fmin.reduceat(low, self._starts), scale), _y(np.fmax.reduceat(high, self._starts), scale)
        x = np.round((self._x[self._starts] + np.maximum.reduceat(self._x, self._starts)) / 2)
        return "".join(
            _path(np.append(x[run], x[run][::-1]), np.append(top[run], bottom[run][::-1])) + "z"
            for run in _runs(~np.isnan(top), self._after_gap)
        )

    def _shading(self, spans: Sequence[Span]) -> str:
        """Even the shortest alarm gets a stripe wide enough to see."""
        shaded = np.zeros(WIDTH + 1, bool)
        for span in spans:
            start, end = (round(self.scale.percent(time) * WIDTH / 100) for time in span[:2])
            shaded[max(start - 2, 0) : end + 3] = True
        runs = _runs(shaded, np.zeros_like(shaded))
        return "".join(f"M{run.start} 0H{run.stop}V{HEIGHT}H{run.start}z" for run in runs)


def _scale(values: Floats, low: Floats, high: Floats) -> Scale:
    """Room for the values and most of the band. A wild reading, such as 65535, runs off the edge."""
    first, last = np.nanquantile(values, [0.005, 0.995], method="nearest")
    reach = 5 * (last - first) or np.inf
    bottom, top = max(np.nanmin(values), first - reach), min(np.nanmax(values), last + reach)
    if not np.isnan(low).all():
        room = (top - bottom) / 4 or np.inf
        bottom = max(min(bottom, np.nanquantile(low, 0.05)), bottom - room)
        top = min(max(top, np.nanquantile(high, 0.95)), top + room)
    return Scale.around(float(bottom), float(top), margin=0.06)


def _y(values: Floats, scale: Scale) -> Floats:
    return np.round((1 - scale.shares(values)) * HEIGHT)


def _runs(known: Flags, breaks: Flags) -> list[slice]:
    """The stretches of known points. A new one starts at each break."""
    starts = np.flatnonzero(known & (breaks | ~np.append(False, known[:-1])))
    stops = np.flatnonzero(known & (np.append(breaks[1:], True) | ~np.append(known[1:], False))) + 1
    return list(map(slice, starts.tolist(), stops.tolist()))


def _path(x: Floats, y: Floats, steps: bool = False) -> str:
    """In relative moves, which take half the bytes. A lone point becomes a dot."""
    moves = zip(np.diff(x).astype(int).tolist(), np.diff(y).astype(int).tolist(), strict=True)
    pattern = "{} 0 0 {}" if steps else "{} {}"
    rest = " ".join(pattern.format(dx, dy) for dx, dy in moves if dx or dy).replace(" -", "-")
    return f"M{x[0]:.0f} {y[0]:.0f}l{rest or '0 0'}"

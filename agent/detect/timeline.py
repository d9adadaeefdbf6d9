"""Samples at any pace become minutes, so that what is counted in time does not depend on the pace."""

from typing import NamedTuple

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import Columnar, filled, first, latest
from agent.detect.tuning import DAY_S, MINUTE_S
from agent.models.columns import Flags, Floats, Ints
from agent.models.state import schema

LONGEST_GAP_S = 30 * DAY_S  # a longer one is a clock being set
LONGEST_STEP_BACK_S = 600.0  # up to this, a sample is only out of order


class Trace(NamedTuple):
    """A run of samples, after the last one that came before it."""

    times: Floats
    values: Floats  # the last that were known,
    lost_s: Floats | None  # and since when they have been missing, if any has
    readings: Floats  # counted from the last full minute

    def passes(self, step_s: float) -> bool:
        return bool(self.times[0] // step_s < self.times[-1] // step_s)

    def edges(self, step_s: float) -> tuple[Floats, Ints]:
        """The multiples of `step_s` that it passes, and the sample in force just before each."""
        edges = np.arange(self.times[0] // step_s + 1, self.times[-1] // step_s + 1) * step_s
        return edges, np.searchsorted(self.times, edges) - 1

    def at(self, edges: Floats, samples: Ints) -> Floats:
        values: Floats = self.values[samples]
        if self.lost_s is not None:
            values[edges[:, None] - self.lost_s[samples] > tuning.BRIDGE_S] = np.nan
        return values

    def minutes(self) -> tuple[Floats, Ints, Floats, Floats]:
        """Those that it completes: their ends, the samples in force then, the values, and the readings that came."""
        edges, samples = self.edges(MINUTE_S)
        readings = self.readings[samples]
        readings[1:] -= self.readings[samples[:-1]]
        return edges, samples, self.at(edges, samples), readings


class Timeline(Columnar):
    """A value holds until the next sample. After a missing one it holds a little longer, to bridge a failed read."""

    saved = schema("time_s", "values", "lost_s", "readings")

    def __init__(self, width: int) -> None:
        self.time_s = -np.inf
        self.values, self.lost_s = np.full(width, np.nan), np.full(width, np.inf)
        self.readings = np.zeros(width)  # in the present minute

    def extend(self, times: Floats, values: Floats, fresh: Flags, step_s: float) -> Trace:
        """Takes samples up to the first that passes a multiple of `step_s`, or up to a jump of the clock."""
        if not -LONGEST_STEP_BACK_S <= times[0] - self.time_s <= LONGEST_GAP_S:
            self.time_s, self.values[:], self.lost_s[:] = float(times[0]), np.nan, np.inf
        rising = np.maximum.accumulate(np.concatenate(((self.time_s,), times)))
        count = min(int(rising.searchsorted((self.time_s // step_s + 1) * step_s)), len(times))
        if count > 1:
            steps = times[:count] - rising[:count]
            count = first((steps < -LONGEST_STEP_BACK_S) | (steps > LONGEST_GAP_S))
        times, values = rising[: count + 1], np.concatenate((self.values[None], values[:count]))
        known = values == values
        known[0] = self.lost_s == np.inf
        lost_s = None
        if not known.all():
            since_s = times[np.minimum(latest(known) + 1, count)]
            lost_s = np.where(known, np.inf, np.where(np.logical_or.accumulate(known), since_s, self.lost_s))
            values, self.lost_s = filled(values, known), lost_s[-1].copy()
        readings = np.concatenate((self.readings[None], fresh[:count])).cumsum(axis=0)
        self.time_s, self.values = float(times[-1]), values[-1].copy()
        before = int(times.searchsorted(self.time_s // MINUTE_S * MINUTE_S)) - 1
        self.readings = readings[-1] - (readings[before] if before >= 0 else 0)
        return Trace(times, values, lost_s, readings)

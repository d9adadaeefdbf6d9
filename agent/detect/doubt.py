"""A running test (CUSUM) for each of several rules: is it failing far more often than its record says?"""

import numpy as np

from agent.detect.arrays import first, tally, when_last
from agent.models.columns import Flags, Floats
from agent.models.state import Stateful, schema

BROKEN_RATE = 0.25  # what the test weighs a rule's own miss rate against


class Doubt(Stateful):
    """A miss adds 1 to a rule's `level`, and each time that it holds takes a little off."""

    saved = schema("level", "peak", "relief", "misses", "tries", "since")

    def __init__(self, places: int) -> None:
        self.level, self.peak, self.relief = np.zeros((3, places))
        self.misses, self.tries = np.zeros((2, places), np.intp)  # since the level was last zero
        self.since = np.zeros(places)  # the time of the first of those misses

    def watch(self, applies: Flags, broken: Flags, times: Floats, limits: Floats) -> int:
        """Takes rows (n, places) up to the first at which a level passes its limit, and returns that row, or n."""
        walk = self.level + np.cumsum(broken - self.relief * (applies & ~broken), axis=0)
        levels = walk - np.minimum(np.minimum.accumulate(walk), 0)
        row = first(np.logical_or.reduce(levels > limits, axis=1))
        levels, applies, broken, times = levels[: row + 1], applies[: row + 1], broken[: row + 1], times[: row + 1]
        misses, tries = tally(broken, levels <= 0, self.misses), tally(applies, levels <= 0, self.tries)
        self.since = when_last(broken & (misses == 1), times, self.since)
        self.level, self.misses, self.tries = levels[-1].copy(), misses[-1].copy(), tries[-1].copy()
        self.peak = np.maximum(self.peak, levels.max(axis=0))
        return row

    def carry(self, same: Flags, miss_rate: Floats) -> None:
        """Moves on to new rules; `same` (new, old) says which were there before."""
        self.level, self.since = same @ self.level, same @ self.since
        self.misses, self.tries = same @ self.misses, same @ self.tries
        rate = np.minimum(miss_rate, BROKEN_RATE / 2)
        self.relief = np.log((1 - rate) / (1 - BROKEN_RATE)) / np.log(BROKEN_RATE / rate)
        self.peak[:] = 0

    def clear(self) -> None:
        self.level[:] = self.peak[:] = self.misses[:] = self.tries[:] = 0

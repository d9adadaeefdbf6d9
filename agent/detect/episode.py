"""One deviation from its first row to its last: who is involved, and when it is over."""

import numpy as np

from agent.detect.arrays import PerSignal, first, tally
from agent.detect.evidence import CHANGE
from agent.detect.tune import K
from agent.models.columns import Flags, Floats

LONGEST_CALM = 96


class Episode(PerSignal):
    saved = ("rank", "former", "ceiling", "peak", "offset", "open", "age", "calm", "lull", "total", "since", "ended")

    def __init__(self, width: int) -> None:
        self.rank = np.zeros(width, np.intp)  # 1 for the prime suspect, 2 for the next to join; 0 if not involved
        self.peak = np.zeros((3, 4, width))  # the largest evidence so far
        self.former = np.zeros(width, bool)  # the last episode's suspects
        self.ceiling = np.full(width, np.inf)  # what is left of a jump must be less than this to count as over
        self.offset = np.zeros(width)  # the median residual of the last block
        self.open = False
        self.age = self.calm = self.lull = 0  # rows: in all, calm of late, and of the longest calm that did not last
        self.total = 0.0  # the sum of the short windows' scores
        self.since, self.ended = 0.0, -(1 << 30)  # the time of the onset; the row at which the last episode ended

    @property
    def suspects(self) -> Flags:
        involved: Flags = self.rank > 0
        return involved

    @property
    def order(self) -> list[int]:
        return sorted(np.flatnonzero(self.rank).tolist(), key=lambda signal: self.rank[signal])

    def begin(self, signal: int, row: int, since: float) -> None:
        """A fault that is back so soon comes and goes, so this time the calm must last longer."""
        gap = row - self.ended
        self.lull = gap + self.calm if gap < K.again and self.former[signal] else 0
        self.open, self.since, self.age, self.calm, self.total = True, since, 0, 0, 0.0
        self.peak[:] = self.offset[:] = 0

    def join(self, signal: int) -> None:
        self.rank[signal] = self.rank.max() + 1

    def end(self, row: int) -> None:
        self.open, self.ended, self.former = False, row, self.suspects
        self.rank[:], self.ceiling[:] = 0, np.inf

    def limits(self, limits: Floats) -> Floats:
        """A suspect's jump back is no fault, but what remains of its first jump is."""
        limits = limits.copy()
        limits[1:, CHANGE] = np.minimum(limits[1:, CHANGE], self.ceiling)
        limits[0, CHANGE] = np.where(self.suspects & (self.ceiling == np.inf), np.inf, limits[0, CHANGE])
        return limits

    def follow(self, ratios: Floats, present: Flags) -> int:
        """Takes the rows' evidence over its limits (n, 3, 4, d). Returns the row that ends the episode, or else n.

        The calm must outlast the lulls so far. Rows on which a suspect is missing say nothing.
        """
        by_window = (ratios * self.suspects).max(axis=(2, 3))
        short = by_window[:, :2].max(axis=1)
        age = self.age + 1 + np.arange(len(ratios))
        total = self.total + short.cumsum()
        # The long windows take a while to empty after a gross fault, whose end the short ones show clearly.
        quiet = (by_window.max(axis=1) < K.clear) | (short < np.minimum(K.clear, K.drop * total / age))
        known = (present | ~self.suspects).all(axis=1)
        calm = tally(quiet & known, ~quiet, self.calm)
        lull = np.maximum(np.maximum.accumulate(np.r_[self.calm, calm[:-1]] * ~quiet), self.lull)
        needed = np.maximum(np.minimum(K.calm + K.age * age, K.calmmax), np.minimum(K.lull * lull, LONGEST_CALM))
        over = first(calm >= needed)
        last = min(over, len(ratios) - 1)
        self.age, self.calm, self.lull, self.total = int(age[last]), int(calm[last]), int(lull[last]), total[last]
        return over

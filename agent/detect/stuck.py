"""`stuck`: a signal that normally moves has sent the very same value for far longer than it ever did."""

import numpy as np

from agent.detect import wording
from agent.detect.arrays import PerSignal, ranked, tally
from agent.detect.tune import K
from agent.detect.verdicts import Change, Finding
from agent.models.columns import Column, Flags, Floats, Ints

MIN_MOVES = 20  # before a signal counts as one that moves


class Stuck(PerSignal):
    """Only new readings count, not values that are held between them."""

    saved = ("last", "run", "since", "longest", "ended", "readings", "moves", "limit", "rank", "rails", "range")

    def __init__(self, columns: list[Column], sensitivity: float) -> None:
        self.columns, self.sensitivity = columns, sensitivity
        self.watched = np.zeros(len(columns), bool)
        width = len(columns)
        self.last, self.since = np.full((2, width), np.nan)  # the latest reading, and when it first came
        self.run = np.zeros(width, np.intp)  # how often it has been repeated
        self.longest, self.ended = np.zeros((2, 2, width), np.intp)  # the longest run, on record and so far
        self.readings, self.moves = np.zeros((2, width))
        self.limit = np.full((2, width), np.inf)  # these three: within the range, and at either end of it
        self.rails, self.range = np.full((2, 2, width), np.nan)  # lowest and highest value, on record and so far
        self.rank = np.zeros(width, np.intp)  # in which order the stuck signals stuck; 0 for the others

    def judge(self, values: Floats, fresh: Flags, times: Floats, frozen: bool) -> tuple[Flags, list[Change]]:
        """Returns which values (n, d) are stuck."""
        new = fresh & (values == values)
        known = np.concatenate((self.last[None], values))
        if not new.all():
            latest = np.maximum.accumulate(np.arange(1, len(known))[:, None] * new)
            known[1:] = np.take_along_axis(known, latest, axis=0)
        moved = new & (known[1:] != known[:-1])
        runs = tally(new & ~moved, moved, self.run)
        railed = (known <= self.rails[0]) | (known >= self.rails[1]) | (known == 0)
        limit = np.where(railed, self.limit[1], self.limit[0])
        stuck = (runs >= limit[1:]) & self.watched
        changes = self._changes(stuck, known[1:], runs, moved, times) if stuck.any() or self.rank.any() else []
        if not frozen:
            # A run that raised the alarm sets no record, unless it was a rest at the end of the range.
            before = np.concatenate((self.run[None], runs[:-1])) * moved
            np.maximum(
                self.ended[0],
                np.maximum.reduce(before * (~railed[:-1] & ((before < limit[:-1]) | ~self.watched))),
                out=self.ended[0],
            )
            np.maximum(self.ended[1], np.maximum.reduce(before * railed[:-1]), out=self.ended[1])
            np.fmin(self.range[0], np.fmin.reduce(values), out=self.range[0])
            np.fmax(self.range[1], np.fmax.reduce(values), out=self.range[1])
            self.readings += np.add.reduce(new & ~stuck)
            self.moves += np.add.reduce(moved)
        self.last, self.run, self.since = known[-1], runs[-1], self._since(moved, times)
        return stuck, changes

    def set_limits(self) -> None:
        """The more of its time a signal is flat, the less a flat stretch means."""
        self.longest = np.maximum(self.longest, self.ended)
        self.longest[1] = self.longest.max(axis=0)
        limit = np.maximum(K.stuckmin, K.stuck * (self.longest + 2) / self._moving) / self.sensitivity
        limit[1] = np.maximum(limit[1], K.rail * limit[0])
        limit = np.where(self.moves >= MIN_MOVES, np.maximum(limit, self.longest + 2), np.inf)
        self.limit = np.where(self.rank > 0, self.limit, limit)
        self.rails = np.where(self.run < 3, self.range, self.rails)

    def oddness(self, values: Floats) -> Floats:
        """(d,) how far each signal's flat stretch at the end of `values` exceeds its record; 0 if it does not."""
        run = (values[:-1] == values[-1])[::-1].cumprod(axis=0).sum(axis=0)
        odd: Floats = np.where(self.moves >= MIN_MOVES, run * self._moving**2, 0)
        return odd

    def accept(self) -> None:
        """A signal that may rest as long as this may rest for ever."""
        stuck = self.rank > 0
        self.longest[:, stuck], self.limit[:, stuck], self.rank[stuck] = 1 << 30, np.inf, 0

    @property
    def _moving(self) -> Floats:
        return (self.moves + 1) / (self.readings + 1)

    def _since(self, moved: Flags, times: Floats) -> Floats:
        since: Floats = np.where(moved.any(axis=0), times[::-1][moved[::-1].argmax(axis=0)], self.since)
        return since

    def _changes(self, stuck: Flags, values: Floats, runs: Ints, moved: Flags, times: Floats) -> list[Change]:
        changes = []
        for row in np.flatnonzero((stuck != np.vstack([self.rank > 0, stuck[:-1]])).any(axis=1)).tolist():
            self.rank = np.where(self.rank > 0, self.rank, self.rank.max() + 1) * stuck[row]
            if stuck[row].any():
                since = self._since(moved[: row + 1], times[: row + 1])
                changes.append(Change(row, "stuck", self._finding(values[row], runs[row], since)))
            else:
                changes.append(Change(row, "stuck", None, "recovered"))
        return changes

    def _finding(self, values: Floats, runs: Ints, since: Floats) -> Finding:
        order = ranked(self.rank)
        j, columns = order[0], [self.columns[signal] for signal in order]
        return wording.stuck(columns, float(values[j]), int(runs[j]) + 1, int(self.longest[0, j]), float(since[j]))

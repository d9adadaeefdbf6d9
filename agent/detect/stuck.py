"""`stuck`: a signal that normally moves has sent the very same value for far longer than it ever did."""

import numpy as np

from agent.detect import wording
from agent.detect.arrays import PerSignal, ranked, tally, when_last
from agent.detect.verdicts import Change, Finding
from agent.models.columns import Column, Flags, Floats, Ints
from agent.models.state import schema

FEWEST_MOVES = 20  # before a signal counts as one that moves
FEWEST_REPEATS = 15
RESTING = 25  # how many times longer a signal may stay at zero or at an end of its range: it is off, or saturated
FOR_EVER = 1 << 30


class Stuck(PerSignal):
    """Only new readings count, not values that are held between them."""

    saved = schema("last", "since", "run", "rank", "readings", "moves", "ended", "longest", "limits", "range", "ends")

    def __init__(self, columns: list[Column], sensitivity: float) -> None:
        self.columns, self.sensitivity = columns, sensitivity
        width = len(columns)
        self.last, self.since = np.full((2, width), np.nan)  # the latest reading, and when it first came
        self.run = np.zeros(width, np.intp)  # how often it has been repeated
        self.rank = np.zeros(width, np.intp)  # in which order the stuck signals stuck; 0 for the others
        self.readings, self.moves = np.zeros((2, width))
        # The longest runs so far, as of the last block, and as allowed: each while working and while at rest.
        self.ended, self.longest = np.zeros((2, 2, width), np.intp)
        self.limits = np.full((2, width), np.inf)
        self.range, self.ends = np.full((2, 2, width), np.nan)  # lowest and highest: so far, and as of the last block

    def judge(
        self, values: Floats, fresh: Flags, times: Floats, watched: Flags, frozen: bool
    ) -> tuple[Flags, list[Change]]:
        """Returns which values (n, d) are stuck."""
        new = fresh & (values == values)
        known = np.concatenate((self.last[None], values))
        if not new.all():
            known[1:] = np.take_along_axis(known, np.maximum.accumulate(np.arange(1, len(known))[:, None] * new), 0)
        moved = new & (known[1:] != known[:-1])
        stuck, changes = np.zeros(values.shape, bool), []
        if moved.all() and not self.run.any():
            self.since[:] = times[-1]
        else:
            runs = np.concatenate((self.run[None], tally(new & ~moved, moved, self.run)))
            resting = (known <= self.ends[0]) | (known >= self.ends[1]) | (known == 0)
            over = (runs >= np.where(resting, self.limits[1], self.limits[0])) & watched
            stuck = over[1:]
            if stuck.any() or self.rank.any():
                changes = self._changes(stuck, known[1:], runs[1:], moved, times)
            if not frozen:  # a run that raised the alarm sets no record, unless it was a rest
                counts = np.array((~(resting | over), resting))[:, :-1] & moved
                np.maximum(self.ended, (runs[:-1] * counts).max(axis=1), out=self.ended)
            self.run, self.since = runs[-1].copy(), when_last(moved, times, self.since)
        self.last[:] = known[-1]
        if not frozen:
            self.readings += np.add.reduce(new & ~stuck)
            self.moves += np.add.reduce(moved)
            np.fmin(self.range[0], np.fmin.reduce(values), out=self.range[0])
            np.fmax(self.range[1], np.fmax.reduce(values), out=self.range[1])
        return stuck, changes

    def set_limits(self) -> None:
        """The more of its time a signal is flat, the less a flat stretch means."""
        self.longest[:] = self.ended
        limits = np.maximum(FEWEST_REPEATS, 2 * (self.longest + 2) / self._moving) / self.sensitivity
        limits = np.maximum(limits, self.longest + 2)
        limits[1] = np.maximum(limits[1], RESTING * limits[0])
        np.copyto(self.limits, np.where(self.moves >= FEWEST_MOVES, limits, np.inf), where=self.rank == 0)
        np.copyto(self.ends, self.range, where=self.run < 3)  # a signal does not make an end by sticking there

    def flatness(self, values: Floats) -> Floats:
        """(d,) how odd it is for each signal to be as flat as it is at the end of `values` (n, d)."""
        run = (values[:-1] == values[-1])[::-1].cumprod(axis=0).sum(axis=0)
        return np.where(self.moves >= FEWEST_MOVES, run * self._moving**2, 0)

    def accept(self) -> None:
        """The stuck signals may rest for ever; and if they were not at rest, they may stand still anywhere."""
        stuck = self.rank > 0
        free = np.array((stuck & (self.last > self.ends[0]) & (self.last < self.ends[1]) & (self.last != 0), stuck))
        self.ended[free], self.limits[free], self.rank[:] = FOR_EVER, np.inf, 0

    @property
    def _moving(self) -> Floats:
        return (self.moves + 1) / (self.readings + 1)

    def _changes(self, stuck: Flags, values: Floats, runs: Ints, moved: Flags, times: Floats) -> list[Change]:
        changes = []
        for row in np.flatnonzero((stuck != np.vstack([self.rank > 0, stuck[:-1]])).any(axis=1)).tolist():
            self.rank = np.where(self.rank > 0, self.rank, self.rank.max() + 1) * stuck[row]
            if stuck[row].any():
                since = when_last(moved[: row + 1], times[: row + 1], self.since)
                changes.append(Change(row, "stuck", self._finding(values[row], runs[row], since)))
            else:
                changes.append(Change(row, "stuck", None, "recovered"))
        return changes

    def _finding(self, values: Floats, runs: Ints, since: Floats) -> Finding:
        order = ranked(self.rank)
        j, columns = order[0], [self.columns[signal] for signal in order]
        return wording.stuck(columns, float(values[j]), int(runs[j]) + 1, int(self.longest[0, j]), float(since[j]))

"""`pattern`: a reliable FGRI rule is broken far more often than its record allows."""

from collections.abc import Sequence

import numpy as np

from agent.detect import wording
from agent.detect.arrays import first, tally
from agent.detect.tune import K
from agent.detect.verdicts import Change, Finding
from agent.models.columns import Column, Flags, Floats
from agent.models.fgri import FGRI
from agent.models.state import Stateful

BROKEN_RATE = 0.25  # what the test weighs a rule's own miss rate against
KEPT_TO_CLEAR = 12
HELD_REFRESHES = 2
MEMORY_ROWS = 1 << 20


class Pattern(Stateful):
    """Each rule's `doubt` is a CUSUM test, counted in misses. The rules are a copy, as FGRI learns the fault too."""

    saved = (
        *("rules", "doubt", "misses", "tries", "since", "peak", "limits", "relief", "heads", "numeric"),
        *("record", "excused", "unsettled", "held", "raised", "kept", "age", "dropped"),
    )

    def __init__(self, columns: list[Column], model: FGRI, sensitivity: float) -> None:
        self.columns, self.sensitivity = columns, sensitivity
        self.rules = model.reliable()
        places, width = len(self.rules.ids), len(columns)
        self.watched = np.zeros(width, bool)
        self.heads = np.zeros(places, np.intp)
        self.excused = np.zeros(width)
        self.doubt, self.peak, self.since, self.relief = np.zeros(
            (4, places)
        )  # relief: what a kept rule takes off the doubt
        self.misses, self.tries = np.zeros((2, places), np.intp)  # since the doubt was last zero
        self.limits = np.full(places, np.inf)
        self.numeric = np.zeros(places, bool)  # whether the head is
        self.record = np.zeros(width)  # the largest doubt that came to nothing, by the head's signal
        self.unsettled = np.zeros((width, width), bool)  # signals whose relation was adopted, and may go either way
        self.raised, self.kept, self.age, self.held = -1, 0, 0, 0  # raised: the place of the broken rule
        self.dropped = False  # its signals were changed while it was raised

    def judge(self, values: Floats, times: Floats, upset: bool, frozen: bool) -> list[Change]:
        """While the plant is `upset`, a deviation already speaks for the numeric signals."""
        if self.dropped:
            self.dropped = False
            return [Change(0, "pattern", None, "recovered"), *self.judge(values, times, upset, frozen)]
        applies, broken = self.rules.check(values)
        if self.raised < 0 and not broken.any() and not self.doubt.any():
            return []
        if upset:
            applies, broken = applies & ~self.numeric, broken & ~self.numeric
        changes, start = [], 0
        while start < len(values):
            if self.raised < 0:
                row = start + self._watch(applies[start:], broken[start:], times[start:], frozen)
                change = Change(row, "pattern", self._finding(values[row])) if row < len(values) else None
            else:
                row = start + self._follow(applies[start:, self.raised], broken[start:, self.raised])
                change = Change(row, "pattern", None, "recovered") if row < len(values) else None
            changes += [change] if change else []
            start = row + 1
        return changes

    def end_block(self, rows: int, frozen: bool) -> bool:
        """Returns whether the broken rule's failure has been adopted: it has been seen far more often than the rule."""
        self.excused -= rows
        self.record *= 1 - rows / MEMORY_ROWS
        adopted = self.raised >= 0 and not frozen and self.age > 3 * self.rules.tested[self.raised]
        if adopted:
            self.accept()
        return bool(adopted)

    def refresh(self, model: FGRI, memory: Floats) -> None:
        """Takes over the model's present rules, unless one of the old is in doubt and needs a little longer."""
        self.held = self.held + 1 if (self.doubt > 2).any() else 0
        if self.raised >= 0 or 0 < self.held <= HELD_REFRESHES:
            return
        for k in np.flatnonzero(self.peak).tolist():
            signals = self._signals(k)
            self.record[signals[0]] = max(self.record[signals[0]], self.peak[k])
        self.peak[:] = 0
        old, self.rules = self.rules, model.reliable()
        same = (self.rules.ids[:, None] == old.ids) & (old.ids > 0)
        for name in "doubt", "since", "misses", "tries":
            setattr(self, name, same @ getattr(self, name))
        rate = np.minimum(self.rules.miss_rate, BROKEN_RATE / 2)
        self.relief = np.log((1 - rate) / (1 - BROKEN_RATE)) / np.log(BROKEN_RATE / rate)
        self.limits[:] = np.inf
        for k in range(len(self.rules)):
            head, *others = signals = self._signals(k)
            self.heads[k], self.numeric[k] = head, not self.columns[head].categorical
            if self.excused[signals].max() <= 0 and not self.unsettled[head, others].any():
                # A slow signal that crosses a bound stays across, so its misses are far from independent.
                least = K.pattern * (1 + K.patrest * memory[signals].max()) * (K.patnum if self.numeric[k] else 1)
                self.limits[k] = max(least, 2 * self.record[signals].max())

    def excuse(self, signals: Flags, rows: int) -> None:
        """FGRI has learned these signals' deviation, so for some rows its rules about them prove nothing."""
        self.excused[signals] = np.maximum(self.excused[signals], rows)
        for k in range(len(self.rules)):
            if signals[self._signals(k)].any():
                self.limits[k] = np.inf

    def accept(self) -> None:
        if self.raised >= 0:
            for k in np.flatnonzero(self.doubt > 1).tolist():
                head, body = self.rules.head_columns(k), self.rules.body_columns(k)
                self.unsettled[np.ix_(head, body)] = self.unsettled[np.ix_(body, head)] = True
            self.limits[:] = np.inf
            self._close()

    def inherit(self, old: "Pattern", sources: Sequence[int | None]) -> None:
        kept = [j for j, source in enumerate(sources) if source is not None]
        was = [source for source in sources if source is not None]
        self.record[kept], self.excused[kept] = old.record[was], old.excused[was]
        self.unsettled[np.ix_(kept, kept)] = old.unsettled[np.ix_(was, was)]
        if list(sources[: len(old.columns)]) == list(range(len(old.columns))):
            for name in set(self.saved) - {"record", "excused", "unsettled"}:
                setattr(self, name, getattr(old, name))
        else:
            self.dropped = old.raised >= 0

    def _watch(self, applies: Flags, broken: Flags, times: Floats, frozen: bool) -> int:
        """Returns the row that raises the alarm, or else n."""
        limits = np.where(self.watched[self.heads], self.limits / self.sensitivity, np.inf)
        walk = self.doubt + np.cumsum(broken - self.relief * (applies & ~broken), axis=0)
        doubt = walk - np.minimum(np.minimum.accumulate(walk), 0)
        row = first((doubt > limits).any(axis=1))
        doubt, applies, broken = doubt[: row + 1], applies[: row + 1], broken[: row + 1]
        clean = doubt <= 0
        misses, tries = tally(broken, clean, self.misses), tally(applies, clean, self.tries)
        began = broken & (misses == 1)
        self.since = np.where(began.any(axis=0), times[: row + 1][::-1][began[::-1].argmax(axis=0)], self.since)
        self.doubt, self.misses, self.tries = doubt[-1], misses[-1], tries[-1]
        if row < len(times):
            self.raised, self.kept, self.age = int((self.doubt / limits).argmax()), 0, 0
        elif not frozen:
            self.peak = np.maximum(self.peak, doubt.max(axis=0))
        return row

    def _follow(self, applies: Flags, broken: Flags) -> int:
        """Returns the row that clears the alarm, or else n. The rarer the misses were, the longer that takes."""
        kept = tally(applies & ~broken, broken, self.kept)
        row = first(kept >= KEPT_TO_CLEAR * (self.tries[self.raised] / self.misses[self.raised]) ** 1.5)
        self.kept, self.age = int(kept[-1]), self.age + int(broken.sum())
        if row < len(kept):
            self._close()
        return row

    def _close(self) -> None:
        self.raised = -1
        self.doubt[:] = self.peak[:] = self.misses[:] = self.tries[:] = 0

    def _signals(self, k: int) -> list[int]:
        return self.rules.head_columns(k) + self.rules.body_columns(k)

    def _finding(self, values: Floats) -> Finding:
        k, rules = self.raised, self.rules
        signals = self._signals(k)
        return wording.pattern(
            [self.columns[j] for j in signals],
            float(values[signals[0]]),
            rules.text(k, self.columns),
            int(self.misses[k]),
            int(self.tries[k]),
            float(rules.miss_rate[k]),
            float(self.since[k]),
        )

"""`pattern`: a reliable FGRI rule is broken far more often than its record allows."""

from collections.abc import Sequence

import numpy as np

from agent.detect import wording
from agent.detect.arrays import first, tally
from agent.detect.doubt import Doubt
from agent.detect.verdicts import Change, Finding
from agent.models.columns import Column, Flags, Floats
from agent.models.fgri import FGRI
from agent.models.state import Stateful, schema

FEWEST_MISSES = 10
KEPT_TO_CLEAR = 12
GRACE_REFRESHES = 2
MEMORY_ROWS = 1 << 20


class Pattern(Stateful):
    """The rules are a copy, because FGRI goes on learning, the fault included."""

    saved = schema(
        *("rules", "doubt", "limits", "heads", "record", "excused", "unsettled"),
        *("grace", "raised", "kept", "age"),
    )

    def __init__(self, columns: list[Column], model: FGRI, sensitivity: float) -> None:
        self.columns, self.sensitivity, self.rules = columns, sensitivity, model.reliable()
        places, width = len(self.rules.ids), len(columns)
        self.numeric = np.array([not column.categorical for column in columns])
        self.doubt = Doubt(places)
        self.limits, self.heads = np.full(places, np.inf), np.zeros(places, np.intp)
        self.record = np.zeros(width)  # the largest doubt that came to nothing, by the signal in the rule's head
        self.excused = np.zeros(width)  # rows for which rules about a signal raise nothing
        self.unsettled = np.zeros((width, width), bool)  # pairs whose relation has been accepted to go either way
        self.grace = 0  # refreshes for which a rule has been in doubt
        self.raised, self.kept, self.age = -1, 0, 0  # the broken rule's place, its holds in a row, and its misses

    def judge(self, values: Floats, times: Floats, watched: Flags) -> list[Change]:
        """Only a rule whose head is about a signal that is `watched` (d,) can raise the alarm."""
        changes = []
        applies, broken = self.rules.check(values)
        start = 0 if broken.any() or self.doubt.level.any() else len(values)
        while start < len(values):
            if self.raised < 0:
                limits = np.where(watched[self.heads], self.limits / self.sensitivity, np.inf)
                row = start + self.doubt.watch(applies[start:], broken[start:], times[start:], limits)
                if row < len(values):
                    self.raised, self.kept, self.age = int((self.doubt.level / limits).argmax()), 0, 0
                    changes.append(Change(row, "pattern", self._finding(values[row])))
            else:
                row = start + self._follow(applies[start:, self.raised], broken[start:, self.raised])
                if row < len(values):
                    self._close()
                    changes.append(Change(row, "pattern", None, "recovered"))
            start = row + 1
        return changes

    def refresh(self, model: FGRI, memory: Floats, rows: int) -> bool:
        """After so many `rows`, takes the model's present rules. Returns whether a broken rule has been adopted."""
        self.excused -= rows
        self.record *= 1 - rows / MEMORY_ROWS
        adopted = bool(self.raised >= 0 and self.age > 3 * self.rules.tested[self.raised])
        if adopted:  # the rule has now failed far more often than it was ever tested
            self.accept()
        # FGRI may drop a rule before the test is sure of its failure.
        self.grace = self.grace + 1 if (self.doubt.level > 2).any() else 0
        if self.raised < 0 and not 0 < self.grace <= GRACE_REFRESHES:
            np.maximum.at(self.record, self.heads, self.doubt.peak)
            old, self.rules = self.rules.ids, model.reliable()
            self.doubt.carry((self.rules.ids[:, None] == old) & (old != 0), self.rules.miss_rate)
            self._set_limits(memory)
        return adopted

    def excuse(self, signals: Flags, rows: int) -> None:
        """FGRI has learned these signals' deviation, so for some rows its rules about them prove nothing."""
        if signals.any():
            self.excused[signals] = np.maximum(self.excused[signals], rows)
            self.limits[[k for k in range(len(self.rules)) if signals[self._signals(k)].any()]] = np.inf

    def accept(self) -> None:
        if self.raised >= 0:
            for k in np.flatnonzero(self.doubt.level > 1).tolist():
                head, body = self.rules.head_columns(k), self.rules.body_columns(k)
                self.unsettled[np.ix_(head, body)] = self.unsettled[np.ix_(body, head)] = True
            self.limits[:] = np.inf
            self._close()

    def inherit(self, old: "Pattern", sources: Sequence[int | None]) -> None:
        kept = [j for j, source in enumerate(sources) if source is not None]
        was = [source for source in sources if source is not None]
        self.record[kept], self.excused[kept] = old.record[was], old.excused[was]
        self.unsettled[np.ix_(kept, kept)] = old.unsettled[np.ix_(was, was)]
        if list(sources[: len(old.columns)]) == list(range(len(old.columns))):  # the rules' columns are where they were
            for name in set(self.saved) - {"record", "excused", "unsettled"}:
                setattr(self, name, getattr(old, name))
            if self.raised >= 0 and not self.columns[self.heads[self.raised]].watched:
                self._close()

    def _set_limits(self, memory: Floats) -> None:
        """A slow signal that crosses a bound stays across, so its misses are far from independent."""
        needed = np.maximum(FEWEST_MISSES * (1 + 3 * memory), 2 * self.record)
        least = np.where(self.excused > 0, np.inf, needed).tolist()
        self.limits[:] = np.inf
        for k in range(len(self.rules)):
            self.heads[k], *others = signals = self._signals(k)
            if not self.unsettled[signals[0], others].any():
                self.limits[k] = max(least[signal] for signal in signals)
        self.limits[self.numeric[self.heads]] *= 3  # a deviation would say it better, so it gets time to

    def _follow(self, applies: Flags, broken: Flags) -> int:
        """Returns the row that clears the alarm, or else n. The rarer the misses were, the longer that takes."""
        kept = tally(applies & ~broken, broken, self.kept)
        self.kept, self.age = int(kept[-1]), self.age + int(broken.sum())
        return first(kept >= KEPT_TO_CLEAR * (self.doubt.tries[self.raised] / self.doubt.misses[self.raised]) ** 1.5)

    def _close(self) -> None:
        self.raised = -1
        self.doubt.clear()

    def _signals(self, k: int) -> list[int]:
        return self.rules.head_columns(k) + self.rules.body_columns(k)

    def _finding(self, values: Floats) -> Finding:
        k, signals = self.raised, self._signals(self.raised)
        return wording.pattern(
            [self.columns[j] for j in signals],
            float(values[signals[0]]),
            self.rules.text(k, self.columns),
            int(self.doubt.misses[k]),
            int(self.doubt.tries[k]),
            float(self.rules.miss_rate[k]),
            float(self.doubt.since[k]),
        )

"""Whether most of what a signal sends is being dropped.

The count rises by one for each reading that is dropped, and falls by one for each that is used. It gets far from zero
only while over half are dropped, and must come all the way back before the signal is well again.
"""

from math import inf

from agent.models.state import Stateful, schema

MOST_EXCESS = 32
FEWEST_RUNS = 3  # one unbroken run is an absence, which the cadence judges, and may be a habit
HABIT_TIMES, LONGEST_HABIT_S = 2.0, 6 * 3600.0  # a flaky sensor's spells end by themselves, and are news only once


class Drops(Stateful):
    saved = schema("excess", "runs", "since_s", "last_s", "why", "tolerated_s")

    def __init__(self) -> None:
        self.tolerated_s = 0.0
        self._end()

    def _end(self) -> None:
        self.excess = self.runs = 0
        self.since_s = inf  # the first drop of this spell
        self.last_s = -inf  # the last that showed most readings to be dropped
        self.why = ""

    def drop(self, now_s: float, why: str, in_a_row: bool = False) -> None:
        if not self.excess:
            self.since_s = now_s
        self.excess, self.why = min(self.excess + 1, MOST_EXCESS), why
        self.runs += not in_a_row
        if self.excess == MOST_EXCESS and self.runs >= FEWEST_RUNS:
            self.last_s = now_s

    def use(self) -> None:
        if self.excess > 1:
            self.excess -= 1
        else:
            self.tolerated_s = max(self.tolerated_s, min(HABIT_TIMES * self.lasted_s, LONGEST_HABIT_S))
            self._end()

    def accept(self) -> None:
        """This spell may last for ever."""
        self.since_s = inf

    @property
    def lasted_s(self) -> float:
        """For how long most readings have been dropped. Negative if they have not."""
        return self.last_s - self.since_s

    def shift(self, by_s: float) -> None:
        self.since_s, self.last_s = self.since_s + by_s, self.last_s + by_s

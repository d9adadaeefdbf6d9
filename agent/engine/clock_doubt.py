"""Whether the wall clock can be trusted. A Pi has no clock of its own, and boots at the time when it was last on."""

from math import inf

from agent.events import Now

STEP_S = 5.0  # a clock that is only being slewed never moves so far at once
LONGEST_DOUBT_S = 2 * 86400.0  # by then nobody is going to set it


class ClockDoubt:
    def __init__(self, now: Now) -> None:
        self.until_s = -inf  # epoch times up to this one are in doubt
        self._began_s, self._offset_s = now.mono, now.wall - now.mono

    @property
    def is_present(self) -> bool:
        return self.until_s == inf

    def begin(self) -> None:
        self.until_s = inf

    def end(self, now: Now) -> None:
        if self.is_present:
            self.until_s = now.mono + min(self._offset_s, now.wall - now.mono)

    def has_stepped(self, now: Now) -> bool:
        return abs(now.wall - now.mono - self._offset_s) > STEP_S

    def follow(self, now: Now) -> float:
        """Returns how far the clock has just been set, which ends the doubt."""
        step_s = now.wall - now.mono - self._offset_s if self.has_stepped(now) else 0.0
        if step_s or now.mono - self._began_s > LONGEST_DOUBT_S:
            self.end(now)
        self._offset_s = now.wall - now.mono
        return step_s

"""The rate at which a counter rises, across its resets."""

from math import nan

from agent.models.state import Stateful

SHORTEST_STEP_S = 0.2


class Counter(Stateful):
    saved = ("total", "at_s", "step_s")

    def __init__(self) -> None:
        self.total = nan
        self.at_s = 0.0
        self.step_s = 0.0

    def per_second(self, total: float, now_s: float) -> float:
        """NaN where this reading says nothing about the rate."""
        step_s, rise = now_s - self.at_s, total - self.total
        if rise < 0:
            # The next reading starts afresh: a meter that glitched to zero would otherwise seem to leap.
            self.total = nan
            return nan
        if rise >= 0 and 0 <= step_s < SHORTEST_STEP_S and self.step_s < 10 * SHORTEST_STEP_S:
            return nan  # a fast counter: let the rise add up
        self.total, self.at_s = total, now_s
        if not rise >= 0 or step_s <= 0:
            return nan
        # Readings that were held up on the way come late and then bunched, and neither gives the true rate.
        timely = not self.step_s or step_s >= self.step_s / 10
        if step_s >= SHORTEST_STEP_S:
            self.step_s = step_s
        return rise / step_s if timely and step_s >= SHORTEST_STEP_S else nan

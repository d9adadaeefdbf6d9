"""The rate at which a counter rises, across its resets."""

from math import inf, nan

from agent.models.state import Stateful, schema

SHORTEST_STEP_S = 0.2


class Counter(Stateful):
    saved = schema("total", "at_s", "step_s", "rise", "span_s")

    def __init__(self) -> None:
        self.total = nan
        self.at_s = 0.0
        self.step_s = 0.0
        self.rise = self.span_s = 0.0  # over the steps of the open row

    def end_row(self) -> None:
        self.rise = self.span_s = 0.0

    def interrupt(self) -> None:
        """The agent was not listening, and what the broker kept for it will come all at once."""
        self.total, self.step_s = nan, inf

    def per_second(self, total: float, now_s: float) -> float:
        """The rate over the whole of the open row. NaN where this reading says nothing about it."""
        step_s, rise = now_s - self.at_s, total - self.total
        if rise < 0:
            # The next reading starts afresh: a meter that glitched to zero would otherwise seem to leap.
            self.total = nan
            return nan
        if rise >= 0 and 0 <= step_s < SHORTEST_STEP_S:
            # A fast counter's rise adds up. After a long step, it belongs to the time before.
            if self.step_s >= 10 * SHORTEST_STEP_S:
                self.total = total
            return nan
        self.total, self.at_s = total, now_s
        if not (rise >= 0 and step_s > 0):
            return nan
        # Readings that were held up on the way come late and then bunched, and neither gives the true rate.
        timely = step_s >= self.step_s / 10
        self.step_s = step_s
        if not timely:
            return nan
        self.rise, self.span_s = self.rise + rise, self.span_s + step_s
        return self.rise / self.span_s

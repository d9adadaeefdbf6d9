"""What a broker kept during an outage comes all at once, and must not shrink to one period's row."""

from math import inf

from agent.align.signal import Signal

BUNCHED = 0.25  # of a signal's usual gap: a reading that comes sooner after the last was held up
ARRIVES_S = 60.0  # a backlog begins, and goes on, within this time


class Backlog:
    """Each held-up reading stands for one of its signal's usual gaps. A period's worth of them makes a row."""

    def __init__(self) -> None:
        self.until_s = -inf
        self._left_s = 0.0  # of the outage, which no row stands for yet
        self._covered_s: dict[Signal, float] = {}  # in the open row
        self._gaps_s: dict[Signal, float] = {}

    def expect(self, signals: list[Signal], outage_s: float, now_s: float) -> None:
        if now_s >= self.until_s:  # the bunched readings will shorten the mean
            self._gaps_s = {signal: signal.cadence.mean_gap_s for signal in signals}
        self._left_s = self._left_s * (now_s < self.until_s) + outage_s
        self.until_s, self._covered_s = now_s + ARRIVES_S, {}

    def overfills(self, signals: list[Signal], period_s: float, now_s: float) -> bool:
        """Whether new readings of these signals are too many for the open row."""
        for signal in signals:
            gap_s = self._gaps_s.get(signal) or period_s
            if signal.fresh and now_s - signal.set_s < BUNCHED * gap_s:
                self._covered_s[signal] = self._covered_s.get(signal, 0.0) + gap_s
        return max(self._covered_s.values(), default=0.0) >= 0.9 * period_s

    def take_row(self, period_s: float, now_s: float) -> bool:
        """False if there have been more rows than the outage can explain."""
        self._covered_s, self._left_s = {}, self._left_s - period_s
        if has_room := self._left_s > -2 * period_s:
            self.until_s = now_s + ARRIVES_S
        return has_room

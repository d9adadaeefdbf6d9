"""Time in which the agent did not run is no sensor's silence."""

SHORTEST_STALL_S = 10.0


class Stalls:
    """A driver ticks at each deadline, so an event that comes far later shows a stalled process.

    A table has no ticks between its rows. There a stall is a gap far longer than the usual one: the logger was off.
    """

    def __init__(self) -> None:
        self._usual_gap_s = 0.0

    def is_stall(self, gap_s: float, late_s: float) -> bool:
        """An event has come `gap_s` after the one before, and `late_s` after a deadline."""
        if late_s <= SHORTEST_STALL_S:
            return False
        plausible_s = max(SHORTEST_STALL_S, 3 * self._usual_gap_s)
        self._usual_gap_s = max(min(gap_s, plausible_s), 0.98 * self._usual_gap_s)
        return gap_s > plausible_s

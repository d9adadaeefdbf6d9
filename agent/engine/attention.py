"""Whether the agent has been listening. Time in which it was not is no sensor's silence."""

SWEEP_S = 2.0
SHORTEST_LAPSE_S = 10.0


class Attention:
    """A driver ticks at every sweep, so a far longer gap is a stalled process, or a hole in a history file."""

    def __init__(self, now_s: float) -> None:
        self.connected = True
        self.sweep_due_s = now_s
        self._swept_s = now_s
        self._usual_gap_s = SWEEP_S

    def sweep(self, now_s: float) -> float | None:
        """Start a sweep. Returns the seconds of listening since the last one, or None after a lapse."""
        gap_s, self._swept_s = now_s - self._swept_s, now_s
        self.sweep_due_s = (now_s // SWEEP_S + 1) * SWEEP_S
        plausible_s = max(SHORTEST_LAPSE_S, 3 * self._usual_gap_s)
        self._usual_gap_s = max(min(gap_s, plausible_s), 0.98 * self._usual_gap_s)
        return gap_s if gap_s <= plausible_s else None

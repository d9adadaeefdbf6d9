"""How near each signal has come to a monitor's limit, which answers "why did it not alarm?"."""

import numpy as np

from agent.detect.arrays import Columnar
from agent.detect.tuning import DAY_S
from agent.models.columns import Floats
from agent.models.state import schema

NOTABLE = 0.3  # a lower score is not worth the time that noting it takes


class Peaks(Columnar):
    """The latest score, and the highest of each of two days in turn."""

    saved = schema("latest", "scores", "times")

    def __init__(self, width: int) -> None:
        self.latest = np.full(width, np.nan)
        self.scores, self.times = np.zeros((2, 2, width))

    def note(self, times: Floats, scores: Floats, largest: Floats) -> None:
        """`scores` is (n, d), and `largest` has each step's largest."""
        self.latest[:] = scores[-1]
        notable = largest > NOTABLE
        if notable.any():
            days = times // DAY_S
            for day in sorted(set(days[notable].tolist())):
                steps, place = notable & (days == day), int(day % 2)
                part = np.fmin(np.fmax(scores[steps], 0), 1)
                highest = part.max(axis=0)
                higher = (highest > NOTABLE) & ((highest > self.scores[place]) | (self.times[place] // DAY_S != day))
                self.scores[place, higher], self.times[place, higher] = (
                    highest[higher],
                    times[steps][part.argmax(0)][higher],
                )

    def highest(self, signal: int, now_s: float) -> tuple[float, float] | None:
        """Since the start of yesterday, with its time."""
        peaks = zip(self.scores[:, signal].tolist(), self.times[:, signal].tolist(), strict=True)
        return max((peak for peak in peaks if peak[0] and now_s // DAY_S - peak[1] // DAY_S <= 1), default=None)

"""The latest rows: the block being judged, and enough of the past for the windows and for learning late."""

import numpy as np

from agent.detect.arrays import PerSignal, first
from agent.models.columns import Flags, Floats
from agent.models.state import schema

PAST = 66
BLOCK = 64
YOUNG_ROWS = 4096
SHORTEST_OUTAGE_S = 600


class Trail(PerSignal):
    """Rows [PAST, end) are the present block. The `previous` rows before them wait to be learned."""

    saved = schema("values", "residuals", "doubted", "times", "end", "length", "previous", "rows", "outage_s")
    shared = ("times",)

    def __init__(self, width: int) -> None:
        self.values = np.full((PAST + BLOCK, width), np.nan)
        self.residuals = np.full((PAST + BLOCK, width), np.nan)
        self.doubted = np.zeros((PAST + BLOCK, width), bool)  # stuck or suspect, and so not to be relied on
        self.times = np.zeros(PAST + BLOCK)
        self.end, self.length, self.previous, self.rows = PAST, BLOCK // 4, 0, 0
        self.outage_s = np.inf  # a pause between rows that is longer than this is one

    @property
    def room(self) -> int:
        return PAST + self.length - self.end

    @property
    def waiting(self) -> slice:
        return slice(PAST - self.previous, PAST)

    @property
    def renewal(self) -> int:
        """The rows between renewals of what is slow to change and costly to work out."""
        return self.previous if self.rows <= YOUNG_ROWS else 4 * BLOCK

    def until_outage(self, times: Floats) -> int:
        """How many of these next rows come before an outage."""
        if times.max() - min(times.min(), self.times[self.end - 1]) <= self.outage_s:
            return len(times)
        return first(np.diff(times, prepend=self.times[self.end - 1]) > self.outage_s)

    def latest(self, rows: int) -> slice:
        return slice(self.end - rows, self.end)

    def wipe(self, signals: Flags | np.bool_) -> None:
        """What these signals did is settled, and no longer evidence."""
        np.copyto(self.residuals, np.nan, where=signals)
        np.copyto(self.doubted, False, where=signals)

    def period_s(self, rows: slice) -> float:
        """The usual time between these rows. The longest gap is left out, as it may be an outage or a clock step."""
        gaps = np.abs(self.times[rows][1:] - self.times[rows][:-1])
        return float(gaps.sum() - gaps.max()) / (len(gaps) - 1)

    def next_block(self) -> None:
        """Short blocks at first, so that a young model keeps up."""
        longest_s = float(np.diff(self.times[PAST : self.end]).max())
        self.outage_s = max(SHORTEST_OUTAGE_S, 4 * longest_s, 0.95 * self.outage_s if self.previous else 0)
        for rows in self.values, self.residuals, self.doubted, self.times:
            rows[:PAST] = rows[self.end - PAST : self.end]
        self.end, self.previous = PAST, self.length
        self.length = BLOCK // (4 if self.rows < 256 else 2 if self.rows < 1024 else 1)

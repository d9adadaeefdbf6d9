"""The latest rows: the block being judged, and enough of the past for the windows and for learning late."""

import numpy as np

from agent.detect.arrays import Columnar
from agent.models.columns import Flags
from agent.models.state import schema

PAST = 66
BLOCK = 64


class Buffer(Columnar):
    """Rows [PAST, end) are the present block. The `previous` rows before them wait to be learned."""

    saved = schema("values", "residuals", "doubted", "times", "end", "length", "previous", "rows")
    shared = ("times",)

    def __init__(self, width: int) -> None:
        self.values = np.full((PAST + BLOCK, width), np.nan)
        self.residuals = np.full((PAST + BLOCK, width), np.nan)
        self.doubted = np.zeros((PAST + BLOCK, width), bool)  # at fault, and so not to be relied on
        self.times = np.zeros(PAST + BLOCK)
        self.end, self.length, self.previous, self.rows = PAST, BLOCK // 4, 0, 0

    @property
    def room(self) -> int:
        return PAST + self.length - self.end

    @property
    def waiting(self) -> slice:
        return slice(PAST - self.previous, PAST)

    def latest(self, rows: int) -> slice:
        return slice(self.end - rows, self.end)

    def wipe(self, signals: Flags) -> None:
        """What these signals did is settled, and no longer evidence."""
        np.copyto(self.residuals, np.nan, where=signals)

    def period_s(self, rows: slice) -> float:
        """The usual time between these rows. The longest gap is left out, as it may be an outage or a clock step."""
        gaps = np.abs(self.times[rows][1:] - self.times[rows][:-1])
        return float(gaps.sum() - gaps.max()) / (len(gaps) - 1)

    def next_block(self, is_leisurely: bool) -> None:
        """Short blocks at first, so that a young model keeps up. At leisure, they double at once."""
        for rows in self.values, self.residuals, self.doubted, self.times:
            rows[:PAST] = rows[self.end - PAST : self.end]
        self.end, self.previous = PAST, self.length
        usual = BLOCK // (4 if self.rows < 256 else 2 if self.rows < 1024 else 1)
        self.length = min(max(self.rows * is_leisurely, usual), BLOCK)

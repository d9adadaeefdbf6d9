"""The rows that all targets learn from: every recent one, and an ever thinner sample of the past."""

import numpy as np

from agent.models.columns import Floats
from agent.models.state import Stateful

GOLDEN = 0.6180339887498949


class Window(Stateful):
    """Rows lie in order of arrival. The first `learned` have been learned, and the rest wait for their block to fill."""

    saved = ("x", "y", "trust", "stamps", "size", "learned", "rows")

    def __init__(self, inputs: int, targets: int, capacity: int) -> None:
        self.x = np.zeros((inputs, capacity))
        self.y = np.zeros((targets, capacity))
        self.trust = np.zeros((targets, capacity), np.float32)  # 0 for a row that the target does not learn from
        self.stamps = np.zeros(capacity, np.int64)  # each row's number in the stream
        self.size = self.learned = self.rows = 0

    def append(self, x: Floats, y: Floats) -> None:
        end = self.size + x.shape[1]
        self.x[:, self.size : end] = x
        self.y[:, self.size : end] = y
        self.rows += x.shape[1]
        self.size = end

    def close_block(self, trust: Floats) -> None:
        self.trust[:, self.learned : self.size] = trust
        self.stamps[self.learned : self.size] = np.arange(self.rows - self.size + self.learned, self.rows)
        self.learned = self.size

    def make_room(self, rows: int) -> None:
        """When full, drops a quarter, so that a row's chance to stay is inversely proportional to its age."""
        capacity = len(self.stamps)
        if self.size + rows <= capacity:
            return
        stamps = self.stamps[: self.size]
        # Rows that no target learns from go first, so a long stretch of them does not empty the window.
        key = (self.rows - stamps) * (stamps * GOLDEN % 1)
        key[~self.trust[:, : self.size].any(axis=0)] = np.inf
        self.size = self.learned = capacity - capacity // 4
        kept = np.sort(np.argpartition(key, self.size)[: self.size])
        for array in self.x, self.y, self.trust, self.stamps:
            array[..., : self.size] = array.take(kept, axis=-1)

    @property
    def nbytes(self) -> int:
        return self.x.nbytes + self.y.nbytes + self.trust.nbytes + self.stamps.nbytes

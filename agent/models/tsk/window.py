"""The rows that all targets learn from: every recent one, and an ever thinner sample of the past."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from agent.models.columns import Floats, Ints
from agent.models.state import State, Stateful, schema
from agent.models.tsk.arrays import Reals

GOLDEN = 0.6180339887498949
BLUR = 1e-3  # of what a column spans within one block, which is far less than it spans in the window


class Window(Stateful):
    """Rows lie in order of arrival. Those after the first `learned` wait for their block to fill."""

    saved = schema("x", "y", "trust", "stamps", "size", "learned", "rows")

    def __init__(self, inputs: int, targets: int, capacity: int, is_compact: bool = False) -> None:
        """If it `is_compact`, it keeps values in single precision until some come that need more."""
        self.x: Reals = np.zeros((inputs, capacity), np.float32 if is_compact else np.float64)
        self.y: Reals = np.zeros((targets, capacity), self.x.dtype)
        self.trust = np.zeros((targets, capacity), np.float32)  # 0 for a row that the target does not learn from
        self.stamps = np.zeros(capacity, np.int64)  # each row's number in the stream
        self.size = self.learned = self.rows = 0

    def append(self, x: Floats, y: Floats) -> None:
        self._put(self.size, x, y)
        self.rows += x.shape[1]

    def _put(self, start: int, x: Reals, y: Reals) -> None:
        if self.x.dtype == np.float32 and _needs_double(np.concatenate((x, y))):
            self._cast(np.float64)
        self.size = start + x.shape[1]
        self.x[:, start : self.size], self.y[:, start : self.size] = x, y

    def _cast(self, dtype: DTypeLike) -> None:
        self.x, self.y = self.x.astype(dtype, copy=False), self.y.astype(dtype, copy=False)

    def inputs(self, rows: slice) -> Floats:
        """(F, n)"""
        return np.asarray(self.x[:, rows], np.float64)

    def targets(self, rows: slice) -> Floats:
        """(T, n)"""
        return np.asarray(self.y[:, rows], np.float64)

    def close_block(self, trust: Floats) -> None:
        self.trust[:, self.learned : self.size] = trust
        self.stamps[self.learned : self.size] = np.arange(self.rows - self.size + self.learned, self.rows)
        self.learned = self.size

    def make_room(self, rows: int) -> None:
        """Drops a quarter of the window if it cannot take this many more."""
        capacity = len(self.stamps)
        if self.size + rows <= capacity:
            return
        kept = self._survivors(capacity - capacity // 4)
        self.size = self.learned = len(kept)
        for array in self.x, self.y, self.trust, self.stamps:
            array[..., : self.size] = array.take(kept, axis=-1)

    def copy_from(self, source: "Window", inputs: Sequence[int | None], targets: Sequence[int | None]) -> None:
        """Fills a blank window with the rows that `source` has learned. A column without a source is missing."""
        kept = source._survivors(len(self.stamps) - len(self.stamps) // 4)
        self.learned = size = len(kept)
        self.rows = source.rows - source.size + source.learned
        self.stamps[:size] = source.stamps[kept]
        self._put(0, gather(source.x[:, kept], inputs), gather(source.y[:, kept], targets))
        self.trust[:, :size] = gather(source.trust[:, kept], targets, 0)

    def _survivors(self, count: int) -> Ints:
        """The rows to keep, in order. A row's chance is inversely proportional to its age."""
        if self.learned <= count:
            return np.arange(self.learned)
        stamps = self.stamps[: self.learned]
        draws = stamps * GOLDEN
        key = (self.rows - stamps) * (draws - np.floor(draws))
        # Rows that no target learns from go first, so that a long stretch of them does not empty the window.
        key[~self.trust[:, : self.learned].any(axis=0)] = np.inf
        return np.sort(np.argpartition(key, count)[:count])

    @property
    def nbytes(self) -> int:
        """At most."""
        return 8 * (self.x.size + self.y.size) + self.trust.nbytes + self.stamps.nbytes

    def restore(self, state: State) -> None:
        self._cast(np.float32 if state["x"]["dtype"] == np.dtype(np.float32).str else np.float64)
        super().restore(state)


def _needs_double(columns: Reals) -> bool:
    """Whether rounding would blur a column (C, n), as it does a large meter reading. A constant one has a span of 1."""
    spans = np.fmax.reduce(columns, axis=1, initial=-np.inf) - np.fmin.reduce(columns, axis=1, initial=np.inf)
    with np.errstate(over="ignore"):
        errors = np.abs(columns.astype(np.float32) - columns)
    return bool((errors > BLUR * np.where(spans > 0, spans, 1)[:, None]).any())


def gather(columns: Reals, sources: Sequence[int | None], missing: float = np.nan) -> Floats:
    return np.stack([np.full(columns.shape[1], missing) if source is None else columns[source] for source in sources])

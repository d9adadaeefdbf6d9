"""Fast Generalised Rule Induction (Stahl, Le, Badii and Gaber 2021): mine a window, then let new rows judge."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agent.models.columns import Column, Floats
from agent.models.fgri.describe import describe
from agent.models.fgri.grid import Grid
from agent.models.fgri.library import Library
from agent.models.fgri.mining import mine
from agent.models.fgri.records import LIVE
from agent.models.fgri.reliable import Reliable
from agent.models.fgri.schedule import Schedule
from agent.models.fgri.sentinel import PROBE_ROWS, Sentinel
from agent.models.fgri.settings import PRESETS, Settings
from agent.models.fgri.terms import UNUSED, Rows, as_rows
from agent.models.fgri.window import LONG_ROWS, Window, dependence
from agent.models.state import State, Stateful, schema

BLOCK = 128  # everything but buffering happens at multiples of this row, so batching cannot change the result
MAX_SIGNALS = 256


class FGRI(Stateful):
    """Descriptive rules, IF body THEN head, over any of a stream's signals."""

    saved = schema("window", "library", "schedule", "sentinel", "born", "unsorted")

    def __init__(self, columns: list[Column], settings: Settings = PRESETS["default"]) -> None:
        if len(columns) > MAX_SIGNALS:
            raise ValueError(f"FGRI takes at most {MAX_SIGNALS} signals, not {len(columns)}")
        self.columns, self.settings = columns, settings
        self.categorical = np.array([column.categorical for column in columns], bool)
        self.may_head = np.array([not settings.heads or column.name in settings.heads for column in columns], bool)
        self.window, self.library, self.schedule = Window(len(columns)), Library(len(columns), settings), Schedule()
        self.sentinel = Sentinel(self.categorical)
        self.born = 0  # rules that came to life since the last regular round
        self.unsorted = False  # the choice of rules to show is out of date

    @property
    def rows(self) -> int:
        return self.window.recent.written

    @property
    def revision(self) -> int:
        """Changes when the rules on show do, or which of them are the first ten."""
        return self.library.revision

    @property
    def nbytes(self) -> int:
        return self.window.nbytes + self.library.records.nbytes + self.sentinel.counts.nbytes

    def learn(self, X: ArrayLike) -> None:
        """X is (n, d): NaN is missing, and a category is its index in the column's labels."""
        X = np.asarray(X, float)
        if X.ndim != 2 or X.shape[1] != len(self.columns):
            raise ValueError(f"expected rows of shape (n, {len(self.columns)}), not {X.shape}")
        self._check_categories(X)
        done = 0
        while done < len(X):
            part = X[done : done + BLOCK - self.rows % BLOCK]
            self.window.recent.extend(as_rows(part))
            done += len(part)
            if self.rows % BLOCK == 0 and len(self.columns) > 1:
                self._end_block()

    def rules(self) -> list[dict[str, Any]]:
        """Best first."""
        return describe(self.library.shown(), self.columns, self.window.long.last())

    def reliable(self) -> Reliable:
        return Reliable(self.library.shown())

    def _check_categories(self, X: Floats) -> None:
        if self.categorical.any():
            codes = X[:, self.categorical]
            counts = [len(column.labels) for column in self.columns if column.labels is not None]
            if (wrong := (codes < 0) | (codes >= counts) | (codes > np.floor(codes))).any():
                column = self.columns[self.categorical.nonzero()[0][wrong.any(axis=0).argmax()]]
                raise ValueError(f"{column.name} is categorical: its values must be indices of its labels, or NaN")

    def _end_block(self) -> None:
        window, now = self.window, self.rows
        block, revision = window.recent.last(BLOCK), self.revision
        window.keep(block)
        born, refuted = self.library.judge(block, now, window.span)
        self.born += born
        mined = self._mine_as_paper() if self.settings.paper else self._mine_when_due(refuted)
        self.unsorted |= bool(born) or mined or self.revision != revision
        if self.unsorted and (self.settings.paper or self.schedule.choices.take(now)):
            self.unsorted = False
            self.library.choose((window.long if window.wandering else window.recent).last())

    def _mine_as_paper(self) -> bool:
        """The window grows until the Hoeffding bound lets rules be made from it, and then starts afresh."""
        long = self.window.long
        if long.size & (long.size - 1):  # try at each doubling
            return False
        if self._mine(long.last(), self.window.memory.astype(float)) or long.size == LONG_ROWS:
            long.size = 0
        return True

    def _mine_when_due(self, refuted: bool) -> bool:
        window, schedule, now = self.window, self.schedule, self.rows
        memory = window.memory.diagonal()
        if refuted and schedule.notice_refutation(now):
            window.cut()
        elif schedule.probe_due(now) and self.sentinel.differs(window.recent.last(PROBE_ROWS), memory):
            schedule.notice_shift(now)
        if since := schedule.rows_since_change(now):
            rows = window.recent.last(since)
            self._mine(rows, dependence(rows))
            return True
        if now < schedule.due or window.long.size < BLOCK:
            return False
        own = window.measure()
        if window.stride > 1 and schedule.rounds % 3 == 0:  # short events slip through a thinned window
            self._mine(window.recent.last(), dependence(window.recent.last()))
        self._mine(window.long.last(), own)
        schedule.plan(now, paid=self.born > 0.1 * int((self.library.rules["phase"] == LIVE).sum()))
        self.born = 0
        return True

    def _mine(self, rows: Rows, memory: Floats) -> int:
        """Returns the number of rules put on trial."""
        self.sentinel.remember(rows)
        mined = mine(Grid(rows, self.categorical), memory, self.may_head, self.settings, self.schedule.rounds)
        self.schedule.rounds += 1
        return self.library.admit(mined, rows, self.window, self.rows)

    def reshaped(
        self, columns: list[Column], sources: Sequence[int | None], settings: Settings | None = None
    ) -> "FGRI":
        """A model of other columns that keeps all that still applies. `sources`: each one's old index, or None."""
        model = FGRI(columns, settings or self.settings)
        old = np.array([UNUSED if source is None else source for source in sources], np.intp)
        model.window = self.window.reshaped(old)
        model.library = self.library.reshaped(old, model.may_head, model.settings)
        model.library.choose(model.window.long.last())
        model.schedule.restore(self.schedule.state())
        if None in sources or model.settings != self.settings:
            model.schedule.hurry(self.rows, 2 * BLOCK)
        return model

    def state(self) -> State:
        settings = asdict(self.settings) | {"heads": list(self.settings.heads)}
        return super().state() | {"columns": [asdict(column) for column in self.columns], "settings": settings}

    @classmethod
    def from_state(cls, state: State) -> "FGRI":
        model = cls([Column(**column) for column in state["columns"]], Settings(**state["settings"]))
        model.restore(state)
        return model

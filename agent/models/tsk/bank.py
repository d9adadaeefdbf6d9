"""Many TSK rule systems, one a target, learned together over one window of inputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agent.models.columns import Column, Flags, Floats, Ints
from agent.models.state import State, Stateful
from agent.models.tsk import reading
from agent.models.tsk.least_squares import Memory
from agent.models.tsk.premises import Inference
from agent.models.tsk.rulebase import Evaluation, RuleBase
from agent.models.tsk.settings import PRESETS, Settings
from agent.models.tsk.window import Window

LARGEST = 1e100  # anything larger counts as missing, so that squares stay finite
CHUNK_CELLS = 1 << 12  # targets × rows evaluated at once, which bounds the temporaries
RECENT_ROWS = 32  # what `forget` keeps


class Forecast(NamedTuple):
    """Both (n, T). The spread is the firing rules' root mean squared error on rows they had not yet learned.

    It is wider where an input that matters is missing, and infinite until a prediction has been tested.
    """

    mean: Floats
    spread: Floats


class Bank(Stateful):
    """The rules change only at fixed row counts, so it makes no difference how rows are split across calls."""

    saved = ("window", "rulebase", "learner", "until_update", "restarted")

    def __init__(self, categorical: Sequence[bool], allowed: Flags, settings: Settings = PRESETS["default"]) -> None:
        self.categorical = np.array(categorical, bool)
        self.allowed = np.array(allowed, bool)
        self.settings = settings
        targets, inputs = self.allowed.shape
        if not targets or not inputs or inputs != len(self.categorical):
            raise ValueError(
                "allowed needs a row for each target and a column for each input, and one of each at least"
            )
        terms = 1 + min(settings.max_inputs, int(self.allowed.sum(axis=1).max()))
        self.window = Window(inputs, targets, settings.window)
        self.rulebase = RuleBase(targets, terms, settings)
        self.learner = Memory(targets, inputs, terms, settings)
        self.until_update = settings.min_block
        self.restarted = 0  # the row at which a target last began from nothing
        self._refresh()

    def predict(self, X: Floats) -> Forecast:
        x, gaps = _columns(X, len(self.categorical))
        step = max(16, CHUNK_CELLS // len(self.allowed))
        if x.shape[1] <= step:
            return self._forecast(self.rulebase.evaluate(self._inference, x, gaps))
        return _joined([self.predict(X[start : start + step]) for start in range(0, len(X), step)])

    def learn(self, X: Floats, Y: Floats) -> Forecast:
        """Returns, for each row, what `predict` would have said just before it. A NaN in Y is not learned."""
        if len(Y) != len(X):
            raise ValueError(f"{len(X)} rows of inputs, but {len(Y)} of targets")
        parts, start = [], 0
        while start < len(X) or not parts:
            end = start + self.until_update
            parts.append(self.predict(X[start:end]))
            self.absorb(X[start:end], Y[start:end])
            start = end
        return _joined(parts)

    def absorb(self, X: Floats, Y: Floats) -> None:
        """Learns without predicting."""
        x, y = _columns(X, len(self.categorical))[0], _columns(Y, len(self.allowed))[0]
        if x.shape[1] != y.shape[1]:
            raise ValueError(f"{len(X)} rows of inputs, but {len(Y)} of targets")
        start = 0
        while start < x.shape[1]:
            rows = min(self.until_update, x.shape[1] - start)
            self.window.append(x[:, start : start + rows], y[:, start : start + rows])
            self.until_update -= rows
            start += rows
            if not self.until_update:
                self._update()

    @property
    def inputs(self) -> Ints:
        """(T, K): the columns that each target's consequents use, with −1 for none."""
        return self.rulebase.consequents.inputs[:, 1:]

    @property
    def nbytes(self) -> int:
        return self.window.nbytes + self.rulebase.nbytes + self.learner.nbytes

    def rules(self, t: int, columns: list[Column], target: Column) -> list[dict[str, Any]]:
        """The target's rules in the sensors' units, the one that covers most first."""
        active = np.flatnonzero(self.rulebase.premises.active[t])
        order = active[np.argsort(-self.rulebase.share[t, active], kind="stable")]
        return reading.describe(self.rulebase, self.window, t, order, columns, target)

    def explain(self, t: int, x: Floats, columns: list[Column], target: Column) -> str:
        """The text of the rule that fires most for this row."""
        inputs, gaps = _columns(x[None], len(self.categorical))
        firing = self._inference.firing(self._inference.memberships(inputs, gaps))
        return str(
            reading.describe(self.rulebase, self.window, t, firing[t].argmax(axis=0), columns, target)[0]["text"]
        )

    def forget(self, t: int) -> None:
        """The target drops its rules and all but its last few rows. It predicts as before until it has relearned."""
        window = self.window
        window.trust[t, : max(0, window.size - RECENT_ROWS)] = 0
        window.y[t, : max(0, window.size - RECENT_ROWS)] = np.nan
        rules = self.rulebase
        while rules.premises.active[t].sum() > 1:
            rules.retract(t, int(np.where(rules.premises.active[t], rules.share[t], np.inf).argmin()))
        rules.tested[t] = np.minimum(rules.tested[t], 1)
        rules.seen[t] = 0
        rules.adwin.clear(t, list(range(self.settings.max_rules)))
        self.learner.put(np.array([t]), Memory(1, len(self.categorical), self.inputs.shape[1] + 1, self.settings))
        self.restarted = window.rows
        self.until_update = min(self.until_update, self.settings.min_block)
        self._refresh()

    def reshaped(
        self,
        categorical: Sequence[bool],
        allowed: Flags,
        input_sources: Sequence[int | None],
        target_sources: Sequence[int | None],
        settings: Settings | None = None,
    ) -> "Bank":
        """A bank with other columns or settings. Each source is an index here, or None for something new."""
        bank = Bank(categorical, allowed, settings or self.settings)
        size = self.window.size
        x, y = (
            np.stack([np.full(size, np.nan) if source is None else values[source, :size] for source in sources])
            for values, sources in ((self.window.x, input_sources), (self.window.y, target_sources))
        )
        bank.absorb(x.T, y.T)
        return bank

    def restore(self, state: State) -> None:
        super().restore(state)
        self._refresh()

    def _refresh(self) -> None:
        self._inference = Inference(self.rulebase.premises)
        self._untested = np.where(self.rulebase.tested.any(axis=1), 0, np.inf)[:, None]

    def _forecast(self, evaluation: Evaluation) -> Forecast:
        spread = np.sqrt(self.rulebase.variance(evaluation) + self._untested)
        return Forecast(self.rulebase.consequents.in_units(evaluation.output).T, spread.T)

    def _update(self) -> None:
        window, rules, settings = self.window, self.rulebase, self.settings
        x, y = window.x[:, window.learned : window.size], window.y[:, window.learned : window.size]
        block = rules.evaluate(self._inference, x, bool(np.isnan(x).any()))
        trust, errors = rules.record(block, y)
        window.close_block(trust)
        self.learner.learn(rules, block, y, trust)
        if settings.drift_ratio < np.inf:
            rules.adwin.add(errors, y.shape[1])
            for t, rule, rows in rules.adwin.rises(self._inference.rules, settings.drift_delta, settings.drift_ratio):
                self.learner.drifted(rules, window, t, rule, rows)
                if rules.premises.lengths[t, rule]:
                    rules.retract(t, rule)
        if self.learner.adapt(rules, window, self.categorical, self.allowed) or self._untested.any():
            self._refresh()
        self.until_update = min(max((window.rows - self.restarted) // 8, settings.min_block), settings.max_block)
        window.make_room(self.until_update)


def _columns(rows: Floats, width: int) -> tuple[Floats, bool]:
    """The rows as columns (width, n), and whether any value is missing."""
    if rows.ndim != 2 or rows.shape[1] != width:
        raise ValueError(f"expected rows of {width} values, not an array of shape {rows.shape}")
    values = np.ascontiguousarray(rows.T, np.float64)
    if np.maximum.reduce(np.abs(values), axis=None, initial=0) < LARGEST:
        return values, False
    return np.where(np.abs(values) < LARGEST, values, np.nan), True


def _joined(parts: list[Forecast]) -> Forecast:
    return parts[0] if len(parts) == 1 else Forecast(*map(np.concatenate, zip(*parts, strict=True)))

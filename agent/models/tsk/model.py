"""One target's rules, for use as a library."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agent.models.columns import Column, Floats
from agent.models.state import State, Stateful
from agent.models.tsk.bank import Bank, as_columns
from agent.models.tsk.correction import LAGS, Correction
from agent.models.tsk.settings import PRESETS, Settings


class TSK(Stateful):
    """Learns fuzzy rules that predict a number from `n_features` others. NaN is a missing value.

    >>> X = np.random.default_rng(0).uniform(0, 10, (500, 2))
    >>> model = TSK(n_features=2, columns=[Column("speed"), Column("noise")], target=Column("flow"))
    >>> predictions = model.learn(X, 3 * X[:, 0] + 5)
    >>> [rule["text"] for rule in model.rules()]
    ['flow ≈ 3·speed + 5']
    """

    saved = ("bank", "correction")

    def __init__(
        self,
        n_features: int,
        settings: Settings = PRESETS["default"],
        columns: list[Column] | None = None,
        target: Column | None = None,
    ) -> None:
        """`columns` names the inputs and says which are categorical; by default they are numbers called x0, x1..."""
        self.columns = columns or [Column(f"x{j}") for j in range(n_features)]
        if len(self.columns) != n_features:
            raise ValueError(f"{n_features} features, but {len(self.columns)} columns")
        self.target = target or Column("y")
        self.bank = Bank([column.categorical for column in self.columns], np.ones((1, n_features), bool), settings)
        self.correction = Correction(settings.longest_block)

    def predict(self, X: ArrayLike) -> Floats:
        """(n,) from (n, n_features), each row as if it were the next. Changes nothing."""
        raw = self.bank.predict(np.asarray(X, np.float64)).mean[:, 0]
        return self.correction.predict(raw) if self.bank.settings.correction else raw

    def learn(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Returns, for each row, what `predict` would have said just before it. A row whose y is NaN is not learned."""
        bank = self.bank
        x, gaps = as_columns(np.asarray(X, np.float64), len(self.columns))
        y, unknown = as_columns(np.asarray(y, np.float64).reshape(-1, 1), 1, len(x.T))
        predictions = np.empty(len(x.T))
        start = 0
        while start < len(predictions):
            end = start + bank.until_update
            truth = y[:, start:end]
            evaluation = bank.evaluate(x[:, start:end], gaps)
            raw = evaluation.mean[0]
            if bank.settings.correction:
                raw = self.correction.learn(raw, self._errors(truth[0], raw, unknown))
            predictions[start:end] = raw
            if bank.feed(x[:, start:end], truth, evaluation) and bank.settings.correction:
                last = slice(max(0, bank.window.size - LAGS), bank.window.size)
                raw = bank.evaluate(bank.window.x[:, last], True).mean[0]
                self.correction.close_block(raw, self._errors(bank.window.y[0, last], raw, True))
            start = end
        return predictions

    def rules(self) -> list[dict[str, Any]]:
        return self.bank.rules(0, self.columns, self.target)

    def state(self) -> State:
        columns = [asdict(column) for column in (*self.columns, self.target)]
        return {"settings": asdict(self.bank.settings), "columns": columns, **super().state()}

    @classmethod
    def from_state(cls, state: State) -> "TSK":
        *columns, target = (Column(**column) for column in state["columns"])
        model = cls(len(columns), Settings(**state["settings"]), columns, target)
        model.restore(state)
        return model

    def _errors(self, y: Floats, raw: Floats, gaps: bool) -> Floats:
        """Bounded by the target's range, so that one wild value does not spoil the predictions after it."""
        then = self.bank.rulebase.consequents
        limit = then.ceiling[0, 0] - then.floor[0, 0]
        errors = np.minimum(np.maximum(y - raw, -limit), limit)
        return np.where(np.isnan(errors), 0, errors) if gaps else errors

"""One target's rules, for use as a library."""

from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from agent.models.columns import Column, Floats
from agent.models.state import State, Stateful, schema
from agent.models.tsk.bank import Bank, as_columns, check_rows
from agent.models.tsk.correction import LAGS, Correction
from agent.models.tsk.settings import PRESETS, Settings

MOST_FEATURES = 4096


class TSK(Stateful):
    """Learns fuzzy rules that predict a number from `n_features` others. NaN is a missing value.

    >>> X = np.random.default_rng(0).uniform(0, 10, (500, 2))
    >>> model = TSK(n_features=2, columns=[Column("speed"), Column("noise")], target=Column("flow"))
    >>> predictions = model.learn(X, 3 * X[:, 0] + 5)
    >>> [rule["text"] for rule in model.rules()]
    ['flow ≈ 3·speed + 5']
    """

    saved = schema("bank", "correction")

    def __init__(
        self,
        n_features: int,
        settings: Settings = PRESETS["default"],
        columns: list[Column] | None = None,
        target: Column | None = None,
    ) -> None:
        """`columns` names the inputs and says which are categorical; by default they are numbers called x0, x1..."""
        if not 1 <= n_features <= MOST_FEATURES:
            raise ValueError(f"n_features must be from 1 to {MOST_FEATURES}, not {n_features}")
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
        bank, correcting = self.bank, self.bank.settings.correction
        X, y = np.asarray(X, np.float64), np.asarray(y, np.float64).reshape(-1, 1)
        check_rows(X, len(self.columns), len(y))
        predictions = np.empty(len(X))
        start = 0
        while start < len(X):
            rows = slice(start, start + bank.until_update)
            columns, gaps = as_columns(np.concatenate((X[rows], y[rows]), axis=1))
            x, truth = columns[:-1], columns[-1:]
            evaluation = bank.evaluate(x, gaps)
            part, cut_short = evaluation.mean[0], False
            if correcting:
                part, cut_short = self.correction.learn(part, truth[0], gaps)
            if cut_short:
                x, truth = x[:, : len(part)], truth[:, : len(part)]
            predictions[start : start + len(part)] = part
            start += len(part)
            ended = bank.feed(x, truth, evaluation)
            if cut_short and not ended:
                bank.end_block()
            if correcting and (ended or cut_short):
                self._next_block()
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

    def _next_block(self) -> None:
        window, rules = self.bank.window, self.bank.rulebase
        last = slice(max(0, window.size - LAGS), window.size)
        raw = self.bank.evaluate(window.inputs(last), True).mean[0]
        span = float(rules.consequents.ceiling[0, 0] - rules.consequents.floor[0, 0])
        expected = float(rules.share[0] @ rules.mse[0]) * self.bank.until_update
        self.correction.next_block(raw, window.targets(last)[0], span, expected)

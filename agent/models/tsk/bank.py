"""Many TSK rule systems, one a target, learned together over one window of inputs."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from agent.models.columns import Column, Flags, Floats, Ints
from agent.models.state import State, Stateful, schema
from agent.models.tsk import reading
from agent.models.tsk.adwin import WHOLE
from agent.models.tsk.drift import distrust
from agent.models.tsk.learner import Roles
from agent.models.tsk.least_squares.learner import LeastSquares
from agent.models.tsk.paper.learner import PaperLearner
from agent.models.tsk.premises import Inference
from agent.models.tsk.rulebase import Evaluation, RuleBase
from agent.models.tsk.settings import PRESETS, Settings
from agent.models.tsk.table import UNUSED
from agent.models.tsk.window import Window, gather

LARGEST = 1e100  # anything larger counts as missing, so that squares stay finite
CHUNK_CELLS = 1 << 16  # targets × rules × rows predicted at once, which bounds the temporaries
LEISURELY_GROWTH = 3  # times the rows so far


class Forecast(NamedTuple):
    """Both (n, T). The spread is the firing rules' root mean squared error on rows they had not yet learned.

    It is wider where an input that matters is missing, and infinite until a prediction has been tested.
    """

    mean: Floats
    spread: Floats


class Bank(Stateful):
    """The rules change only between blocks of rows, whose ends do not depend on how rows are split across calls.

    >>> X = np.random.default_rng(0).uniform(0, 10, (500, 2))
    >>> bank = Bank(categorical=[False, False], allowed=np.ones((2, 2), bool))
    >>> bank.absorb(X, np.column_stack([X[:, 0] + X[:, 1], 3 * X[:, 1]]))
    >>> bank.predict(np.array([[4.0, 5.0]])).mean.round(1).tolist()
    [[9.0, 15.0]]
    """

    saved = schema("window", "rulebase", "learner", "until_update", "restarted")

    def __init__(
        self,
        categorical: Sequence[bool],
        allowed: Flags,
        settings: Settings = PRESETS["default"],
        in_premises: Sequence[bool] | None = None,
    ) -> None:
        """`allowed` (T, F) says which inputs each target may use, and `in_premises` (F,) which may follow an IF."""
        self.categorical = np.array(categorical, bool)
        self.allowed = np.array(allowed, bool)
        self.in_premises = np.ones_like(self.categorical) if in_premises is None else np.array(in_premises, bool)
        self.settings = settings
        targets, inputs = self.allowed.shape
        if not targets or not inputs or not inputs == len(self.categorical) == len(self.in_premises):
            raise ValueError(
                "allowed needs a row for each target and a column for each input, and one of each at least"
            )
        terms = 1 + min(settings.max_inputs, int(self.allowed.sum(axis=1).max()))
        self.window = Window(inputs, targets, settings.window, settings.compact)
        self.rulebase = RuleBase(targets, terms, settings)
        learner = LeastSquares if settings.learner == "least-squares" else PaperLearner
        self.learner = learner(
            self.rulebase, self.window, Roles(self.categorical, self.allowed, self.in_premises), settings
        )
        self.until_update = self.learner.block_rows(0)
        self.is_leisurely = False  # no prediction is needed soon, so blocks grow quickly to their full length
        self.restarted = 0  # the row at which a target last began from nothing
        self._refresh()

    def predict(self, X: Floats) -> Forecast:
        """From inputs (n, F), in which NaN is missing. Changes nothing."""
        check_rows(X, len(self.categorical), len(X))
        step = max(16, CHUNK_CELLS // (len(self.allowed) * max(self._inference.rules, self.inputs.shape[1])))
        starts = range(0, max(len(X), 1), step)
        return _joined([self._forecast(self.evaluate(*as_columns(X[start : start + step]))) for start in starts])

    def learn(self, X: Floats, Y: Floats) -> Forecast:
        """Returns, for each row, what `predict` would have said just before it. A NaN in Y (n, T) is not learned."""
        parts = []
        for x, gaps, y in self._blocks(X, Y):
            evaluation = self.evaluate(x, gaps)
            parts.append(self._forecast(evaluation))
            self.feed(x, y, evaluation)
        return _joined(parts) if parts else self.predict(X)

    def absorb(self, X: Floats, Y: Floats) -> None:
        """Learns without predicting."""
        for x, _, y in self._blocks(X, Y):
            self.feed(x, y)

    def evaluate(self, x: Floats, gaps: bool) -> Evaluation:
        """The rules at work on inputs (F, n) from `as_columns`."""
        return self.rulebase.evaluate(self._inference, x, gaps)

    def feed(self, x: Floats, y: Floats, evaluation: Evaluation | None = None) -> bool:
        """Takes at most `until_update` rows, as columns. Returns whether that ended a block.

        Their `evaluation`, if the caller has it, saves making it again.
        """
        self.window.append(x, y)
        self.until_update -= x.shape[1]
        if self.until_update:
            return False
        self.end_block(evaluation if self.window.size - self.window.learned == x.shape[1] else None)
        return True

    def end_block(self, evaluation: Evaluation | None = None) -> None:
        """Learns the rows that are waiting, of which there must be some."""
        drifted = self._learn_block(evaluation)
        if self.learner.adapt() or drifted or self._untested.any():
            self._refresh()
        self._await_block()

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

    def linearise(self, t: int, x: Floats, columns: list[Column]) -> tuple[str, Floats, Floats]:
        """At this row: the premise of the rule that fires most, and each input's (F,) slope and effect on the target.

        An effect is what one standard deviation of the input changes.
        """
        firing, then = self.evaluate(*as_columns(x[None])).firing[t, :, 0], self.rulebase.consequents
        used = (then.inputs[t] != UNUSED) & (then.gain[t, :, 0] > 0)
        slopes, effects = np.zeros((2, len(columns)))
        effects[then.inputs[t, used]] = (firing @ then.weights[t, : len(firing)] * then.unit[t, 0])[used]
        slopes[then.inputs[t, used]] = effects[then.inputs[t, used]] * then.gain[t, used, 0]
        return reading.premise(self.rulebase, self.window, t, int(firing.argmax()), columns), slopes, effects

    def shift(self, inputs: Floats, targets: Floats) -> None:
        """From now on the inputs (F,) and targets (T,) read this much higher, as after a recalibration."""
        then, premises = self.rulebase.consequents, self.rulebase.premises
        self.window.x += inputs[:, None]
        self.window.y += targets[:, None]
        premises.middles += inputs[premises.column][..., None]
        then.centre += inputs[then.inputs][..., None]
        for level in then.level, then.floor, then.ceiling:
            level += targets[:, None]
        self.learner.shift(inputs)
        self._refresh()

    def reshaped(
        self,
        categorical: Sequence[bool],
        allowed: Flags,
        input_sources: Sequence[int | None],
        target_sources: Sequence[int | None],
        settings: Settings | None = None,
        in_premises: Sequence[bool] | None = None,
    ) -> "Bank":
        """A bank with other columns or settings. Each source is an index here, or None for something new."""
        bank = Bank(categorical, allowed, settings or self.settings, in_premises)
        if (len(target_sources), len(input_sources)) != bank.allowed.shape:
            raise ValueError("every input and every target needs its source, or None")
        bank.window.copy_from(self.window, input_sources, target_sources)
        for t, origin in enumerate(target_sources):
            if origin is not None:
                columns = np.full(len(self.categorical) + 1, UNUSED)
                for column, source in enumerate(input_sources):
                    if source is not None and bank.allowed[t, column]:
                        columns[source] = column
                bank.rulebase.graft(t, self.rulebase, origin, columns)
        bank.restarted = bank.window.rows if None in target_sources else self.restarted
        bank.learner.inherit(self.learner, input_sources)
        bank.learner.adapt()
        bank._await_block()
        bank._refresh()
        waiting = slice(self.window.learned, self.window.size)
        x, y = self.window.inputs(waiting), self.window.targets(waiting)
        bank.absorb(gather(x, input_sources).T, gather(y, target_sources).T)
        return bank

    def restore(self, state: State) -> None:
        super().restore(state)
        self._refresh()

    def _blocks(self, X: Floats, Y: Floats) -> Iterator[tuple[Floats, bool, Floats]]:
        """The rows as columns, cut where the rules change. Each piece must be fed before the next is taken."""
        check_rows(X, len(self.categorical), len(Y))
        check_rows(Y, len(self.allowed), len(X))
        start = 0
        while start < len(X):
            rows = slice(start, start + self.until_update)
            yield *as_columns(X[rows]), as_columns(Y[rows])[0]
            start = rows.stop

    def _refresh(self) -> None:
        self._inference = Inference(self.rulebase.premises)
        self._untested = np.where(self.rulebase.tested.any(axis=1), 0, np.inf)[:, None]

    def _forecast(self, evaluation: Evaluation) -> Forecast:
        spread = np.sqrt(self.rulebase.variance(evaluation) + self._untested)
        return Forecast(evaluation.mean.T, spread.T)

    def _learn_block(self, block: Evaluation | None) -> bool:
        """Returns whether a rule has drifted."""
        window, rules, settings = self.window, self.rulebase, self.settings
        waiting = slice(window.learned, window.size)
        x, y = window.inputs(waiting), window.targets(waiting)
        block = block or self.evaluate(x, bool(np.isnan(x).any()))
        mse = rules.mse.copy()
        trust = rules.record(block, y, serial=settings.learner == "least-squares" and settings.drift_ratio < np.inf)
        window.close_block(trust)
        self.learner.learn(block, x, y, trust)
        if settings.drift_ratio == np.inf:
            return False
        watched = [*range(self._inference.rules), *([WHOLE] if self.learner.watches_whole else [])]
        drifts = rules.adwin.test(watched, settings.drift_delta, settings.drift_ratio)
        for t, drifted in drifts.items():
            premises, squares = rules.premises.take(np.array([t])), (y[t] - block.mean[t]) ** 2
            distrust(window, t, premises, drifted, block.firing[t], squares, mse[t, : self._inference.rules])
            for rule in drifted:
                self.learner.drifted(t, rule, x, y[t])
            age = min(window.trust[t, : window.size].sum(), settings.longest_block / 2)
            self.restarted = max(self.restarted, window.rows - int(age))
        return bool(drifts)

    def _await_block(self) -> None:
        age = self.window.rows - self.restarted
        least = min(LEISURELY_GROWTH * age, self.settings.longest_block) if self.is_leisurely else 0
        self.until_update = max(self.learner.block_rows(age), least)
        self.window.make_room(self.until_update)


def check_rows(rows: Floats, width: int, length: int) -> None:
    if rows.ndim != 2 or rows.shape[1] != width:
        raise ValueError(f"expected rows of {width} values, not an array of shape {rows.shape}")
    if len(rows) != length:
        raise ValueError(f"inputs and targets differ in length: {len(rows)} and {length} rows")


def as_columns(rows: Floats) -> tuple[Floats, bool]:
    """The rows as columns (width, n), and whether any value is missing."""
    values = np.ascontiguousarray(rows.T, np.float64)
    if np.maximum.reduce(np.abs(values), axis=None, initial=0) < LARGEST:
        return values, False
    return np.where(np.abs(values) < LARGEST, values, np.nan), True


def _joined(parts: list[Forecast]) -> Forecast:
    return parts[0] if len(parts) == 1 else Forecast(*map(np.concatenate, zip(*parts, strict=True)))

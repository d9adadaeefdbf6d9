"""What each numeric signal should read, by TSK rules over the other signals and the clock.

A signal's own previous value is no input: with it, a fault would predict itself from its second row on.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agent import config
from agent.detect import clock, wording
from agent.detect.arrays import TINY, average
from agent.detect.residual.buffer import Buffer
from agent.models import tsk
from agent.models.columns import Column, Flags, Floats
from agent.models.state import State, Stateful, schema
from agent.models.tsk.reading import formula

QUOTED_TERMS = 3


class Predictor(Stateful):
    """The inputs are this row, the previous row and the clock. A categorical signal's target stays empty."""

    saved = schema("bank", "span_s", "shift_s")

    def __init__(self, columns: list[Column], settings: config.Stream, local_time: clock.Clock) -> None:
        self.columns, self.local_time = columns, local_time
        self.shift_s = 0.0  # from the present time zone to the one that its rules were learned in
        self.numeric = np.array([not column.categorical for column in columns])
        others = ~np.eye(len(columns), dtype=bool)
        allowed = np.hstack([others, others, np.ones((len(columns), len(clock.COLUMNS)), bool)])
        # Premises speak only of this row, the hour and the weekend, so that a person can read them.
        plain = [True] * len(columns) + [False] * len(columns) + clock.PLAIN
        categorical = [column.categorical for column in self._inputs]
        # In a fleet, memory counts many times over.
        own = replace(bank_settings(settings.tsk, len(columns)), compact=bool(settings.fleet))
        self.bank = tsk.Bank(categorical, allowed, own, plain)
        self.span_s = 0.0  # the time that the learned rows cover
        self._admit_clock()

    def inputs(self, buffer: Buffer, rows: slice, values: Floats | None = None) -> Floats:
        """(n, F) for the buffer's rows. `values` (n + 1, d) stand in for those rows and the one before."""
        if values is None:
            values = buffer.values[rows.start - 1 : rows.stop]
        width = values.shape[1]
        inputs = np.empty((len(values) - 1, 2 * width + len(clock.COLUMNS)))
        inputs[:, :width], inputs[:, width : 2 * width] = values[1:], values[:-1]
        inputs[:, 2 * width :] = self.local_time.read(buffer.times[rows], self.shift_s)
        return inputs

    def predict(self, buffer: Buffer, rows: slice) -> tsk.Forecast:
        return self.bank.predict(self.inputs(buffer, rows))

    def predict_without(self, doubted: Flags, baseline: Floats, buffer: Buffer, rows: slice) -> tsk.Forecast:
        """With the doubted values, (d,) or (n + 1, d), replaced by what they should be, so that they spoil nothing."""
        wider = slice(rows.start - 1, rows.stop)
        values = np.where(doubted, self.predict(buffer, wider).mean + baseline, buffer.values[wider])
        return self.bank.predict(self.inputs(buffer, rows, values))

    def learn(self, buffer: Buffer, values: Floats, outliers: Flags) -> None:
        """Learns the waiting rows, with `values` (n + 1, d) in place of them and the one before."""
        rows = buffer.waiting
        self.bank.absorb(self.inputs(buffer, rows, values), np.where(self.numeric & ~outliers, values[1:], np.nan))
        if self.span_s < clock.NEEDED_S[-1]:
            self.span_s += buffer.previous * buffer.period_s(rows)
            self._admit_clock()

    def shift(self, signal: int, offset: float) -> None:
        """From now on the signal reads `offset` higher, in its own rules and in those of the others."""
        offsets = offset * (np.arange(len(self.columns)) == signal)
        self.bank.shift(np.concatenate([offsets, offsets, np.zeros(len(clock.COLUMNS))]), offsets)

    def rule(self, signal: int, buffer: Buffer, expected: float, band: float, resolution: float) -> str:
        """The rules at work on the latest row as one, whose formula gives `expected` there to within `resolution`.

        It names a few signals as they read now. The previous row and the clock are folded into those and the constant.
        """
        inputs, width = self.inputs(buffer, buffer.latest(1))[0], len(self.columns)
        premise, slopes, effects = self.bank.linearise(signal, inputs, self._inputs)
        slopes, effects = (each[:width] + each[width : 2 * width] for each in (slopes, effects))
        sizes = np.abs(effects) * (inputs[:width] == inputs[:width])
        main = [j for j in np.argsort(-sizes)[:QUOTED_TERMS].tolist() if sizes[j] > max(0.1 * sizes.max(), resolution)]
        terms = [(self.columns[j], float(slopes[j]), float(inputs[j])) for j in main]
        column = self.columns[signal]
        value = formula(terms, expected, resolution) if terms else wording.constant(expected, band, column, resolution)
        text = f"{column.name} ≈ {value}"
        return f"IF {premise} THEN {text}" if premise else text

    def inputs_of(self, signal: int) -> list[int]:
        """The other signals that its rules use, in this row or the one before."""
        width = len(self.columns)
        return sorted({j % width for j in self.bank.inputs[signal].tolist() if 0 <= j < 2 * width})

    @property
    def has_inputs(self) -> Flags:
        """(d,) whether its rules use another signal, and not the clock alone."""
        return np.asarray(((self.bank.inputs >= 0) & (self.bank.inputs < 2 * len(self.columns))).any(axis=1))

    def main_input(self, signal: int) -> int | None:
        """The other signal that its rules depend on most, over all that they cover."""
        then, width = self.bank.rulebase.consequents, len(self.columns)
        effects, inputs = np.zeros(width), then.inputs[signal]
        others = (inputs >= 0) & (inputs < 2 * width)
        np.add.at(effects, inputs[others] % width, (self.bank.rulebase.share[signal] @ then.weights[signal])[others])
        return int(np.abs(effects).argmax()) if effects.any() else None

    def remembered(self, inputs: list[int], signal: int, skipped_rows: float) -> tuple[Floats, Floats]:
        """The inputs (k, N) and the signal (N,) in the rows of TSK's window, but for the latest `skipped_rows`."""
        window = self.bank.window
        y = window.y[signal, : window.learned]
        kept = np.flatnonzero((y == y) & (window.stamps[: window.learned] < window.rows - skipped_rows))
        return window.x[inputs][:, kept].astype(float), y[kept].astype(float)

    def past_errors(self, skipped_rows: float) -> Floats:
        """(d,) the mean error of today's rules on the rows of TSK's window, but for the latest `skipped_rows`."""
        window = self.bank.window
        rows = slice(int(window.stamps[: window.learned].searchsorted(window.rows - skipped_rows)))
        if not rows.stop:
            return np.zeros(len(self.columns))
        errors = np.abs(window.targets(rows).T - self.bank.predict(window.inputs(rows).T).mean)
        ages = float(window.rows) - window.stamps[rows, None]  # as weights, since the window thins out with age
        return average(ages * errors) / (average(ages + 0 * errors) + TINY)

    def rules(self) -> dict[str, list[dict[str, Any]]]:
        inputs, seen = self._inputs, self.bank.rulebase.seen
        numeric = [(j, column) for j, column in enumerate(self.columns) if not column.categorical]
        return {column.name: self.bank.rules(j, inputs, column) if seen[j] else [] for j, column in numeric}

    def inherit(self, old: "Predictor", sources: Sequence[int | None]) -> None:
        self.span_s, self.shift_s = old.span_s, old.shift_s
        width = len(old.columns)
        before = [None if source is None else width + source for source in sources]
        inputs = [*sources, *before, *range(2 * width, 2 * width + len(clock.COLUMNS))]
        new = self.bank
        new.allowed[:, -len(clock.COLUMNS) :] = True  # the bank sizes its arrays by what is allowed
        self.bank = old.bank.reshaped(
            new.categorical.tolist(), new.allowed, inputs, sources, new.settings, new.in_premises.tolist()
        )
        self._admit_clock()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._admit_clock()

    @property
    def _inputs(self) -> list[Column]:
        before = [replace(column, name=f"previous {column.name}") for column in self.columns]
        hour, *others = clock.COLUMNS
        hour = replace(hour, name=f"{hour.name}{self.shift_s / 3600:+g}") if self.shift_s else hour
        return [*self.columns, *before, hour, *others]

    def _admit_clock(self) -> None:
        self.bank.allowed[:, -len(clock.COLUMNS) :] = clock.usable(self.span_s)


def bank_settings(settings: config.Tsk, width: int) -> tsk.Settings:
    preset = replace(tsk.PRESETS[settings.preset], max_rules=settings.max_rules, max_inputs=8)
    if settings.preset != "default":
        return replace(preset, k=settings.k, alpha=settings.alpha, delta=settings.delta, tau=settings.tau)
    return replace(
        preset,
        max_literals=4,
        window=768 if width <= 4 else min(256 * width, 2048),
        min_block=16,
        serial_patience=1.0,  # no correction by recent error makes up for a late review here
        block_growth=0.125,
        max_block=256,
        significance=3.0,  # an input chosen by chance would pass its faults on
        reach=3.0,  # a relation is expected to hold well outside the range seen
        drift_ratio=np.inf,  # rising errors are evidence, and no reason to drop a rule
    )

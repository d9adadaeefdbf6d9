"""What each numeric signal should read, by TSK rules over the other signals and the clock.

A signal's own previous value is no input: with it, a fault would predict itself from its second row on.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agent import config
from agent.detect import clock
from agent.detect.trail import Trail
from agent.models import tsk
from agent.models.columns import Column, Flags, Floats
from agent.models.state import State, Stateful, schema


class Expectation(Stateful):
    """The inputs are this row, the previous row and the clock. A categorical signal's target stays empty."""

    saved = schema("bank", "span_s")

    def __init__(self, columns: list[Column], settings: config.Tsk, timezone: str) -> None:
        self.columns, self.timezone = columns, timezone
        self.numeric = np.array([not column.categorical for column in columns])
        others = ~np.eye(len(columns), dtype=bool)
        allowed = np.hstack([others, others, np.ones((len(columns), len(clock.COLUMNS)), bool)])
        # Premises speak only of this row, the hour and the weekend, so that a person can read them.
        plain = [True] * len(columns) + [False] * len(columns) + clock.PLAIN
        categorical = [column.categorical for column in self._inputs]
        self.bank = tsk.Bank(categorical, allowed, _bank_settings(settings, len(columns)), plain)
        self.span_s = 0.0  # the time that the learned rows cover
        self._admit_clock()

    def inputs(self, trail: Trail, rows: slice, values: Floats | None = None) -> Floats:
        """(n, F) for the trail's rows. `values` (n + 1, d) stand in for those rows and the one before."""
        if values is None:
            values = trail.values[rows.start - 1 : rows.stop]
        width = values.shape[1]
        inputs = np.empty((len(values) - 1, 2 * width + len(clock.COLUMNS)))
        inputs[:, :width], inputs[:, width : 2 * width] = values[1:], values[:-1]
        inputs[:, 2 * width :] = clock.read(trail.times[rows], self.timezone)
        return inputs

    def predict(self, trail: Trail, rows: slice) -> tsk.Forecast:
        return self.bank.predict(self.inputs(trail, rows))

    def predict_without(self, doubted: Flags, baseline: Floats, trail: Trail, rows: slice) -> tsk.Forecast:
        """With the doubted values, (d,) or (n + 1, d), replaced by what they should be, so that they spoil nothing."""
        wider = slice(rows.start - 1, rows.stop)
        values = np.where(doubted, self.predict(trail, wider).mean + baseline, trail.values[wider])
        return self.bank.predict(self.inputs(trail, rows, values))

    def learn(self, trail: Trail, sound: Flags) -> None:
        """Learns the waiting rows of the signals that are `sound` (d,); the others count as missing."""
        rows = trail.waiting
        values = np.where(sound, trail.values[rows.start - 1 : rows.stop], np.nan)
        self.bank.absorb(self.inputs(trail, rows, values), np.where(self.numeric, values[1:], np.nan))
        if self.span_s < clock.NEEDED_S[-1]:
            self.span_s += trail.previous * trail.period_s(rows)
            self._admit_clock()

    def shift(self, signal: int, offset: float) -> None:
        """From now on the signal reads `offset` higher, in its own rules and in those of the others."""
        offsets = offset * (np.arange(len(self.columns)) == signal)
        self.bank.shift(np.concatenate([offsets, offsets, np.zeros(len(clock.COLUMNS))]), offsets)

    def rule(self, signal: int, trail: Trail) -> str:
        """The rule that fires most on the latest row."""
        inputs = self.inputs(trail, trail.latest(1))[0]
        return self.bank.explain(signal, inputs, self._inputs, self.columns[signal])

    def rules(self) -> dict[str, list[dict[str, Any]]]:
        inputs, seen = self._inputs, self.bank.rulebase.seen
        numeric = [(j, column) for j, column in enumerate(self.columns) if not column.categorical]
        return {column.name: self.bank.rules(j, inputs, column) if seen[j] else [] for j, column in numeric}

    def inherit(self, old: "Expectation", sources: Sequence[int | None]) -> None:
        self.span_s = old.span_s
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
        return [*self.columns, *before, *clock.COLUMNS]

    def _admit_clock(self) -> None:
        self.bank.allowed[:, -len(clock.COLUMNS) :] = clock.usable(self.span_s)


def _bank_settings(settings: config.Tsk, width: int) -> tsk.Settings:
    preset = replace(tsk.PRESETS[settings.preset], max_rules=settings.max_rules, max_inputs=8, max_literals=4)
    if settings.preset != "default":
        return preset
    narrow = width <= 8  # with few inputs to choose from, fewer reviews do; and fleets are made of such streams
    return replace(
        preset,
        window=768 if width <= 4 else min(256 * width, 2048),
        min_block=16,
        review_growth=1.0 if narrow else 0.45,
        serial_patience=1.0,  # no correction by recent error makes up for a late review here
        block_growth=0.125,
        max_block=256,
        significance=3.0,  # an input chosen by chance would pass its faults on
        reach=3.0,  # a relation is expected to hold well outside the range seen
        drift_ratio=np.inf,  # rising errors are evidence, and no reason to drop a rule
    )

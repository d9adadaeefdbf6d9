"""The window's columns, standardised so that neither their units nor a few wild values matter."""

from typing import NamedTuple

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.tsk.arrays import Reals
from agent.models.tsk.window import Window

UNUSED = -1  # in place of an input's index
SAMPLE = 512  # rows from which a column's mean and spread are taken


class Scales(NamedTuple):
    """Each (C, 1), in the columns' own units. A constant column has a unit and a gain of 0."""

    centre: Floats
    unit: Floats
    gain: Floats  # 1 / unit
    low: Floats
    high: Floats

    def of(self, columns: Ints | slice) -> "Scales":
        return Scales(*(values[columns] for values in self))

    def widened(self, reach: float) -> tuple[Floats, Floats]:
        margin = reach * (self.high - self.low)
        return self.low - margin, self.high + margin


class Table:
    """The inputs, and some of the targets, in single precision and with 0 for a missing value."""

    def __init__(self, window: Window, categorical: Flags, targets: Ints) -> None:
        inputs = len(categorical)
        self.categorical = categorical
        self.trust = window.trust[targets, : window.size]
        x = window.inputs(slice(window.size))
        values = np.concatenate((x, np.where(self.trust > 0, window.y[targets, : window.size], np.nan)))
        self.latest_x, self.latest_y = x[:, -SAMPLE:], values[inputs:, -SAMPLE:].copy()  # in their own units
        scales = measure(values)
        # A categorical input's term is 1 unless it has its first label, and its labels keep their numbers.
        if labelled := np.flatnonzero(categorical).tolist():
            scales.centre[labelled] = scales.low[labelled] = 0
            scales.unit[labelled] = scales.gain[labelled] = scales.high[labelled] = 1
        self.inputs, self.targets = scales.of(slice(inputs)), scales.of(slice(inputs, None))
        np.minimum(values, scales.high, out=values)
        np.maximum(values, scales.low, out=values)
        values -= scales.centre
        values *= scales.gain
        # Two more rows serve the constant term and, as row UNUSED, the terms without an input.
        self._rows = np.empty((len(values) + 2, window.size), np.float32)
        self._rows[:-2], self._rows[-2], self._rows[-1] = values, 1, 0
        self.z, self.y = self._rows[:inputs], self._rows[inputs:-2]
        missing = np.isnan(self._rows)
        self.gaps = bool(missing[:inputs].any())
        self.u = self.z.copy() if self.gaps or labelled else self.z  # what premises see, which keeps NaN and labels
        if labelled:
            self.u[labelled] = np.clip(x[labelled], -1e6, 1e6)
        np.copyto(self._rows, 0, where=missing)

    def terms(self, inputs: Ints) -> Reals:
        """z (T, P, N) for the inputs (T, P) of some consequents."""
        rows = inputs.copy()
        rows[:, 0] = -2
        return self._rows.take(rows, axis=0)


def measure(values: Floats) -> Scales:
    """Mean, standard deviation and range of each column of (C, N), without the values that lie far out."""
    low, high = np.fmin.reduce(values, axis=1, keepdims=True), np.fmax.reduce(values, axis=1, keepdims=True)
    sample = np.sort(values[:, :: 1 + values.shape[1] // SAMPLE], axis=1)
    missing = np.isnan(sample)
    count = np.maximum(sample.shape[1] - missing.sum(axis=1, keepdims=True), 1)
    # The outer hundredth has no say in what is far out, unless the column is constant without it.
    columns, tail = np.arange(len(values))[:, None], (count + 80) // 100
    inner_low, inner_high = sample[columns, tail], sample[columns, count - 1 - tail]
    span = np.where(inner_high > inner_low, inner_high - inner_low, np.inf)
    low, high = np.fmax(low, inner_low - 2 * span), np.fmin(high, inner_high + 2 * span)
    low[np.isnan(low)] = high[np.isnan(high)] = 0
    offsets = np.minimum(np.maximum(sample, low), high) - low
    offsets[missing] = 0
    mean = offsets.sum(axis=1, keepdims=True) / count
    variance = np.vecdot(offsets, offsets)[:, None] / count - mean**2
    unit = np.sqrt(np.maximum(variance, ((high - low) / 30) ** 2))  # a rare spike is not hundreds of units high
    return Scales(low + mean, unit, 1 / np.where(unit > 0, unit, np.inf), low, high)

"""Standardising the window's columns so that neither their units nor a few wild values matter."""

from typing import NamedTuple

import numpy as np

from agent.models.columns import Flags, Floats
from agent.models.tsk.arrays import Reals

SAMPLE = 1024


class Scales(NamedTuple):
    """Each (C, 1), in the columns' own units. A constant column has a unit of 0."""

    centre: Floats
    unit: Floats
    low: Floats
    high: Floats

    @property
    def gain(self) -> Floats:
        return 1 / np.where(self.unit > 0, self.unit, np.inf)

    def standardise(self, values: Floats) -> Reals:
        """(C, N) in single precision, within the range; NaN stays."""
        bounded = np.minimum(values, self.high)
        np.maximum(bounded, self.low, out=bounded)
        bounded -= self.centre
        bounded *= self.gain
        return bounded.astype(np.float32)

    def widened(self, reach: float) -> tuple[Floats, Floats]:
        margin = reach * (self.high - self.low)
        return self.low - margin, self.high + margin


def measure(values: Floats, categorical: Flags | None = None) -> Scales:
    """Mean, standard deviation and range of each column of (C, N), without the values that lie far out."""
    low, high = np.fmin.reduce(values, axis=1, keepdims=True), np.fmax.reduce(values, axis=1, keepdims=True)
    sample = np.sort(values[:, :: 1 + values.shape[1] // SAMPLE], axis=1)
    known = ~np.isnan(sample)
    count = known.sum(axis=1, keepdims=True)
    # The outer hundredth has no say in what is far out, unless the column is constant without it.
    columns, tail = np.arange(len(values))[:, None], (count + 80) // 100
    inner_low, inner_high = sample[columns, tail], sample[columns, count - 1 - tail]
    span = np.where(inner_high > inner_low, inner_high - inner_low, np.inf)
    low, high = np.fmax(low, inner_low - 2 * span), np.fmin(high, inner_high + 2 * span)
    low, high = (np.where(np.isfinite(bound), bound, 0) for bound in (low, high))
    offsets = np.where(known, np.minimum(np.maximum(sample, low), high) - low, 0)
    count = np.maximum(count, 1)
    mean = offsets.sum(axis=1, keepdims=True) / count
    variance = np.maximum(np.vecdot(offsets, offsets)[:, None] / count - mean**2, 0)
    scales = Scales(low + mean, np.maximum(np.sqrt(variance), (high - low) / 30), low, high)
    if categorical is not None:
        scales.centre[categorical] = scales.low[categorical] = 0
        scales.high[categorical] = 1
        scales.unit[categorical] = 0.5
    return scales

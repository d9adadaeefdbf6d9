"""The THEN parts: one affine function a rule (equation 1), in standardised units."""

import numpy as np

from agent.models.columns import Floats, Ints
from agent.models.state import schema
from agent.models.tsk.arrays import PerTarget, Reals
from agent.models.tsk.table import UNUSED, Scales, Table


class Consequents(PerTarget):
    """l_i(x) = level + unit · Σ_p weights[i, p] · z_p, where z_p = gain_p · (x[inputs_p] − centre_p), within bounds.

    Term 0 is the constant, because both its bounds are 1. A categorical term is 0 for the first label, else 1.
    """

    saved = schema("inputs", "centre", "gain", "low", "high", "level", "unit", "floor", "ceiling", "weights")

    def __init__(self, targets: int, rules: int, terms: int) -> None:
        self.inputs = np.full((targets, terms), UNUSED, np.intp)
        self.centre, self.gain, self.low, self.high = (np.zeros((targets, terms, 1)) for _ in range(4))
        self.low[:, 0] = self.high[:, 0] = 1
        self.level, self.unit, self.floor, self.ceiling = (np.zeros((targets, 1)) for _ in range(4))
        self.weights = np.zeros((targets, rules, terms))

    def terms(self, x: Floats) -> Floats:
        """z (T, P, n) from the inputs (F, n); NaN where the column read is missing."""
        z = x.take(self.inputs, axis=0)
        z -= self.centre
        z *= self.gain
        np.maximum(z, self.low, out=z)
        np.minimum(z, self.high, out=z)
        return z

    def fill(self, z: Floats) -> Floats:
        """Replaces missing terms by their usual value, in place. Returns 1 where there was one, else 0."""
        missing = np.isnan(z)
        z[missing] = 0
        z[:, 0] = 1
        return missing * (self.gain > 0).astype(np.float64)

    def in_units(self, standardised: Floats) -> Floats:
        """Predictions (T, n) in the targets' own units."""
        return np.minimum(np.maximum(standardised * self.unit + self.level, self.floor), self.ceiling)

    def errors(self, y: Floats, output: Floats) -> Floats:
        """y − ŷ (T, n), standardised and bounded. It is 0 where y is missing, or the target has been constant."""
        errors = (y - self.level) / np.where(self.unit > 0, self.unit, np.nan) - output
        return np.where(errors == errors, np.minimum(np.maximum(errors, -100), 100), 0)

    def rescale(self, table: Table, targets: Scales, reach: float, *others: Reals) -> None:
        """Moves to the table's scales. The rules, and any other weights (T, ..., P), stay the same functions."""
        new = table.inputs.of(self.inputs)
        stretch = (self.unit * targets.gain)[:, None]
        for weights in (array.reshape(len(array), -1, array.shape[-1]) for array in (self.weights, *others)):
            moved = weights * (self.gain * new.unit).mT
            moved[:, :, :1] = weights[:, :, :1] + weights @ (self.gain * (new.centre - self.centre))
            moved *= stretch
            moved[:, :, 0] += (self.level - targets.centre) * targets.gain
            # A function from a very different scale is of no use anyway.
            np.minimum(np.maximum(moved, -1e4), 1e4, out=weights)
        self.level[:], self.unit[:] = targets.centre, targets.unit
        self.floor[:], self.ceiling[:] = targets.widened(reach)
        self._bound(new, table, reach)

    def rewire(self, inputs: Ints, table: Table, reach: float) -> None:
        """Switches to other inputs (T, P − 1), on the same scales. Those that stay keep their weights."""
        stays = (self.inputs[:, 1:, None] == inputs[:, None]) & (inputs[:, None] != UNUSED)
        self.weights[:, :, 1:] = self.weights[:, :, 1:] @ stays
        self.inputs[:, 1:] = inputs
        self._bound(table.inputs.of(self.inputs), table, reach)

    def copy_rule(self, t: int, rule: int, source: "Consequents", origin: int, old_rule: int, columns: Ints) -> None:
        """Takes over a consequent and its scales, without the terms whose inputs `columns` maps to UNUSED."""
        inputs = columns[source.inputs[origin]]
        kept = np.append(0, np.flatnonzero(inputs != UNUSED))[: self.inputs.shape[1]]
        self.inputs[t, : len(kept)] = inputs[kept]
        self.weights[t, rule, : len(kept)] = source.weights[origin, old_rule, kept]
        for name in "centre", "gain", "low", "high":
            getattr(self, name)[t, : len(kept)] = getattr(source, name)[origin, kept]
        for name in "level", "unit", "floor", "ceiling":
            getattr(self, name)[t] = getattr(source, name)[origin]

    def _bound(self, scales: Scales, table: Table, reach: float) -> None:
        low, high = scales.widened(reach)
        high[table.categorical[self.inputs]] = 1
        self.centre[:], self.gain[:] = scales.centre, scales.gain * (self.inputs != UNUSED)[:, :, None]
        self.low[:], self.high[:] = (low - self.centre) * self.gain, (high - self.centre) * self.gain
        self.low[:, 0] = self.high[:, 0] = 1

"""The THEN parts: one affine function a rule (equation 1), in standardised units."""

import numpy as np

from agent.models.columns import Floats
from agent.models.tsk.arrays import PerTarget

UNUSED = -1


class Consequents(PerTarget):
    """l_i(x) = level + unit · Σ_p weights[i, p] · z_p, where z_p = gain_p · (x[inputs_p] − centre_p), within bounds.

    Term 0 is the constant, because both its bounds are 1. A categorical input's term is 1 unless it has its first label.
    """

    saved = ("inputs", "centre", "gain", "low", "high", "level", "unit", "floor", "ceiling", "weights")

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

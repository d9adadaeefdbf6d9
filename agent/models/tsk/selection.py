"""Choosing the few inputs that each target's consequents use, when more are on offer."""

import numpy as np

from agent.models.columns import Flags, Ints
from agent.models.tsk.arrays import TINY, Reals
from agent.models.tsk.consequents import UNUSED

ROWS = 2048
RIDGE = 1e-4


def select_inputs(z: Reals, y: Reals, trust: Reals, allowed: Flags, needed: Flags, count: int) -> Ints:
    """(T, count) columns of z (F, N), by forward selection: each adds most to a linear fit of y (T, N).

    Inputs that are `needed` (T, F) go first: a premise may have found one that matters but has no linear effect.
    """
    if allowed.sum(axis=1).max() <= count:
        order = np.argsort(~allowed, axis=1, kind="stable")[:, :count]
        return np.where(np.take_along_axis(allowed, order, axis=1), order, UNUSED)
    step = 1 + z.shape[1] // ROWS
    z, y, trust = np.ascontiguousarray(z[:, ::step]), y[:, ::step], trust[:, ::step]
    share = trust / (trust.sum(axis=1, keepdims=True) + TINY)
    targets = np.arange(len(y))
    # A pivoted Cholesky factorisation of the inputs' moments, with the constant as its first pivot.
    factor = np.zeros((len(y), count + 1, len(z)))
    factor[:, 0] = share @ z.T
    variance = share @ (z * z).T - factor[:, 0] ** 2
    covariance = (share * y) @ z.T - factor[:, 0] * np.vecdot(share, y)[:, None]
    free = allowed.copy()
    chosen = np.full((len(y), count), UNUSED)
    for k in range(count):
        gain = covariance**2 / (np.maximum(variance, 0) + RIDGE) + needed * (k < 3 * count // 4)
        best = np.where(free, gain, -1).argmax(axis=1)
        chosen[:, k] = np.where(free[targets, best], best, UNUSED)
        free[targets, best] = False
        pivot = np.sqrt(np.maximum(variance[targets, best], 0) + RIDGE)[:, None]
        row = ((share * z[best]) @ z.T - (factor[targets, None, :, best] @ factor)[:, 0]) / pivot
        factor[:, k + 1] = row
        covariance -= row * covariance[targets, best][:, None] / pivot
        variance -= row**2
    return chosen

"""Choosing the few inputs that each target's consequents use, when more are on offer."""

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.tsk.arrays import TINY, Reals
from agent.models.tsk.rulebase import RuleBase
from agent.models.tsk.table import UNUSED

ROWS = 800
RIDGE = 1e-4


def select_inputs(
    z: Reals, y: Reals, trust: Reals, allowed: Flags, rules: RuleBase, least: Floats | None = None
) -> Ints:
    """(T, P − 1) columns of z (F, N), by forward selection: each adds most to a linear fit of y (T, N).

    Inputs that premises use go first, because an input can matter and yet have no linear effect.
    With `least` (T,), it stops at the first other input that removes no more than that share of the error left.
    """
    count = rules.consequents.inputs.shape[1] - 1
    if least is None and allowed.sum(axis=1).max() <= count:
        order = np.argsort(~allowed, axis=1, kind="stable")[:, :count]
        return np.where(np.take_along_axis(allowed, order, axis=1), order, UNUSED)
    needed = np.zeros(allowed.shape, np.float32)
    t, fuzzy_set = np.isfinite(rules.premises.middles).any(axis=2).nonzero()
    needed[t, rules.premises.column[t, fuzzy_set]] = 1
    step = 1 + z.shape[1] // ROWS
    z, y, trust = np.ascontiguousarray(z[:, ::step]), y[:, ::step], trust[:, ::step]
    share = trust / (trust.sum(axis=1, keepdims=True) + TINY)
    targets = np.arange(len(y))
    # A pivoted Cholesky factorisation of the inputs' moments, with the constant as its first pivot.
    factor = np.zeros((len(y), count + 1, len(z)))
    factor[:, 0] = share @ z.T
    variance = share @ (z * z).T - factor[:, 0] ** 2
    covariance = (share * y) @ z.T - factor[:, 0] * np.vecdot(share, y)[:, None]
    left = (np.vecdot(share * y, y) - np.vecdot(share, y) ** 2).astype(np.float64)
    variance += RIDGE
    bonus = np.where(allowed, needed, -np.inf)
    chosen, going = np.full((len(y), count), UNUSED, np.intp), np.ones(len(y), bool)
    for k in range(count):
        if k == 3 * count // 4:
            np.minimum(bonus, 0, out=bonus)
        np.maximum(variance, RIDGE, out=variance)
        gains = covariance * covariance / variance
        best = (gains + bonus).argmax(axis=1)
        if least is not None:
            removed = gains[targets, best]
            going &= (removed > least * np.maximum(left, RIDGE**2)) | (needed[targets, best] > 0)
            left -= removed
            if not going.any():
                break
        np.copyto(chosen[:, k], best, where=going)
        bonus[targets, best] = -np.inf
        scale = variance[targets, best, None] ** -0.5
        factor[:, k + 1] = row = ((share * z[best]) @ z.T - (factor[targets, None, :, best] @ factor)[:, 0]) * scale
        covariance -= row * (covariance[targets, best, None] * scale)
        variance -= row * row
    chosen[np.arange(count) >= allowed.sum(axis=1, keepdims=True)] = UNUSED
    return chosen

"""The default learner's search for a rule's best split, on a sample of the rows that the rule covers.

Q counts the rules searched at once, of whichever targets.
"""

from typing import NamedTuple

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.tsk.arrays import TINY, Reals, diagonal, pick
from agent.models.tsk.partition import equal_frequency, s_shape

CUTS = 3  # tried on each input
FINE_CUTS = 18  # tried for a threshold
THRESHOLD_DISCOUNT = 0.7
FINALISTS = 2  # inputs whose best cut is fitted exactly
WIDE, NARROW = 2.8, 0.3  # transitions, in standard deviations of the rule's own rows


class Best(NamedTuple):
    """The best split of each rule, all (Q,). For a categorical input the cut is a label's index."""

    column: Ints
    cut: Floats
    width: Floats
    usual: Floats  # mean membership
    evidence: Floats  # twice the log of the odds for the split


def sample_rows(weights: Reals, count: int) -> tuple[Ints, Floats]:
    """Draws rows (Q, count) evenly, in proportion to weights (Q, N). Also returns how often one recurs (Q,)."""
    running = weights.cumsum(axis=1, dtype=np.float64)
    marks = (running * (count / running[:, -1:]) + 0.5).astype(np.intp)
    draws = marks.copy()
    draws[:, 1:] -= marks[:, :-1]
    rows = np.repeat(np.arange(draws.size), draws.ravel()).reshape(-1, count) % weights.shape[1]
    return rows, np.vecdot(draws, draws) / count


def best_splits(
    u: Reals, z: Reals, residual: Reals, allowed: Flags, categorical: Flags, steps: Floats, noise: Floats
) -> Best:
    """From each rule's rows: standardised inputs u (Q, F, n), terms z (Q, P, n) and the system's residual (Q, n).

    `steps` (Q, P) is the prior variance of a child's coefficients about its parent's. `noise` (Q,) is the residual's
    variance, raised as far as the rows are not independent.
    """
    cuts, spread, crisp = _candidates(u, residual, categorical)
    widths = np.where(crisp, spread, WIDE * spread)
    screen = _Screen(z, residual)
    scores = screen.scores(_position(u[:, :, None], cuts[..., None], widths[..., None, None], categorical))
    usable = allowed & (spread > 1e-4)

    # The finalists are different inputs, each at its best cut, and then the first of them again as a threshold.
    column = np.argsort(np.where(usable, -scores.max(axis=2), np.inf), axis=1)[:, :FINALISTS]
    first = column[:, 0]
    column = np.concatenate((column, first[:, None]), axis=1)
    cut = pick(cuts.reshape(len(u), -1), column * CUTS + pick(scores, column).argmax(axis=2))
    width = pick(widths, column)
    width[:, -1] *= NARROW / WIDE
    smooth = ~(pick(crisp, first) | categorical[first])
    np.copyto(cut[:, -1], _threshold(screen, pick(u, first), width[:, -1]), where=smooth)

    degrees = s_shape(_position(pick(u, column), cut[..., None], width[..., None], categorical[column]))
    evidence = np.where(pick(usable, column), _evidence(degrees, z, residual, steps, noise), -np.inf)
    # A threshold was the best of many cuts, and blends worse with later splits than a wide set does.
    evidence[:, -1] = THRESHOLD_DISCOUNT * evidence[:, -1] - 2 * np.log(FINE_CUTS)
    best = evidence.argmax(axis=1)
    usual = pick(degrees, best).mean(axis=1)
    return Best(pick(column, best), pick(cut, best), pick(width, best), usual, pick(evidence, best))


def _evidence(degrees: Reals, z: Reals, residual: Reals, steps: Floats, noise: Floats) -> Floats:
    """Twice the log Bayes factor (Q, C) for adding μ·z to a line in z, for memberships μ (Q, C, n)."""
    terms = z.shape[1]
    design = np.empty((*degrees.shape[:2], 2 * terms + 1, z.shape[2]), np.float32)
    design[:, :, :terms] = z[:, None]
    np.multiply(degrees[:, :, None] - 0.5, z[:, None], out=design[:, :, terms:-1])
    design[:, :, -1] = residual[:, None]
    moments = (design @ design.mT).astype(np.float64)
    prior = noise[:, None, None] / (2 * steps[:, None]) + 1e-4
    squares = diagonal(moments)
    squares += 1e-4 * (squares + 1)  # more than single precision can lose
    squares[..., terms:-1] += prior
    # The last row of the Cholesky factor holds what each term explains of the residual.
    factor = np.linalg.cholesky(moments)
    explained = np.vecdot(factor[..., -1, terms:-1], factor[..., -1, terms:-1])
    evidence: Floats = explained / noise[:, None] - np.log(diagonal(factor)[..., terms:-1] ** 2 / prior).sum(axis=2)
    return evidence


def _threshold(screen: "_Screen", u: Reals, width: Reals) -> Reals:
    """The best cut (Q,) for a narrow set on one input u (Q, n), as a setpoint or a limit switch would give."""
    quantiles = equal_frequency(np.sort(u), FINE_CUTS + 2)
    cuts = (quantiles[:, 1:] + quantiles[:, :-1]) / 2  # between the values of a coarse sensor, not on one
    position = u[:, None] - cuts[..., None]
    position *= 1 / np.maximum(width[:, None, None], 1e-6)
    return pick(cuts, screen.scores(position[:, None])[:, 0].argmax(axis=1))


def _candidates(u: Reals, residual: Reals, categorical: Flags) -> tuple[Reals, Reals, Flags]:
    """Cuts (Q, F, CUTS), each input's spread (Q, F), and whether it has just two values, with one cut between."""
    ordered = np.sort(u, axis=2)
    cuts = equal_frequency(ordered, CUTS + 1)
    low, high, mean = ordered[..., :1], ordered[..., -1:], u.mean(axis=2, keepdims=True)
    centred = u - mean
    variance = np.vecdot(centred, centred)[..., None] / u.shape[2]
    crisp = variance > 0.999 * (mean - low) * (high - mean)
    quartiles = cuts[..., -1:] - cuts[..., :1]
    spread = np.where(quartiles > 0, np.minimum(np.sqrt(variance), quartiles), np.sqrt(variance))
    numeric = np.where(crisp, (low + high) / 2, np.where((cuts > low) & (cuts < high), cuts, mean))
    if categorical.any():
        # A rare label gets its turn when it comes with the worst error.
        cuts[..., 1] = pick(u.mT, np.abs(residual).argmax(axis=1))
        numeric[:, categorical] = np.maximum(cuts[:, categorical], 0)
    return numeric, np.where(crisp, (high - low) / 2, spread)[..., 0], crisp[..., 0]


def _position(u: Reals, cuts: Reals, widths: Reals, categorical: Flags) -> Reals:
    """Where the rows lie in each candidate's transition. `categorical` indexes the axes before the cuts' own."""
    position = u - cuts
    position *= 1 / np.maximum(widths, 1e-6)
    if categorical.any():
        labels = (slice(None), categorical) if categorical.ndim == 1 else categorical
        position[labels] = np.where(position[labels] == 0, 0.5, -0.5)
    return position


class _Screen:
    """Roughly what candidates would explain, from the residual's correlation with μ·z."""

    def __init__(self, z: Reals, residual: Reals) -> None:
        moments = (z @ z.mT).astype(np.float64)
        diagonal(moments)[:] *= 1 + 1e-4
        diagonal(moments)[:, 1:] += 0.003 * z.shape[2]
        white = np.linalg.inv(np.linalg.cholesky(moments)).astype(np.float32) @ z  # orthonormal, the constant first
        left = residual - (white.mT @ (white @ residual[..., None]))[..., 0]
        self.probes = np.concatenate((white, white * left[:, None]), axis=1)

    def scores(self, position: Reals) -> Reals:
        """(Q, F, C), from the rows' positions in the transitions (Q, F, C, n), which it overwrites."""
        rules, rows = len(position), position.shape[3]
        ramps = np.clip(position, -0.5, 0.5, out=position).reshape(rules, -1, rows)
        products = self.probes @ ramps.mT
        linear, mixed = products[:, : products.shape[1] // 2], products[:, products.shape[1] // 2 :]
        squares = np.vecdot(ramps, ramps) + 0.002 * rows
        linear *= linear
        mixed *= mixed
        step = mixed[:, 0] / np.maximum(squares - linear.sum(axis=1), TINY)
        scores: Reals = step + mixed[:, 1:].sum(axis=1) / (squares - linear[:, 0])
        return scores.reshape(position.shape[:3])

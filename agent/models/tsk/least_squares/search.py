"""The default learner's search for a rule's best split, on a sample of the rows that the rule covers.

Q counts the rules searched at once, of whichever targets.
"""

from typing import NamedTuple

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.tsk.arrays import TINY, Reals, diagonal, pick
from agent.models.tsk.partition import equal_frequency, s_shape
from agent.models.tsk.tune import K

CUTS = 3  # tried on each input


class Splits(NamedTuple):
    """The best split of each rule, all (Q,). For a categorical input the cut is a label's index."""

    column: Ints
    cut: Floats
    width: Floats
    usual: Floats  # mean membership
    gain: Floats  # the fall in mean squared error over the rule's rows, less what chance would give
    evidence: Floats  # twice the log of the odds for the split


def sample_rows(weights: Reals, count: int) -> tuple[Ints, Floats]:
    """Draws (Q, count) rows in proportion to weights (Q, N), evenly. Also returns how often a row recurs, on average."""
    running = weights.cumsum(axis=1, dtype=np.float64)
    marks = (running * (count / running[:, -1:]) + 0.5).astype(np.intp)
    draws = np.diff(marks, axis=1, prepend=0)
    rows = np.repeat(np.arange(draws.size), draws.ravel()).reshape(-1, count) % weights.shape[1]
    return rows, np.vecdot(draws, draws) / count


def best_splits(
    u: Reals, z: Reals, residual: Reals, allowed: Flags, categorical: Flags, steps: Floats, noise: Floats
) -> Splits:
    """From each rule's rows: standardised inputs u (Q, F, n), terms z (Q, P, n) and the system's residual (Q, n).

    `noise` (Q,) is the residual's variance, raised as far as the rows are not independent.
    """
    rules, terms, _ = z.shape
    cuts, spread, crisp = _candidates(u, residual, categorical)
    widths = np.where(crisp, spread, K.wide * spread)
    scores = _screen(_position(u[:, :, None], cuts[..., None], widths[..., None, None], categorical), z, residual)
    scores[~allowed | (spread < 1e-4)] = -1
    # The finalists are different inputs, each at its best cut, and the first of them again as a narrow set.
    column = np.argsort(-scores.max(axis=2), axis=1)[:, : K.finalists]
    column = np.concatenate((column, column[:, :1]), axis=1)
    cut = pick(cuts.reshape(rules, -1), column * CUTS + pick(scores, column).argmax(axis=2))
    width = pick(widths, column)
    width[:, -1] *= K.narrow / K.wide
    degrees = s_shape(_position(pick(u, column), cut[..., None], width[..., None], categorical[column]))

    # Regress the residual on z and μ·z: the last row of the Cholesky factor holds what each term explains.
    design = np.empty((rules, column.shape[1], 2 * terms + 1, z.shape[2]), np.float32)
    design[:, :, :terms] = z[:, None]
    np.multiply(degrees[:, :, None] - 0.5, z[:, None], out=design[:, :, terms:-1])
    design[:, :, -1] = residual[:, None]
    moments = (design @ design.mT).astype(np.float64)
    prior = noise[:, None, None] / (2 * steps[:, None]) + 1e-4
    diagonal(moments)[:] *= 1 + 1e-4
    diagonal(moments)[:] += 1e-4
    diagonal(moments)[..., terms:-1] += prior
    factor = np.linalg.cholesky(moments)
    explained = np.vecdot(factor[..., -1, terms:-1], factor[..., -1, terms:-1])
    chance = np.log(diagonal(factor)[..., terms:-1] ** 2 / prior).sum(axis=2)
    evidence = np.where(pick(scores.max(axis=2), column) < 0, -np.inf, explained / noise[:, None] - chance)
    best = evidence.argmax(axis=1)
    odds = pick(evidence, best)
    usual = pick(degrees, best).mean(axis=1)
    return Splits(pick(column, best), pick(cut, best), pick(width, best), usual, odds * noise / z.shape[2], odds)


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
    labels = (slice(None), categorical) if categorical.ndim == 1 else categorical
    matches = np.where(position[labels] == 0, 0.5, -0.5)
    position *= 1 / np.maximum(widths, 1e-6)
    position[labels] = matches
    return position


def _screen(position: Reals, z: Reals, residual: Reals) -> Reals:
    """Roughly what each candidate (Q, F, CUTS, n) would explain: the residual's correlation with μ·z."""
    rules, terms, rows = z.shape
    ramps = np.clip(position, -0.5, 0.5, out=position).reshape(rules, -1, rows)
    moments = (z @ z.mT).astype(np.float64)
    diagonal(moments)[:] *= 1 + 1e-4
    diagonal(moments)[:, 1:] += 0.003 * rows
    white = np.linalg.inv(np.linalg.cholesky(moments)).astype(np.float32) @ z
    left = residual - (white.mT @ (white @ residual[..., None]))[..., 0]
    products = np.concatenate((white, white * left[:, None]), axis=1) @ ramps.mT
    linear, mixed = products[:, :terms], products[:, terms:]
    mixed[:, 1:] -= linear[:, :1] * rows**-0.5 * (white[:, 1:] @ left[..., None])
    squares = np.vecdot(ramps, ramps)
    own = mixed[:, 0] ** 2 / (squares - (linear**2).sum(axis=1) + 0.002 * rows + TINY)
    scores: Reals = own + (mixed[:, 1:] ** 2).sum(axis=1) / (squares - linear[:, 0] ** 2 + 0.002 * rows)
    return scores.reshape(position.shape[:3])

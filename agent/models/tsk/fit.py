"""Least-squares consequents: all of a target's rules fitted together, each shrunk toward its relatives."""

import numpy as np

from agent.models.columns import Floats
from agent.models.tsk.arrays import TINY, Reals, diagonal, matvec
from agent.models.tsk.premises import Inference, Premises
from agent.models.tsk.tune import K


def gram_matrices(z: Reals, weights: Reals) -> Reals:
    """Σ_n weights[i, n] · z_n z_nᵀ: (T, R, P, P), from z (T, P, n) and weights (T, R, n)."""
    targets, terms, rows = z.shape
    rules = weights.shape[1]
    if rules <= terms // 2:
        return np.stack([(z * weights[:, i, None]) @ z.mT for i in range(rules)], axis=1)
    grams = np.empty((targets, rules, terms, terms), z.dtype)
    for p in range(terms):
        grams[:, :, p, p:] = grams[:, :, p:, p] = weights @ (z[:, p:] * z[:, p, None]).mT
    return grams


def kinship(premises: Premises, inference: Inference) -> Floats:
    """Q (T, R, R), such that wᵀQw is the least sum of squared steps from parent to child that gives the rules w."""
    incidence = premises.incidence(inference.sets)[:, : inference.rules]
    active = premises.active[:, : inference.rules]
    pairs = active[:, :, None] & active[:, None]
    covariance = incidence @ incidence.mT + 1e8 * pairs  # what all rules have in common is free
    diagonal(covariance)[:] += ~active
    precision: Floats = np.linalg.inv(covariance) * pairs
    return precision


def fit(
    z: Reals, y: Reals, trust: Reals, firing: Reals, kin: Floats, stiffness: Floats, noise: Floats
) -> tuple[Floats, Reals, Floats]:
    """Minimises (1 − β) Σ (y − ŷ)² + β Σ Ψ_i (y − l_i)² + Σ_p stiffness_p · w_pᵀ Q w_p by conjugate gradients.

    The first sum is the error of the whole system. The second keeps each rule true on its own, and so readable.
    Returns the weights (T, R, P), each rule's curvature (T, R, P, P), and the rows' worth of freedom of each term (T, P).
    """
    weighted = firing * trust[:, None]
    grams = gram_matrices(z, weighted).astype(np.float64)
    mass = grams[:, :, :1, 0]
    ridge = noise[:, None, None] * K.root * (mass + 1e-3) / (mass.sum(axis=1, keepdims=True) + 1e-3) + 1e-6 * mass
    ridge = ridge * (np.arange(z.shape[1]) > 0) + 1e-9 + 1e-6 * diagonal(grams)
    own = diagonal(kin)[:, :, None] * stiffness[:, None]
    curvature = grams.copy()
    diagonal(curvature)[:] += ridge + own
    inverse = np.linalg.inv(curvature)

    def times(w: Floats) -> Floats:
        output = np.einsum("tpn,tpn->tn", w.astype(np.float32).mT @ firing, z)
        joint: Floats = weighted @ (z * output[:, None]).mT
        return (1 - K.beta) * joint + K.beta * matvec(grams, w) + ridge * w + kin @ w * stiffness[:, None]

    # Start from the one line that fits everything: the prior costs nothing there.
    right = (weighted @ (z * y[:, None]).mT).astype(np.float64)
    pooled = grams.sum(axis=1)
    diagonal(pooled)[:] += ridge.sum(axis=1)
    line = np.linalg.solve(pooled, right.sum(axis=1)[:, :, None]).mT
    weights = np.repeat(line, firing.shape[1], axis=1)
    if firing.shape[1] > 1:
        residual = right - matvec(grams, weights) - ridge * weights
        direction, previous = np.zeros_like(weights), np.ones((len(y), 1, 1))
        for _ in range(K.iters):
            step = matvec(inverse, residual)
            progress = (residual * step).sum(axis=(1, 2), keepdims=True)
            direction = step + progress / (previous + TINY) * direction
            image = times(direction)
            length = progress / ((direction * image).sum(axis=(1, 2), keepdims=True) + TINY)
            weights += length * direction
            residual -= length * image
            previous = progress
    freedom = ((1 - own * diagonal(inverse)) * (mass > 0)).sum(axis=1)
    return weights, curvature, freedom

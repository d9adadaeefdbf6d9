"""Least-squares consequents: all of a target's rules fitted together, each shrunk toward its relatives."""

from typing import NamedTuple

import numpy as np

from agent.models.columns import Floats
from agent.models.tsk.arrays import TINY, Reals, diagonal, matvec
from agent.models.tsk.premises import Inference, Premises

BETA = 0.05  # the weight of each rule's own error beside the system's
ITERATIONS = 3  # enough, because a fit starts from the last one
FEW_PRODUCTS = 50_000
SLOPE_VARIANCE = 1 / 3  # expected of a standardised coefficient, before any data


class Sample(NamedTuple):
    z: Reals  # (T, P, N)
    y: Reals  # (T, N)
    trust: Reals  # (T, N)
    firing: Reals  # (T, R, N)


class Fit(NamedTuple):
    weights: Floats  # (T, R, P)
    grams: Floats  # (T, R, P, P)
    curvature: Floats  # the same, with the priors
    freedom: Floats  # (T, P): how many of a term's coefficients the data, rather than the prior, has settled


def output(weights: Floats, sample: Sample) -> Reals:
    """ŷ (T, N)."""
    y: Reals = np.einsum("tpn,tpn->tn", weights.astype(np.float32).mT @ sample.firing, sample.z)
    return y


def gram_matrices(z: Reals, weights: Reals) -> Reals:
    """Σ_n weights[i, n] · z_n z_nᵀ: (T, R, P, P), from z (T, P, n) and weights (T, R, n)."""
    targets, terms, rows = z.shape
    rules = weights.shape[1]
    if rules * targets * terms * rows < FEW_PRODUCTS or rules <= terms // 2:
        return ((weights[:, :, None] * z[:, None]).reshape(targets, -1, rows) @ z.mT).reshape(-1, rules, terms, terms)
    grams = np.empty((targets, rules, terms, terms), z.dtype)
    for p in range(terms):  # half the products, and a small temporary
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


def fit_line(sample: Sample, noise: Floats) -> tuple[Reals, Floats]:
    """The weights (T, 1, P) and curvature (T, 1, P, P) of the default rule."""
    weighted = sample.z * sample.trust[:, None]
    gram = (weighted @ sample.z.mT).astype(np.float64)
    right = weighted @ sample.y[:, :, None]
    variance = np.full(gram.shape[:2], SLOPE_VARIANCE)
    for _ in range(3):
        curvature = gram.copy()
        diagonal(curvature)[:] += _ridge(noise, variance) + 1e-6 * diagonal(gram)
        line = np.linalg.solve(curvature, right).mT
        # Each round shrinks the terms with little to show more, which pays while there are few rows for so many inputs.
        squares = line[:, 0] ** 2
        variance = 2 * squares + 0.3 * squares.mean(axis=1, keepdims=True) + 0.001
    return line, curvature[:, None]


def fit_rules(sample: Sample, start: Floats, kin: Floats, stiffness: Floats, noise: Floats) -> Fit:
    """Minimises (1 − β) Σ (y − ŷ)² + β Σ Ψ_i (y − l_i)² + Σ_p stiffness_p · w_pᵀ Q w_p by conjugate gradients.

    The first sum is the error of the whole system. The second keeps each rule true on its own, and so readable.
    """
    z = sample.z
    weighted = sample.firing * sample.trust[:, None]
    grams = gram_matrices(z, weighted).astype(np.float64)
    right = (weighted @ (z * sample.y[:, None]).mT).astype(np.float64)
    mass = grams[:, :, :1, 0]
    ridge = _ridge(noise, np.full(stiffness.shape, SLOPE_VARIANCE))[:, None]
    ridge = ridge * (mass + 1e-3) / (mass.sum(axis=1, keepdims=True) + 1e-3) + 1e-6 * diagonal(grams) + 1e-9
    own = diagonal(kin)[:, :, None] * stiffness[:, None]
    curvature = grams.copy()
    diagonal(curvature)[:] += ridge + own
    inverse = np.linalg.inv(curvature)

    def times(w: Floats) -> Floats:
        joint: Floats = weighted @ (z * output(w, sample)[:, None]).mT
        priors: Floats = ridge * w + kin @ w * stiffness[:, None]
        return (1 - BETA) * joint + BETA * matvec(grams, w) + priors

    weights = start.copy()
    residual = right - times(weights)
    direction, previous = np.zeros_like(weights), np.ones((len(z), 1, 1))
    for _ in range(ITERATIONS):
        step = matvec(inverse, residual)
        progress = (residual * step).sum(axis=(1, 2), keepdims=True)
        direction = step + progress / (previous + TINY) * direction
        image = times(direction)
        length = progress / (np.abs((direction * image).sum(axis=(1, 2), keepdims=True)) + TINY)
        weights += length * direction
        residual -= length * image
        previous = progress
    return Fit(weights, grams, curvature, ((1 - own * diagonal(inverse)) * (mass > 0)).sum(axis=1))


def _ridge(noise: Floats, variance: Floats) -> Floats:
    """The penalty (T, P) for coefficients with this prior variance. The constant is all but free."""
    ridge = noise[:, None] / variance
    ridge[:, 0] = 1e-6 * noise
    return ridge

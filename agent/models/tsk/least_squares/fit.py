"""Least-squares consequents: all of a target's rules fitted together, each shrunk toward its relatives."""

from typing import NamedTuple

import numpy as np

from agent.models.columns import Floats
from agent.models.tsk.arrays import TINY, Reals, diagonal, matvec
from agent.models.tsk.premises import Inference, Premises
from agent.models.tsk.tune import K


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
    if rules * targets * terms * rows < K.small or rules <= terms // 2:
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


def fit_line(sample: Sample, noise: Floats) -> tuple[Floats, Floats]:
    """The weights (T, 1, P) and curvature (T, 1, P, P) of the default rule."""
    weighted = sample.z * sample.trust[:, None]
    gram = (weighted @ sample.z.mT).astype(np.float64)
    ridge, line = _sparse_ridge(gram, matvec(weighted, sample.y), noise, K.sparse)
    diagonal(gram)[:] += ridge
    return line[:, None], gram[:, None]


def fit_rules(sample: Sample, start: Floats, kin: Floats, stiffness: Floats, noise: Floats) -> Fit:
    """Minimises (1 − β) Σ (y − ŷ)² + β Σ Ψ_i (y − l_i)² + Σ_p stiffness_p · w_pᵀ Q w_p by conjugate gradients.

    The first sum is the error of the whole system. The second keeps each rule true on its own, and so readable.
    """
    z = sample.z
    weighted = sample.firing * sample.trust[:, None]
    grams = gram_matrices(z, weighted).astype(np.float64)
    right = (weighted @ (z * sample.y[:, None]).mT).astype(np.float64)
    mass = grams[:, :, :1, 0]
    ridge = _sparse_ridge(grams.sum(axis=1), right.sum(axis=1), noise, K.sparse2)[0][:, None]
    ridge = ridge * (mass + 1e-3) / (mass.sum(axis=1, keepdims=True) + 1e-3) + 1e-6 * diagonal(grams) + 1e-9
    own = diagonal(kin)[:, :, None] * stiffness[:, None]
    curvature = grams.copy()
    diagonal(curvature)[:] += ridge + own
    inverse = np.linalg.inv(curvature)

    def times(w: Floats) -> Floats:
        joint: Floats = weighted @ (z * output(w, sample)[:, None]).mT
        return (1 - K.beta) * joint + K.beta * matvec(grams, w) + ridge * w + kin @ w * stiffness[:, None]

    weights = start.copy()
    residual = right - times(weights)
    direction, previous = np.zeros_like(weights), np.ones((len(z), 1, 1))
    for _ in range(K.iters):
        step = matvec(inverse, residual)
        progress = (residual * step).sum(axis=(1, 2), keepdims=True)
        direction = step + progress / (previous + TINY) * direction
        image = times(direction)
        length = progress / (np.abs((direction * image).sum(axis=(1, 2), keepdims=True)) + TINY)
        weights += length * direction
        residual -= length * image
        previous = progress
    return Fit(weights, grams, curvature, ((1 - own * diagonal(inverse)) * (mass > 0)).sum(axis=1))


def _sparse_ridge(gram: Floats, right: Reals, noise: Floats, rounds: int) -> tuple[Floats, Floats]:
    """A ridge for each term (T, P), and the line (T, P) that it gives. Terms with little to show are shrunk most."""
    variance = np.full(right.shape, 1 / K.root)
    for _ in range(rounds + 1):
        variance[:, 0] = 1e6
        ridge = noise[:, None] / variance + 1e-6 * diagonal(gram)
        system = gram.copy()
        diagonal(system)[:] += ridge
        line = np.linalg.solve(system, right[..., None])[..., 0]
        squares = line**2
        variance = K.sp1 * squares + K.sp2 * squares.sum(axis=1, keepdims=True) / right.shape[1] + K.sp3
    return ridge, line

"""Gradient-descent consequents (section 3.4), for the rules and for the candidates to replace them."""

import numpy as np

from agent.models.columns import Floats
from agent.models.tsk.arrays import Reals


def learning_rates(eta: float, ages: Floats, z: Floats) -> Floats:
    """η (T, R) for rules that have covered `ages` (T, R) rows, at the terms z (T, P).

    It falls with age. It is also held below 1 / (2·|z|²), where a step would overshoot, so that nothing can diverge.
    """
    limit: Floats = 0.5 / np.vecdot(z, z)[:, None]
    return np.minimum(eta / max(z.shape[1] - 1, 1) / (1 + 0.001 * ages), limit)


def descend(weights: Reals, rates: Floats, errors: Floats, firing: Reals, z: Floats) -> None:
    """Equation 8, with its sign corrected and without its stray sum: w_ij += 2·η·(y − ŷ)·Ψ_i·z_j."""
    weights += (2 * rates * errors * firing)[..., None] * z

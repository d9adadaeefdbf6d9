"""Partition incremental discretisation (PID, section 3.3): histogram, equal-frequency intervals, S-shaped sets."""

import numpy as np

from agent.models.tsk.arrays import Reals


def s_shape(position: Reals) -> Reals:
    """Equation 5, in place, for a position in the transition that runs from −1/2 (outside) to 1/2 (in the core)."""
    np.minimum(position, 0.5, out=position)
    np.maximum(position, -0.5, out=position)
    slope = np.abs(position)
    slope *= -2
    slope += 2
    position *= slope
    position += 0.5
    return position


def equal_frequency(edges: Reals, k: int) -> Reals:
    """Layer 2: the k − 1 cuts (..., k − 1) between intervals of equal frequency, from sorted rows (..., n)."""
    return edges[..., np.arange(1, k) * edges.shape[-1] // k]

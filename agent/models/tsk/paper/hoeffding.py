"""When a rule is split (section 3.5)."""

import math

import numpy as np

from agent.models.columns import Floats
from agent.models.tsk.settings import Settings


def bound(rows: float, delta: float) -> float:
    """ε from equation 9, with its right side set to δ. The paper's 1 − δ would accept any difference at once."""
    return math.sqrt(math.log(1 / delta) / (2 * rows))


def penalty(size: int, features: int) -> float:
    """C, for a system of `size` rules (global) or a premise on `size` features (local)."""
    # The paper's formula is undefined below 2.
    return (1 - math.log(2) / math.log(size)) / math.sqrt(features) if size >= 2 else 0.0


def winner(errors: Floats, current: float, rows: float, complexity: float, settings: Settings) -> int | None:
    """Equation 10: the flat index of the candidate to adopt, given the (weighted) SSE of each and of the present rules.

    Unlike in the paper it must also beat the present rules, or the tie-break would split for ever.
    """
    best, second = np.argpartition(errors, 1, axis=None)[:2]
    epsilon = bound(rows, settings.delta)
    clear = epsilon + complexity < 1 and errors.flat[best] < (1 - epsilon - complexity) * min(
        errors.flat[second], current
    )
    return int(best) if errors.flat[best] < current and (clear or epsilon < settings.tau) else None

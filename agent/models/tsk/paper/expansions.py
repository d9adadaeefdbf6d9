"""Which literals a rule may take on (section 3.2)."""

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.tsk.partition import membership
from agent.models.tsk.premises import FALSE, Premises
from agent.models.tsk.table import UNUSED


def permitted(
    premises: Premises, t: int, rule: int, inputs: Ints, middles: Floats, widths: Floats, upsilon: float
) -> Flags:
    """(K, k): whether the rule may split on each of the sets (K, k, 2) of the features `inputs` (K,).

    A feature may have one positive literal. It may have more negative ones, while some value of it still
    satisfies each child's premise to a degree of υ.
    """
    literals = premises.literals[t, rule]
    able = np.repeat(((inputs != UNUSED) & (literals[-1] <= FALSE))[:, None], middles.shape[1], axis=1)
    literals = literals[literals > FALSE]
    columns = premises.column[t, literals >> 1]
    for j in np.flatnonzero(np.isin(inputs, columns)):
        present = literals[columns == inputs[j]]
        if (present & 1 == 0).any():
            able[j] = False
            continue
        all_middles = np.concatenate((premises.middles[t, present >> 1], middles[j]))
        all_widths = np.concatenate((premises.widths[t, present >> 1], widths[j]))
        points = (all_middles[..., None] + all_widths[..., None] * np.linspace(-0.5, 0.5, 9)).ravel()
        degrees = membership(points[np.isfinite(points)], all_middles[:, None], all_widths[:, None])
        left, new = (1 - degrees[: len(present)]).prod(axis=0), degrees[len(present) :]
        able[j] &= np.minimum((left * new).max(axis=1), (left * (1 - new)).max(axis=1)) >= upsilon
    return able

"""Thinning a series without losing its peaks."""

import numpy as np

from agent.models.columns import Floats, Ints


def group_starts(groups: Ints) -> Ints:
    return np.flatnonzero(np.diff(groups, prepend=groups[0] - 1))


def extremes(values: Floats, starts: Ints) -> Ints:
    """For values (n, d) in g groups of rows: the rows of each group's lowest and highest, in their order, (2g, d)."""
    rows = np.arange(len(values))[:, None]
    sizes = np.diff(starts, append=len(values))
    found = []
    for extreme in np.fmin, np.fmax:
        best = np.repeat(extreme.reduceat(values, starts), sizes, axis=0)
        found.append(np.minimum.reduceat(np.where((values == best) | np.isnan(best), rows, len(values)), starts))
    return np.sort(np.stack(found, axis=1), axis=1).reshape(2 * len(starts), -1)

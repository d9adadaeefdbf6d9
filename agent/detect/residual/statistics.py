"""Four ways in which a signal can be off, each measured over three numbers of rows."""

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import smaller
from agent.detect.residual.profile import Profile
from agent.models.columns import Floats

LEVEL, CHANGE, JITTER, OWN = range(4)
SHORT, MEDIUM, LONG = range(3)
SHAPE = (3, 4)
WINDOWS = np.array([1, 4, 12])
SPANS = (3, 9, 24)  # the latest rows that are surely part of what a window has found
CONTEXT = 3 * 12  # the rows that a statistic looks back on
LAG = 6


def statistics(values: Floats, residuals: Floats, profile: Profile) -> tuple[Floats, Floats]:
    """(n, windows, views, d) from (CONTEXT + n, d) rows, and the views' size (n, views, d) on each row alone.

    LEVEL   the residual: the signal is not what the others imply.
    CHANGE  how far the signal has moved of late, as far as the others do not explain it.
    JITTER  the step from row to row, as far as the others do not explain it.
    OWN     its distance from its own mean, which no twin can explain away.
    """
    views = np.empty((len(values) - 1, 4, values.shape[1]))
    views[:, LEVEL] = now = residuals[1:]
    (low, low_residual), (high, high_residual) = profile.bounds
    rise = np.minimum(now - high_residual, values[1:] - high)
    fall = np.maximum(now - low_residual, values[1:] - low)
    views[:, CHANGE] = np.maximum(rise, np.minimum(fall, 0))
    np.minimum(np.abs(now - residuals[:-1]), np.abs(values[1:] - values[:-1]), out=views[:, JITTER])
    views[:, OWN] = values[1:] - profile.mean + 0 * now
    views[views != views] = 0  # a missing value is no evidence
    # In the short window a change counts from the rows just before, so it finds jumps, if they last five rows.
    jump = smaller(now[LAG:] - now[:-LAG], values[1 + LAG :] - values[1:-LAG])
    jump = smaller(smaller(jump[2:], jump[:-2]), 2 * views[LAG + 2 :, CHANGE])
    jumps = views.copy()
    jumps[LAG + 2 :, CHANGE] = np.where(jump == jump, jump, 0)

    pairs = views[1:] + views[:-1]
    fours = (pairs[2:] + pairs[:-2]) / 4
    twelves = (fours[8:] + fours[4:-4] + fours[:-8]) / 3
    # What counts is the least of three windows in a row: a spike cannot fill them all, and a recovery shows at once.
    rows = len(values) - CONTEXT
    means = np.empty((3, rows, 3, *views.shape[1:]))
    for index, (series, window) in enumerate(((jumps, 1), (fours, 4), (twelves, 12))):
        for back in range(3):
            stop = len(series) - back * window
            means[back, :, index] = series[stop - rows : stop]
    lasting: Floats = np.maximum(np.minimum.reduce(means), -np.maximum.reduce(means))
    return np.maximum(lasting, 0, out=lasting), np.abs(views[-rows:])


def zigzags(values: Floats) -> bool:
    """Whether these readings keep turning back, as noise does. A steep ramp or a fast cycle has large steps too."""
    steps = np.nan_to_num(np.diff(values))
    ways = np.sign(steps[np.abs(steps) > np.abs(steps).mean() / 4])  # a few starts and stops dwarf all other steps
    return bool((ways[1:] != ways[:-1]).sum() > tuning.TURNS * len(values))

"""The limits: a margin times each signal's own record, and wider where that record proves little.

Tables have a row for each window and a column for each view. docs/detection.md says how the numbers were chosen.
"""

import numpy as np

from agent.detect.evidence import CHANGE, JITTER, SHORT, SIZE, WINDOWS
from agent.detect.precedent import Precedent
from agent.detect.profile import Profile
from agent.models.columns import Floats

# A long window fits into the past less often, so its record is the weaker proof.
MARGINS = np.array([[2.0, 2.5, 1, 1], [2.2, 3.0, 2.0, 2.0], [2.7, 3.6, 3.0, 1.9]])[:, :, None]
# The most that white noise reached in four million simulated rows, in units of its mean jitter.
WHITE = np.array([[4.1, 4.6, 4.1, 6.3], [1.8, 2.0, 2.3, 4.0], [1.0, 1.5, 1.7, 2.7]])[:, :, None]
# The evidence that a wandering residual adds to: all but jumps and jitter.
WANDERS = np.array([[1, 0, 1, 0], [1, 1, 1, 0], [1, 1, 1, 0]])[:, :, None]
# Evidence of so many of the signal's own standard deviations is gross, and needs only this margin.
GROSS = {CHANGE: (2.4, 1.4), JITTER: (1.25, 1.6)}
SMALLEST_JUMP = 1.5  # standard deviations: a signal may be smooth for weeks, and then a window is opened
YOUNG_ROWS = 512


def limits_from(precedent: Precedent, profile: Profile) -> Floats:
    """(windows, views, d), in the signals' units, at a sensitivity of 1. Infinite for a signal without a record."""
    record, noise, scale, restlessness = precedent.record(), precedent.noise, profile.scale, precedent.restlessness
    limits = record * MARGINS * (1 + 0.1 * restlessness)
    for view, (size, margin) in GROSS.items():
        limits[:, view] = np.minimum(np.maximum(size * scale + 2 * noise, margin * record[:, view]), limits[:, view])
    limits[SHORT, CHANGE] = np.maximum((MARGINS * record)[SHORT, CHANGE], SMALLEST_JUMP * scale + 4 * noise)

    # A short record has seen few extremes, and hardly any if the residual wanders.
    youth = YOUNG_ROWS / np.maximum(precedent.rows, 16)
    limits *= (1 + 0.175 * youth) * (1 + 3.5 * WANDERS * precedent.wander * youth**1.3)

    # Never news: what noise does by chance, a slight flaw where little is steady, and one step of a coarse sensor.
    step = np.where(profile.resolution > 0, 1.2 * profile.resolution, 0.05 * np.abs(profile.usual_value)) + 1e-9
    for floor in 1.15 * WHITE * noise, 0.6 * restlessness * scale, step / np.sqrt(WINDOWS)[:, None, None]:
        limits = np.maximum(limits, floor)
    limits[SHORT, SIZE:] = np.inf  # a glitch of a row or two would fill these
    return np.where(precedent.rows > 0, limits, np.inf)

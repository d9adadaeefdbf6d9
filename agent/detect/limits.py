"""The limits: a margin times each signal's own record, and wider where that record proves little."""

import numpy as np

from agent.detect.evidence import CHANGE, JITTER, SHORT, SIZE, WINDOWS
from agent.detect.precedent import Precedent
from agent.detect.profile import Profile
from agent.detect.tune import K
from agent.models.columns import Floats

# The most that white noise reached in four million simulated rows, in units of its mean jitter.
WHITE = np.array([[4.1, 4.6, 4.1, 6.3], [1.8, 2.0, 2.3, 4.0], [1.0, 1.5, 1.7, 2.7]])[:, :, None]
WANDERS = np.array([[1, 0, 1, 0], [1, 1, 1, 0], [1, 1, 1, 0]])[:, :, None]  # the evidence that wander adds to


def limits_from(precedent: Precedent, profile: Profile) -> Floats:
    """(windows, views, d), in the signals' units, at a sensitivity of 1. Infinite for a signal without a record."""
    record, scale, restlessness = precedent.record(), profile.scale, precedent.restlessness
    margins = np.array([[getattr(K, view + str(i)) for view in "mbaj"] for i in range(3)])[:, :, None]
    limits = record * margins * (1 + K.rest * restlessness)
    # What is large against the signal's own variation needs less of a margin, and a jump must be large.
    for view, large, least in (CHANGE, K.cap, K.lb), (JITTER, K.js, K.lj):
        limits[:, view] = np.clip(large * scale + K.cn * precedent.noise, least * record[:, view], limits[:, view])
    limits[SHORT, CHANGE] = np.maximum(K.b0 * record[SHORT, CHANGE], K.jump * scale + K.jn * precedent.noise)
    # A short record has seen few extremes, and hardly any if the residual wanders.
    youth = 64 / np.maximum(precedent.rows, 16)
    limits *= (1 + K.young * youth) * (1 + WANDERS * K.k * precedent.wander * (youth * 8) ** K.kp)
    limits = np.maximum(limits, K.white * WHITE * precedent.noise)
    # Where little is steady, a slight flaw in one close relation is no news; nor is one step of a coarse sensor.
    limits = np.maximum(limits, K.floor * restlessness**K.floorp * scale)
    step = np.where(profile.resolution > 0, K.res * profile.resolution, 0.05 * np.abs(profile.usual_value))
    limits = np.maximum(limits, (step + 1e-9) / np.sqrt(WINDOWS)[:, None, None])
    limits[SHORT, SIZE:] = np.inf  # a glitch of a row or two would fill these
    return np.where(precedent.rows > 0, limits, np.inf)

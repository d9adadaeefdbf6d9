"""A large residual is a fault only in a situation that has been seen, and only if the signal never read so in it."""

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import TINY, median, quantiles
from agent.detect.residual.relation import is_predictable
from agent.detect.residual.residuals import Residuals
from agent.models.columns import Flags

NEIGHBOURS = 10


def was_seen(model: Residuals, signal: int, rows: slice, skipped_rows: float) -> bool | None:
    """Whether the signal read so before in the situation of the buffer's `rows`; None if that was never seen.

    The situations are the nearest neighbours in TSK's window, but for its latest `skipped_rows`.
    """
    inputs = model.predictor.inputs_of(signal)
    x, y = model.predictor.remembered(inputs, signal, skipped_rows)
    if not inputs or len(y) < NEIGHBOURS:
        return False
    now = model.buffer.values[rows]
    squares = ((x[:, :, None] - now[:, inputs].T[:, None]) / (model.profile.scale[inputs, None, None] + TINY)) ** 2
    known = np.add.reduce(squares == squares)
    distances = np.where(known > 0, np.sqrt(np.nansum(squares, axis=0) / np.maximum(known, 1)), np.inf)  # (N, n)
    nearest = np.sort(distances, axis=0)[:NEIGHBOURS]
    if median(nearest[1:2].T)[0] > tuning.FAR:
        return None
    neighbours = np.where(distances <= np.clip(nearest[-1], tuning.NEAR, tuning.UNLIKE), y[:, None], np.nan)
    low, high = quantiles(neighbours, tuning.STRAYS, 1 - tuning.STRAYS)
    beyond = np.maximum(now[:, signal] - high, low - now[:, signal])
    gap, residual = median(np.stack((beyond, np.abs(model.buffer.residuals[rows, signal])), axis=1))
    return bool(gap < tuning.UNSEEN * residual)


def is_undetermined(model: Residuals, signal: int) -> bool:
    """Whether its main input is missing, or at an end of its range where it says little.

    Rated power goes with any gale, but a pump at full speed always gives much the same flow.
    """
    profile, main = model.profile, model.predictor.main_input(signal)
    if main is None or not model.predictor.numeric[main]:
        return not is_predictable(model)[signal]
    now, low, high = model.buffer.values[model.buffer.end - 1, main], profile.low[main], profile.high[main]
    is_inside = min(abs(now - low), abs(now - high)) > tuning.PINNED * (high - low)
    return not (is_inside or defies(model, signal, main))


def defies(model: Residuals, signal: int, cause: int) -> bool:
    """Whether the signal has always been in a narrow band while `cause` read as it does now, and is far from that."""
    (x,), y = model.predictor.remembered([cause], signal, 0)
    now, scale = model.buffer.values[model.buffer.end - 1], model.profile.scale
    if len(y := y[np.abs(x - now[cause]) <= tuning.NEAR * scale[cause]]) < tuning.BAND_ROWS:
        return False
    low, high = quantiles(y, tuning.STRAYS, 1 - tuning.STRAYS)
    return bool(high - low < tuning.BAND * scale[signal] < max(low - now[signal], now[signal] - high))


def has_left_its_range(model: Residuals) -> Flags:
    """(d,) whether each signal's latest value lies well outside all that has been seen."""
    profile, now = model.profile, model.buffer.values[model.buffer.end - 1]
    margin = tuning.NEW_REGION * (profile.high - profile.low)
    return np.asarray((now > profile.high + margin) | (now < profile.low - margin))

"""Taking a change as the new normal, by moving the model or by allowing for larger residuals."""

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import average, median
from agent.detect.limits import History
from agent.detect.residual.residuals import Residuals
from agent.detect.residual.statistics import JITTER, LEVEL, LONG, OWN, SHORT
from agent.models.columns import Flags, Floats


def adopt(model: Residuals, history: History, limits: Floats, signal: int, rows: slice, is_only_fault: bool) -> None:
    """One sensor's steady offset moves the model, and nothing is lost. Anything else is allowed for."""
    own, lasting = np.arange(len(model.seen)) == signal, limits[LONG]
    offset, scatter = model.plain(rows)
    without = model.predictor.predict_without(own, model.profile.usual_residual, model.buffer, rows).mean
    fits = np.abs(average(model.buffer.values[rows] - without)) - np.abs(offset) < lasting[LEVEL] / 2
    is_noisy = history.present[LONG, JITTER, signal] > lasting[JITTER, signal]
    is_steady = scatter[signal] < lasting[LEVEL, signal] and not is_noisy
    if is_only_fault and fits[~own].all() and is_steady and abs(offset[signal]) > lasting[:JITTER, signal].min():
        history.present[..., signal] = np.nan
        model.shift(signal, offset[signal])
    else:
        allow(model, history, limits, (offset, scatter), own, rows)


def allow(
    model: Residuals, history: History, limits: Floats, errors: tuple[Floats, Floats], own: Flags, rows: slice
) -> None:
    """What more rows with this offset and scatter would show, for the signals that they take over a limit."""
    (offset, scatter), values = errors, model.buffer.values[rows]
    likely = np.abs(offset) + scatter * np.array(tuning.WHITE)[:, :, None] / 2
    likely[:, OWN] = np.fmax.reduce(np.abs(values - model.profile.mean))
    over = own | (np.abs(offset) + scatter > limits[LONG, LEVEL]) | (likely[LONG, OWN] > limits[LONG, OWN])
    history.allow(np.fmax(likely, np.where(own, history.present, np.nan)), over)
    model.profile.settle(values, values * 0 + offset, model.profile.rows > 0)


def follows_back(model: Residuals, limits: Floats, suspect: Flags, in_alarm: Flags, rows: slice) -> bool:
    """Shifts the model if these rows only take a signal back to a level that was once normal."""
    lowest, highest = model.levels
    if (lowest == highest).all():
        return False
    offsets = model.plain(rows)[0]
    # The return of one signal may show first in another.
    moved = np.abs(median(model.buffer.values[rows]) - model.profile.usual_value) > (highest - lowest) / 2
    back = (lowest < highest) & (moved | suspect) & ~in_alarm
    back &= (lowest - limits[SHORT, LEVEL] < offsets) & (offsets < highest + limits[SHORT, LEVEL])
    back &= 2 * np.abs(offsets) > limits[LONG, :JITTER].min(axis=0)
    for signal in np.flatnonzero(back)[:1].tolist():
        model.shift(signal, offsets[signal])
    return bool(back.any())

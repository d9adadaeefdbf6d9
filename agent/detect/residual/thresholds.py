"""The limits on a residual's statistics: from their history, within what the signal's own nature allows."""

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import TINY
from agent.detect.limits import History, record_of
from agent.detect.residual.profile import Profile
from agent.detect.residual.statistics import CHANGE, JITTER, LEVEL, LONG, OWN, SHORT, WINDOWS
from agent.models.columns import Flags, Floats


def thresholds(history: History, profile: Profile, vouched: Flags, mature: Flags, sensitivity: float) -> Floats:
    """(windows, views, d), in the signals' units. Infinite where nothing is known."""
    record, scale, views = record_of(history.maxima), profile.scale, np.array(tuning.VIEW_MARGINS)[:, None]
    limits = record.limit(tuning.DEVIATION_MARGIN * views, tuning.DEVIATION_FLOOR * views * record.second)
    for view, deviations in (CHANGE, tuning.GROSS_STEP), (JITTER, tuning.GROSS_STEP / 2):
        gross = np.maximum(deviations * scale + 2 * profile.noise, tuning.GROSS_STEP_TIMES * record.second[:, view])
        limits[:, view] = np.minimum(limits[:, view], gross)
    limits = np.maximum(limits, tuning.TOP_MARGIN * np.minimum(record.top, tuning.TOP_CAP * record.second))
    # Eras of a few rows prove little about what stays on one side for longer than they last.
    wander = profile.wander
    wanders = np.array((wander, wander, 0 * wander, tuning.OWN_WANDER * (profile.sway / (profile.swing + TINY)) ** 2))
    limits *= 1 + (tuning.FEW_ROWS + tuning.WANDER_ROWS * wanders**tuning.WANDER_POWER) / np.maximum(profile.rows, 16)

    # Never news: what noise does by chance, a slight flaw where little is steady, and one step of a coarse sensor.
    restless = wander.sum() / max(np.count_nonzero(wander), 1)
    steps, share = tuning.COARSE
    step = np.where(profile.resolution > 0, steps * profile.resolution, share * np.abs(profile.usual_value)) + 1e-9
    white = np.array(tuning.WHITE)[:, :, None] * np.array((*[profile.noise] * 3, profile.step))
    for floor in white, tuning.RESTLESS * restless * scale, step / np.sqrt(WINDOWS)[:, None, None]:
        limits = np.maximum(limits, floor)
    limits *= np.where(vouched, 1, tuning.UNVOUCHED)
    limits[SHORT, CHANGE] = np.maximum(limits[SHORT, CHANGE], tuning.SMALLEST_JUMP * scale)
    limits[SHORT, JITTER] = np.inf  # a glitch of a row or two would fill it
    limits[:, OWN, ~vouched] = np.inf  # `duration` says it better, once it is armed

    # However many faults its history holds, a tight relation that is this far off is broken. Without a set `warmup`,
    # readings in like situations can still acquit it.
    least = tuning.BROKEN_TIMES * record.usual[:, LEVEL]
    least[SHORT] = tuning.SUDDEN_TIMES * record.second[SHORT, LEVEL]  # transients do fill a few rows
    running = tuning.SELDOM * profile.high * profile.rests
    lowest, highest = (np.outer(each, np.maximum(scale, running)) for each in tuning.BROKEN)
    broken = np.maximum(np.clip(tuning.RECURRING * record.second[:, LEVEL], lowest, highest), least)
    is_tight = mature & ~vouched & profile.is_explained(tuning.RELATED)
    np.minimum(limits[:, LEVEL], broken, out=limits[:, LEVEL], where=is_tight)
    limits = np.fmax(limits / sensitivity, tuning.ALLOWANCE * history.allowed)
    return np.where((profile.rows > 0) & (limits == limits), limits, np.inf)


def noise_limits(history: History, profile: Profile, sensitivity: float) -> Floats:
    """(d,) on the jitter in the long window, for a signal of which nothing is known but how smoothly it moves.

    One that rests has none: it zigzags whenever the demand does, and `cycle` counts its starts.
    """
    record = record_of(history.maxima[:, LONG, JITTER])
    times, steps, deviations = tuning.ERRATIC
    least = np.maximum(steps * profile.resolution, deviations * profile.scale)
    limits = np.maximum(np.maximum(times * record.second, tuning.TOP_MARGIN * record.top), least) / sensitivity
    limits = np.fmax(limits, tuning.ALLOWANCE * history.allowed[LONG, JITTER])
    return np.where((limits > 0) & ~profile.rests, limits, np.inf)

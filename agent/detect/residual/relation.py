"""Whether the other signals truly explain one. A small error is no proof: rules that keep learning follow any drift."""

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import average
from agent.detect.residual.buffer import BLOCK
from agent.detect.residual.residuals import Residuals
from agent.models.columns import Flags, Floats


def is_related(model: Residuals, due: Flags, rows_a_day: float) -> Flags:
    """(d,) of the signals that are `due` to be judged."""
    profile = model.profile
    related = due & profile.is_explained(tuning.RELATED) & is_predictable(model)
    if related.any():  # a true relation also holds for the days before
        related &= model.predictor.past_errors(rows_a_day) < tuning.ROBUST * profile.swing
    return np.asarray(related)


def is_no_chance(model: Residuals, young: Flags) -> Flags:
    """(d,) of the `young`. Any two slow drifts fit each other, but they share no steps, and seldom turn back."""
    profile, proven = model.profile, young & (young.any() and _shares_steps(model))
    for signal in np.flatnonzero(young & ~proven).tolist():
        offsets = model.predictor.remembered([], signal, 0)[1] - profile.mean[signal]
        proven[signal] = _swings(offsets, profile.swing[signal] / 2) >= tuning.FEWEST_SWINGS
    return np.asarray(proven)


def is_predictable(model: Residuals) -> Flags:
    """(d,) The clock alone does not say when equipment starts: that is for the timetable."""
    return np.asarray(model.predictor.has_inputs | ~model.profile.rests)


def _shares_steps(model: Residuals) -> Flags:
    """(d,) Whether the rules follow its latest steps from row to row, and not only their trend."""
    buffer = model.buffer
    values = buffer.values[rows := buffer.latest(BLOCK)]
    steps = np.diff((values, values - model.predictor.predict(buffer, rows).mean), axis=1)
    own, unexplained = average((steps - average(steps)[:, None]) ** 2)
    return np.asarray(unexplained < tuning.SHARED_STEPS**2 * own)


def _swings(offsets: Floats, band: float) -> int:
    """How often they have gone from one side of the band around zero to the other."""
    return int(np.count_nonzero(np.diff(np.sign(offsets[np.abs(offsets) > band]))))

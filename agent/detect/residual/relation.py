"""Whether the other signals truly explain one. A small error is no proof: rules that keep learning follow any drift."""

import numpy as np

from agent.detect import tuning
from agent.detect.residual.residuals import Residuals
from agent.models.columns import Flags, Floats


def is_related(model: Residuals, due: Flags, mature: Flags, rows_a_day: float) -> Flags:
    """(d,) of the signals that are `due` to be judged."""
    profile = model.profile
    related = due & profile.is_explained(tuning.RELATED) & is_predictable(model)
    # Any two slow drifts fit each other, unless their steps go together too, or they have often turned back.
    for signal in np.flatnonzero(related & ~mature & (profile.noise > tuning.SHARED_STEPS * profile.step)).tolist():
        _, readings = model.predictor.remembered([], signal, 0)
        related[signal] = _swings(readings - profile.mean[signal], profile.swing[signal] / 2) >= tuning.FEWEST_SWINGS
    if related.any():  # a true relation also holds for the days before
        related &= model.predictor.past_errors(rows_a_day) < tuning.ROBUST * profile.swing
    return np.asarray(related)


def is_predictable(model: Residuals) -> Flags:
    """(d,) The clock alone does not say when equipment starts: that is for the timetable."""
    profile = model.profile
    return np.asarray(model.predictor.has_inputs | (np.abs(profile.low) > tuning.AT_REST * profile.high))


def _swings(offsets: Floats, band: float) -> int:
    """How often they have gone from one side of the band around zero to the other."""
    return int(np.count_nonzero(np.diff(np.sign(offsets[np.abs(offsets) > band]))))

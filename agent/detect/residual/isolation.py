"""Fault isolation: which signal is at fault, when its readings spoil the predictions of others too."""

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import average, smaller
from agent.detect.residual.residuals import Residuals
from agent.models.columns import Floats

CANDIDATES = 6


def isolate(model: Residuals, rows: slice, scores: Floats) -> tuple[int, list[int]]:
    """The likeliest faulty sensor of those with a score, going by the buffer's `rows`; and any that are as likely.

    A suspect is tested by putting its expected value in its place: the others should then be as expected.
    Signals that only predict each other pass alike; then it is the one that moved away, jumped or stood still.
    """
    predictor, profile, buffer = model.predictor, model.profile, model.buffer
    values, doubted = buffer.values[rows], buffer.doubted[rows.stop - 1]
    baseline = profile.usual_residual * np.sqrt(profile.wander)  # a steady signal's recent offset may be a slow fault
    residuals = values - predictor.predict(buffer, rows).mean - baseline
    steps = np.diff(buffer.values[rows.start - 2 : rows.stop], axis=0)
    moved = average(smaller(residuals, values - profile.usual_value))[None]
    conduct = (
        tuning.MOVED_WEIGHT * _surprise(moved, profile.scale)
        + tuning.JUMPED_WEIGHT * _surprise(steps, profile.step)
        + tuning.FLAT_WEIGHT * ((steps[2:] == 0).all(axis=0) & (profile.step > tuning.LIVELY * profile.scale))
        + np.log(scores + tuning.BASE_SCORE)
    )

    loudest, surprise = int(scores.argmax()), _surprise(residuals, profile.usual_spread)
    ranked = np.argsort(-conduct - surprise, kind="stable")
    unexplained = {}
    for signal in dict.fromkeys([loudest, *ranked[scores[ranked] > 0][:CANDIDATES].tolist()]):
        without = doubted | (np.arange(len(doubted)) == signal)
        left = values - predictor.predict_without(without, baseline, buffer, rows).mean - baseline
        # A signal that is well within its limits must at least account for the one that is not.
        accounts = _size(left)[loudest] <= tuning.ACCOUNTS * _size(residuals)[loudest]
        accounts &= _size(residuals)[signal] > tuning.ABOVE_NOISE * profile.noise[signal]
        if signal == loudest or scores[signal] >= tuning.CALM or accounts:
            unexplained[signal] = float(_surprise(left, profile.usual_spread)[~without].sum())
    suspect = max(unexplained, key=lambda signal: conduct[signal] - unexplained[signal])
    close = unexplained[suspect] + tuning.RIVAL * (surprise[~doubted].sum() - surprise[suspect] - unexplained[suspect])
    return suspect, [signal for signal, left in unexplained.items() if signal != suspect and left < close]


def _size(offsets: Floats) -> Floats:
    return average(np.abs(offsets))


def _surprise(offsets: Floats, usual: Floats) -> Floats:
    """(d,) the mean size of the offsets (n, d) against what is usual, as a heavy-tailed log-likelihood."""
    surprise: Floats = np.log1p((_size(offsets) / (usual + 1e-9)) ** 2)
    return surprise

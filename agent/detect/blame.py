"""Which signal is at fault, when its readings spoil the predictions of others too."""

import numpy as np

from agent.detect.arrays import average, smaller
from agent.detect.episode import CALM
from agent.detect.normal import Normal
from agent.models.columns import Floats

CANDIDATES = 6


def blame(normal: Normal, rows: slice, scores: Floats, flatness: Floats) -> int:
    """The likeliest faulty sensor of those with a score, going by the trail's `rows`.

    A suspect is tested by putting its expected value in its place: the others should then be as expected.
    Signals that only predict each other pass alike; then it is the one that moved away, jumped or froze.
    """
    trail, expectation, profile = normal.trail, normal.expectation, normal.profile
    values, doubted, baseline = trail.values[rows], trail.doubted[rows.stop - 1], profile.usual_residual
    baseline = baseline * normal.precedent.lasting  # in a steady signal, a recent offset is more likely a slow fault
    residuals = values - expectation.predict(trail, rows).mean - baseline
    steps = np.diff(trail.values[rows.start - 2 : rows.stop], axis=0)
    conduct = (
        2 * _surprise(average(smaller(residuals, values - profile.usual_value))[None], profile.scale)
        + 0.75 * _surprise(steps, profile.step)
        + 1.5 * np.log1p(flatness**2)
        + np.log(scores + 0.1)
    )

    loudest = int(scores.argmax())

    def merit(signal: int) -> float:
        without = doubted | (np.arange(len(doubted)) == signal)
        left = values - expectation.predict_without(without, baseline, trail, rows).mean - baseline
        # A signal that is well within its limits must at least account for the one that is not.
        idle = (
            scores[signal] < CALM and _size(left)[loudest] > 0.75 * _size(residuals)[loudest] and flatness[signal] < 2
        )
        return -np.inf if idle else float(conduct[signal] - _surprise(left, profile.usual_spread)[~without].sum())

    ranked = np.argsort(-conduct - _surprise(residuals, profile.usual_spread), kind="stable")
    return int(max([loudest, *ranked[scores[ranked] > 0][:CANDIDATES]], key=merit))


def _size(offsets: Floats) -> Floats:
    return average(np.abs(offsets))


def _surprise(offsets: Floats, usual: Floats) -> Floats:
    """(d,) the mean size of the offsets (n, d) against what is usual, as a heavy-tailed log-likelihood."""
    surprise: Floats = np.log1p((_size(offsets) / (usual + 1e-9)) ** 2)
    return surprise

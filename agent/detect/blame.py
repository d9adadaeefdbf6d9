"""Which signal is at fault, when its readings spoil the predictions of others too."""

import numpy as np

from agent.detect.arrays import TINY
from agent.detect.evidence import LEVEL
from agent.detect.expectation import Expectation
from agent.detect.precedent import Precedent
from agent.detect.trail import Trail
from agent.detect.tune import K
from agent.models.columns import Flags, Floats

CANDIDATES = 4
ROWS = (3, 9, 24)  # what to look back on, by the window that gave the alarm


def blame(
    ratios: Floats,
    eligible: Flags,
    flatness: Floats,
    row: int,
    trail: Trail,
    expectation: Expectation,
    precedent: Precedent,
) -> int:
    """The signal whose replacement by its expected value explains most, given the evidence `ratios` (3, 4, d).

    Two signals that only predict each other explain the same; then the one that moved is at fault.
    """
    scores = ratios.max(axis=(0, 1)) * eligible
    window = int((ratios * eligible).max(axis=(1, 2)).argmax())
    rows = slice(row + 1 - ROWS[window], row + 1)
    values, doubted = trail.values[rows], trail.doubted[row]
    moved = _size(values - precedent.usual_value) / (np.sqrt(np.abs(precedent.variance)) + TINY)
    weight = 1 + K.own * np.minimum(moved, 10) ** 2 + K.flat * flatness**2

    def surprise(without: Flags) -> float:
        mean = expectation.predict_without(without, precedent.usual_residual, trail, rows).mean
        off = _size(values - mean - precedent.usual_residual) / precedent.limits[window, LEVEL]
        return float(np.log1p(4 * off[~without] ** 2).sum())

    candidates = [int(j) for j in np.argsort(-scores * weight, kind="stable")[:CANDIDATES] if scores[j] > 0.1]
    before = surprise(doubted)
    merits = [max(before - surprise(doubted | (np.arange(len(scores)) == j)), 0.01) * weight[j] for j in candidates]
    return candidates[int(np.argmax(merits))]


def _size(offsets: Floats) -> Floats:
    size: Floats = np.fmax(np.abs(offsets), 0).mean(axis=0)
    return size

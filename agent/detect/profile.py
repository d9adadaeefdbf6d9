"""What each signal is like on its own: its range, its pace, and where it stood of late."""

import numpy as np

from agent.detect.arrays import TINY, PerSignal, average
from agent.models.columns import Flags, Floats
from agent.models.state import schema

WILD = 2  # so many readings at either end of a block may be glitches
BASELINE_ROWS = 32
LONGEST_MEMORY = 1 << 20


class Profile(PerSignal):
    saved = schema("rows", "moments", "low", "high", "resolution", "baseline", "bounds")

    def __init__(self, width: int) -> None:
        self.rows = np.zeros(width)
        self.moments = np.zeros((4, width))
        self.mean, self.variance, self.local_variance, self.step = self.moments  # local: within a block
        self.low, self.high = np.full((2, width), np.nan)
        self.resolution = np.full(width, np.nan)  # the smallest step seen
        self.baseline = np.zeros((3, width))
        self.usual_value, self.usual_residual, self.usual_spread = self.baseline  # in the last sound block
        self.bounds = np.zeros((2, 2, width))  # of value and residual: the lower and higher of the last two baselines

    @property
    def scale(self) -> Floats:
        return np.sqrt(self.variance)

    @property
    def memory(self) -> Floats:
        """Roughly for how many blocks a signal stays where it is."""
        return np.maximum(self.variance / (self.local_variance + TINY) - 1, 0)

    def learn(self, values: Floats, residuals: Floats, spread: Floats, count: Floats) -> None:
        """Takes a block (n, d), of which `count` (d,) rows count; a signal with none is left as it is."""
        use = count > 0
        steps = np.abs(values[1:] - values[:-1])
        np.fmin(self.resolution, np.fmin.reduce(np.where(steps > 0, steps, np.nan)), out=self.resolution, where=use)
        tame, low, high = _tamed(np.concatenate((values, residuals), axis=1))
        values, residuals = tame[:, : len(use)], tame[:, len(use) :]
        np.fmin(self.low, low[: len(use)], out=self.low, where=use)
        np.fmax(self.high, high[: len(use)], out=self.high, where=use)

        self.rows += count
        # Twice a plain mean's weight, so that a bad start fades.
        weight = np.minimum(2 * count / np.minimum(np.maximum(self.rows, 1), LONGEST_MEMORY), 1)
        mean = average(values)
        local, step = average((values - mean) ** 2), average(np.abs(values[1:] - values[:-1]))
        block = np.array((mean, local + (1 - weight) * (mean - self.mean) ** 2, local, step))
        self.moments += weight * (block - self.moments)
        # The wider errors for want of an input are slow to become usual.
        gaps = np.isnan(values).any() & (self.usual_spread > 0)
        np.copyto(self.usual_spread, np.where(gaps, np.minimum(spread, 1.02 * self.usual_spread), spread), where=use)
        before = self.baseline[:2].copy()
        self.settle(values[-BASELINE_ROWS:], residuals[-BASELINE_ROWS:], use)
        np.minimum(self.bounds[0], before, out=self.bounds[0], where=use & (self.rows > count))
        np.maximum(self.bounds[1], before, out=self.bounds[1], where=use & (self.rows > count))

    def settle(self, values: Floats, residuals: Floats, signals: Flags) -> None:
        """From now on the signals' changes count from these rows."""
        known = signals & (residuals == residuals).any(axis=0)
        np.copyto(self.usual_value, average(values), where=known)
        np.copyto(self.usual_residual, average(residuals), where=known)
        np.copyto(self.bounds, self.baseline[:2], where=known)

    def lose_track(self, signals: Flags) -> None:
        """These signals have not been seen for a while, so wherever they are now is no change."""
        self.bounds[0][:, signals], self.bounds[1][:, signals] = -np.inf, np.inf

    def shift(self, signal: int, offset: float) -> None:
        for level in self.mean, self.low, self.high, self.usual_value, self.bounds[:, 0]:
            level[..., signal] += offset


def _tamed(values: Floats) -> tuple[Floats, Floats, Floats]:
    """The values with each column's wildest drawn in, and the bounds that this leaves."""
    count, columns = (values == values).sum(axis=0), np.arange(values.shape[1])
    ordered, wild = np.sort(values, axis=0), np.minimum(WILD, count // 3)
    low, high = ordered[wild, columns], ordered[count - 1 - wild, columns]
    return np.minimum(np.maximum(values, low), high), low, high

"""What each signal is like: its range, its noise, how well it is predicted, and where it stood of late."""

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import TINY, Columnar, average
from agent.models.columns import Flags, Floats
from agent.models.state import schema

BASELINE_ROWS = 32
LONGEST_MEMORY = 1 << 20
UNBOUNDED = np.array([-np.inf, np.inf])[:, None, None]


class Profile(Columnar):
    saved = schema("rows", "moments", "low", "high", "resolution", "baseline", "bounds")

    def __init__(self, width: int) -> None:
        self.rows = np.zeros(width)
        self.moments = np.zeros((9, width))
        self.mean, self.variance = self.moments[:2]
        # Mean sizes: of the value's distance from its mean, of that over a whole block, and of its steps;
        self.swing, self.sway, self.step = self.moments[2:5]
        self.error, self.bias, self.noise = self.moments[5:8]  # and the same three of the residual
        self.squared_error = self.moments[8]
        self.low, self.high = np.full((2, width), np.nan)
        self.resolution = np.full(width, np.nan)  # the smallest step seen
        self.baseline = np.zeros((3, width))
        self.usual_value, self.usual_residual, self.usual_spread = self.baseline  # in the last sound block
        self.bounds = np.zeros((2, 2, width))  # of value and residual: the lower and higher of the last two baselines

    @property
    def scale(self) -> Floats:
        return np.asarray(np.sqrt(self.variance))

    @property
    def wander(self) -> Floats:
        """Near 0 where the residual is white noise, and near 1 where it stays on one side for long."""
        return np.asarray((self.bias / (self.error + TINY)) ** 2)

    @property
    def rests(self) -> Flags:
        """Whether it comes down to zero and no further, as a power or a flow does."""
        return np.asarray(np.abs(self.low) <= tuning.AT_REST * self.high)

    @property
    def is_bearing(self) -> Flags:
        """Whether it has filled the compass, as a wind vane does. At north it leaps, though nothing has moved."""
        return np.asarray((np.abs(self.low) <= tuning.NORTH) & (np.abs(self.high - 360) <= tuning.NORTH))

    def is_explained(self, share: float) -> Flags:
        """Whether the others leave less than this share of its swing unexplained, and most of its rare peaks too."""
        return np.asarray((self.error < share * self.swing) & (self.squared_error < self.variance / 2))

    def learn(self, values: Floats, residuals: Floats, spread: Floats, count: Floats) -> None:
        """Takes a block (n, d), of which `count` (d,) rows count; a signal with none is left as it is."""
        use = count > 0
        steps = np.abs(values[1:] - values[:-1])
        np.fmin(self.resolution, np.fmin.reduce(np.where(steps > 0, steps, np.nan)), out=self.resolution, where=use)
        np.fmin(self.low, np.fmin.reduce(values), out=self.low, where=use)
        np.fmax(self.high, np.fmax.reduce(values), out=self.high, where=use)
        mean, error, bias, squared_error = average(np.array((values, np.abs(residuals), residuals, residuals**2)))
        offsets = values - np.where(self.rows > 0, self.mean, mean)
        variance, swing, sway = average(np.array(((values - mean) ** 2, np.abs(offsets), offsets)))
        step, noise = average(np.array((steps, np.minimum(np.abs(residuals[1:] - residuals[:-1]), steps))))
        # A stretch of errors in a signal that is well explained may be a fault that was missed.
        settled = (self.rows > tuning.RANGE_ROWS) & self.is_explained(tuning.ROBUST)
        tame = np.where(settled, np.minimum(2 * self.error / (error + TINY), 1), 1)
        self.rows += count
        # Twice a plain mean's weight, so that a bad start fades.
        weight = np.minimum(2 * count / np.minimum(np.maximum(self.rows, 1), LONGEST_MEMORY), 1)
        variance += (1 - weight) * (mean - self.mean) ** 2
        block = mean, variance, swing, np.abs(sway), step, error * tame, np.abs(bias) * tame, noise, squared_error
        self.moments += weight * (np.array(block) - self.moments)
        gaps = np.isnan(values).any() & (self.usual_spread > 0)
        np.copyto(
            self.usual_spread,
            np.where(gaps, np.minimum(spread, tuning.SPREAD_GROWTH * self.usual_spread), spread),
            where=use,
        )
        before = self.baseline[:2].copy()
        self.settle(values[-BASELINE_ROWS:], residuals[-BASELINE_ROWS:], use)
        had_baseline = use & (self.rows > count)
        np.minimum(self.bounds[0], before, out=self.bounds[0], where=had_baseline)
        np.maximum(self.bounds[1], before, out=self.bounds[1], where=had_baseline)

    def settle(self, values: Floats, residuals: Floats, signals: Flags) -> None:
        """From now on the signals' changes count from these rows."""
        known = signals & (residuals == residuals).any(axis=0)
        np.copyto(self.baseline[:2], average(np.array((values, residuals))), where=known)
        np.copyto(self.bounds, self.baseline[:2], where=known)

    def lose_track(self, signals: Flags) -> None:
        """These signals have not been seen for a while, so wherever they are now is no change."""
        np.copyto(self.bounds, UNBOUNDED, where=signals)

    def shift(self, signal: int, offset: float) -> None:
        for level in self.mean, self.low, self.high, self.usual_value, self.bounds[:, 0]:
            level[..., signal] += offset

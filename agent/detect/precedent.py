"""How far off each signal has been while all was well, and the limits that follow from that."""

import numpy as np

from agent.detect.arrays import TINY, PerSignal, middle
from agent.detect.evidence import CHANGE, JITTER, LEVEL, SIZE, WINDOWS
from agent.detect.tune import K
from agent.models.columns import Flags, Floats
from agent.models.state import State

ERAS = 16  # each an eighth as long as all before it, so the records of the model's clumsy youth expire
LONGEST_ERA = 1 << 16
LASTING = np.array([[1, 0, 1, 0], [1, 1, 1, 0], [1, 1, 1, 0]])[:, :, None]  # the evidence that wander adds to
UNTRAINED_ROWS = 24  # the first residuals say more about the model than about the signal


class Precedent(PerSignal):
    """Everything here comes from predictions made before their rows were learned."""

    saved = (
        *(
            "records",
            "errors",
            "counts",
            "era_left",
            "rows",
            "seen",
            "slow",
            "local",
            "step",
            "mean",
            "variance",
            "low",
            "high",
        ),
        *("resolution", "usual_value", "usual_residual", "usual_spread"),
    )

    def __init__(self, width: int, sensitivity: float) -> None:
        self.sensitivity = sensitivity
        self.records = np.zeros((ERAS, 3, 4, width))  # the largest evidence of each era
        self.errors, self.counts = np.zeros((2, ERAS, width))  # each era's sum of errors, and its rows
        self.era_left = 0.0
        self.seen, self.rows = np.zeros((2, width))  # rows predicted; those of them that count
        self.slow, self.local = np.zeros((2, width))  # the share of the residual that lasts; the variance in a block
        self.mean, self.variance, self.step = np.zeros((3, width))
        self.low, self.high = np.full(width, np.inf), np.full(width, -np.inf)
        self.resolution = np.full(width, np.inf)  # the smallest step seen
        self.usual_value, self.usual_residual, self.usual_spread = np.zeros((3, width))  # in the last sound block
        self.set_limits()

    @property
    def wander(self) -> Floats:
        """(d,) near 0 where the residual is white noise, and near 1 where it stays on one side for long."""
        wander: Floats = self.slow**K.sp
        return wander

    @property
    def restlessness(self) -> float:
        """The wander of the stream as a whole."""
        return float(self.wander.sum() / max(np.count_nonzero(self.slow), 1))

    @property
    def memory(self) -> Floats:
        """(d,) roughly for how many blocks a signal stays where it is."""
        return np.maximum(self.variance / (self.local + TINY) - 1, 0)

    def learn(self, values: Floats, residuals: Floats, summary: Floats, spread: Floats, sound: Flags) -> None:
        """Takes a block's rows (n, d), with the `summary` of their evidence, for the signals that are `sound`."""
        count = (residuals == residuals).sum(axis=0) * sound
        self.seen += count
        count = count * (self.seen > UNTRAINED_ROWS)
        use = count > 0
        if not use.any():
            return
        self.rows += count
        self.era_left -= len(values)
        if self.era_left < 0:
            self.era_left = min(self.rows.max() / 8 + 6, LONGEST_ERA)
            for eras in self.records, self.errors, self.counts:  # a signal that is away keeps its eras
                eras[1:] = np.where(use, eras[:-1], eras[1:])
                eras[0] *= ~use
        self.remember(summary[0] * use)
        self.errors[0] += summary[1, 1, SIZE] * use
        self.counts[0] += count
        weight = count / np.clip(self.rows, 1, ERAS * LONGEST_ERA)
        self.slow += weight * (summary[1, -1, LEVEL] / (summary[1, -1, SIZE] + TINY) - self.slow)

        steps = np.abs(values[1:] - values[:-1])
        self.resolution = np.fmin(self.resolution, np.where((steps > 0) & use, steps, np.inf).min(axis=0))
        # A wild reading must move neither the baseline nor the scale.
        tame = np.abs(residuals - middle(residuals)) <= 2 * self.limits[0, LEVEL]
        tame &= use
        values = np.where(tame, values, self.mean)
        self.low = np.minimum(self.low, np.where(tame, values, np.inf).min(axis=0))
        self.high = np.maximum(self.high, np.where(tame, values, -np.inf).max(axis=0))
        offsets, rows = values - self.mean, np.clip(self.rows, 1, ERAS * LONGEST_ERA)
        self.mean += offsets.sum(axis=0) / rows
        self.variance += ((offsets * (values - self.mean)).sum(axis=0) - count * self.variance) / rows
        self.local += weight * (values.var(axis=0) - self.local)
        self.step += weight * (np.fmax(np.abs(values[1:] - values[:-1]), 0).mean(axis=0) - self.step)
        self.usual_spread[use] = spread[use]
        self.settle(values[-K.bl :], residuals[-K.bl :], tame[-K.bl :])

    def settle(self, values: Floats, residuals: Floats, use: Flags) -> None:
        """Changes count from the mean of the cells in `use` (n, d) on."""
        count = use.sum(axis=0)
        for usual, rows in (self.usual_value, values), (self.usual_residual, residuals):
            np.divide(np.where(use, rows, 0).sum(axis=0), count, out=usual, where=count > 0)
        self.set_limits()

    def remember(self, evidence: Floats) -> None:
        np.maximum(self.records[0], evidence, out=self.records[0])

    def shift(self, signal: int, offset: float) -> None:
        for level in self.mean, self.low, self.high, self.usual_value:
            level[signal] += offset

    def set_limits(self) -> None:
        """`limits` (3, 4, d) are a margin times the record. The margin is wider where the record proves little."""
        second, best = np.sort(self.records * self._relevance()[:, None, None], axis=0)[-2:]
        self.record = best ** (1 - K.g) * np.maximum(second, best / 4) ** K.g
        margins = np.array([[getattr(K, view + str(i)) for view in "mbaj"] for i in range(3)])[:, :, None]
        limits = self.record * margins * (1 + K.rest * self.restlessness)
        # What is large against the signal's own variation needs less of a margin.
        large = K.cap * np.sqrt(np.maximum(self.variance, 0))
        for view, share in (CHANGE, 1), (JITTER, 0.5):
            limits[:, view] = np.clip(share * large, K.low * limits[:, view], limits[:, view])
        limits[0, CHANGE] = np.maximum(K.b0 * self.record[0, CHANGE], K.jump * large / K.cap)
        youth = 64 / np.maximum(self.rows, 16)
        limits *= 1 + K.young * youth
        limits *= 1 + LASTING * K.k * self.wander * youth**K.kp
        limits = np.maximum(limits, K.floor * self.restlessness**2 * large / K.cap)
        self.credit = np.where(
            self.rows > 0, np.clip((1 - self.usual_spread**2 / (self.variance + TINY)) / (K.skill + TINY), 0, 1), 1
        )
        step = np.where(self.resolution < np.inf, K.res * self.resolution, 0.05 * np.abs(self.usual_value))
        limits = np.maximum(limits, (step + 1e-9) / np.sqrt(WINDOWS)[:, None, None])
        self.limits = np.where(self.rows > 0, limits / self.sensitivity, np.inf)

    def _relevance(self) -> Floats:
        """(ERAS, d): the records of a young model shrink as far as its errors have shrunk since."""
        errors = self.errors / np.maximum(self.counts, 1) + TINY
        since = np.maximum.accumulate(errors)[np.maximum(np.arange(ERAS) - 1, int(K.recent))]
        young = self.rows - self.counts.cumsum(axis=0) < K.youth
        return np.where(young, np.minimum(K.shrink * since / errors, 1), 1)

    def restore(self, state: State) -> None:
        super().restore(state)
        self.set_limits()

"""When a lasting change becomes the new normal, and what is remembered of the old one."""

import numpy as np

from agent.detect.arrays import PerSignal, middle
from agent.detect.episode import Episode
from agent.detect.evidence import CHANGE, CONTEXT, JITTER, LEVEL
from agent.detect.expectation import Expectation
from agent.detect.precedent import Precedent
from agent.detect.trail import Trail
from agent.detect.tune import K
from agent.models.columns import Floats


class Adoption(PerSignal):
    saved = ("lowest", "highest", "spent")

    def __init__(self, width: int, trail: Trail, expectation: Expectation, precedent: Precedent) -> None:
        self.trail, self.expectation, self.precedent = trail, expectation, precedent
        self.lowest, self.highest = np.zeros((2, width))  # the levels that were once normal, from the present one
        self.spent = np.zeros(width)  # rows as the prime suspect, less a share of the rows learned since

    def is_due(self, episode: Episode, size: float, block: slice) -> bool:
        """Weighs the evidence at the end of a block, whose mean score is `size`."""
        precedent, suspects, prime = self.precedent, episode.suspects, episode.order[0]
        values, offset = middle(self.trail.values[block]), middle(self.trail.residuals[block])
        if np.isnan(offset[suspects]).any():
            return False
        drift, episode.offset = np.abs(offset - episode.offset), np.nan_to_num(offset)
        stable = (drift < np.maximum(precedent.limits[-1, LEVEL], np.abs(offset) / 4))[suspects].all()
        beyond = np.maximum(values - precedent.high, precedent.low - values)
        if (np.abs(offset) < beyond / 2)[suspects].all():  # the relations hold roughly, in a region not seen before
            size = 1
        if size < K.left * episode.total / max(episode.age, 1):
            size = 1
        patience = K.pat * max(size, 1) ** K.patp / max(precedent.restlessness, 1e-3) ** K.still
        # Behaviour that has far outlasted the record of the old has the better claim, above all if many signals share it.
        self.spent[prime] += block.stop - block.start
        outlasted = self.spent[prime] > precedent.rows[prime] * (3 if suspects.sum() > 2 else 30)
        return bool(episode.age > patience * (1 if stable else K.unstable) or outlasted)

    def adopt(self, episode: Episode) -> None:
        """One sensor's steady offset moves the model. Anything else is learned, and widens the limits meanwhile."""
        trail, precedent, prime = self.trail, self.precedent, episode.order[0]
        rows = slice(trail.end - min(episode.age + 3, CONTEXT), trail.end)
        residuals = trail.values[rows] - self.expectation.predict(trail, rows).mean
        offset = middle(residuals)
        scatter = np.fmax(np.abs(residuals - offset), 0).mean(axis=0)
        limits = precedent.limits[:, :, prime]
        steady = scatter[prime] < limits[-1, LEVEL] / 2 and episode.peak[-1, JITTER, prime] < limits[-1, JITTER]
        if len(episode.order) == 1 and steady and abs(offset[prime]) > limits[-1, [LEVEL, CHANGE]].min():
            self._shift(prime, offset[prime])
            self.lowest[prime], self.highest[prime] = min(self.lowest[prime], 0), max(self.highest[prime], 0)
        else:
            size = np.fmax(np.abs(offset), 0) + scatter
            precedent.remember(np.where(size > precedent.limits[-1, LEVEL], size, 0))
            precedent.remember(episode.peak)
            precedent.settle(trail.values[rows], residuals, (residuals == residuals) & (precedent.rows > 0))
        self.spent[prime] = 0

    def welcomes_back(self, signal: int, offset: Floats) -> bool:
        """Follows the signal if its `offset` (d,) only takes it back to a level that was once normal."""
        slack = self.precedent.limits[0, LEVEL, signal]
        low, high = self.lowest[signal], self.highest[signal]
        steady = abs(offset[signal]) > self.precedent.limits[-1, [LEVEL, CHANGE], signal].min() / 2
        if low < high and steady and low - slack < offset[signal] < high + slack:
            self._shift(signal, offset[signal])
            return True
        return False

    def _shift(self, signal: int, offset: float) -> None:
        self.expectation.shift(signal, offset)
        self.precedent.shift(signal, offset)
        self.lowest[signal] -= offset
        self.highest[signal] -= offset

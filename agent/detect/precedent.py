"""How far off each signal has been while all was well. It all comes from rows predicted before they were learned."""

import numpy as np

from agent.detect.arrays import TINY, PerSignal
from agent.detect.evidence import JITTER, LEVEL, LONG, MEDIUM, SHAPE, SIZE
from agent.models.columns import Floats
from agent.models.state import schema

ERAS = 16  # each lasts an eighth of all before it, so together they cover the latest 85% of a stream's life
LONGEST_ERA = 1 << 16
RECENT_ERAS = 3
LIFETIMES = 6  # so a record stands for about this many times the stream's age when it was set
SECOND_SAY = 0.17  # the weight of the second-best era, which keeps one missed fault from setting the limit alone
TRAINING_ROWS = 512


class Precedent(PerSignal):
    saved = schema("records", "errors", "counts", "era_left", "rows", "lasting", "noise")

    def __init__(self, width: int) -> None:
        self.records = np.zeros((ERAS, *SHAPE, width))  # each era's largest evidence, the present era first
        self.errors, self.counts = np.zeros((2, ERAS, width))  # its sum of errors, and its rows
        self.era_left = 0.0
        self.rows = np.zeros(width)
        self.lasting = np.zeros(width)  # the share of a residual's size that outlasts the long window
        self.noise = np.zeros(width)  # the mean jitter

    @property
    def wander(self) -> Floats:
        """(d,) near 0 where the residual is white noise, and near 1 where it stays on one side for long."""
        return self.lasting**2

    @property
    def restlessness(self) -> float:
        """The wander of the stream as a whole."""
        return float(self.wander.sum() / max(np.count_nonzero(self.lasting), 1))

    def learn(self, largest: Floats, total: Floats, count: Floats) -> None:
        """Takes the largest and the summed evidence of a block, of which `count` (d,) rows count."""
        use = count > 0
        self.rows += count
        self.era_left -= count.max()
        if self.era_left < 0:
            self.era_left = min(self.rows.max() / 8 + 6, LONGEST_ERA)
            for eras in self.records, self.errors, self.counts:  # a signal that is away keeps its eras
                eras[1:] = np.where(use, eras[:-1], eras[1:])
                eras[0] *= ~use
        np.maximum(self.records[0], largest * use, out=self.records[0])
        self.errors[0] += total[MEDIUM, SIZE] * use
        self.counts[0] += count
        weight = count / np.minimum(self.rows + TINY, ERAS * LONGEST_ERA)
        self.lasting += weight * (total[LONG, LEVEL] / (total[LONG, SIZE] + TINY) - self.lasting)
        self.noise += np.minimum(4 * weight, 1) * (total[MEDIUM, JITTER] / np.maximum(count, 1) - self.noise)

    def allow(self, evidence: Floats) -> None:
        """Makes a settled precedent of something that raised an alarm."""
        np.maximum(self.records[:RECENT_ERAS], evidence, out=self.records[:RECENT_ERAS])

    def record(self) -> Floats:
        """(windows, views, d): the largest evidence, a little less if only one era has seen its like."""
        records = self.records * self._relevance()[:, None, None]
        second, best = np.sort(records, axis=0)[-2:]
        record: Floats = best ** (1 - SECOND_SAY) * np.maximum(second, best / 4) ** SECOND_SAY
        # The long window's first few findings may be nil by chance.
        np.maximum(record[LONG], record[MEDIUM] * np.minimum(64 / (self.rows + 1), 0.5), out=record[LONG])
        # A slow drift would lift the record step by step and never break it. So a steady signal's record rises late.
        settled = records[RECENT_ERAS - 1 :, LONG, LEVEL].max(axis=0)
        leeway = 1.2 + 20 * self.wander + (2048 / (self.rows + 1)) ** 2
        np.minimum(record[LONG, LEVEL], settled * leeway, out=record[LONG, LEVEL], where=settled > 0)
        return record

    def _relevance(self) -> Floats:
        """(ERAS, d): the records of a young model shrink as far as its errors have shrunk since."""
        errors = self.errors / np.maximum(self.counts, 1) + TINY
        young = self.rows - self.counts.cumsum(axis=0) < TRAINING_ROWS
        young[: RECENT_ERAS + 1] = False
        since = (errors * ~young).max(axis=0)
        return np.where(young, np.minimum(1.3 * since / errors, 1), 1)

"""How long a deviation must last before it counts as the new normal. No timer decides that, but the evidence."""

import numpy as np

from agent.detect.arrays import PerSignal, average, middle
from agent.detect.episode import Episode
from agent.detect.evidence import LEVEL, LONG
from agent.detect.normal import Normal
from agent.detect.trail import BLOCK, PAST
from agent.models.columns import Floats
from agent.models.state import schema

ROWS = 100  # for a change just over the limit, at an unrest of 1
CALMEST = 0.04  # the least unrest, so that even the steadiest plant adopts a slight change in the end
NEW_REGION_ROWS = 4 * BLOCK
OUTLAST_SHARED, OUTLAST_ALONE = 3, 30  # times the normal record: for a change of several signals, and of one or two


class Patience(PerSignal):
    saved = schema("spent", "offset", "extending")

    def __init__(self, normal: Normal, episode: Episode) -> None:
        self.normal, self.episode = normal, episode
        self.spent = np.zeros(len(episode.rank))  # rows as the prime suspect, fading as normal rows go by
        self.offset = np.zeros(len(episode.rank))  # the median residual of the episode's last block
        self.extending = 0  # for how many rows the episode has looked like a mere new region

    def is_over(self, size: float) -> bool:
        """Weighs a block whose mean score is `size`."""
        normal, episode, trail = self.normal, self.episode, self.normal.trail
        if not episode.order:
            self.spent *= 1 - trail.length / (8 * (normal.precedent.rows + trail.length))
            self.offset[:], self.extending = 0, 0
            return False
        suspects, prime, residuals = episode.suspects, episode.order[0], trail.residuals[PAST : trail.end]
        offset = middle(residuals)
        if np.isnan(offset[suspects]).any():
            return False
        drift, self.offset = np.abs(offset - self.offset), np.nan_to_num(offset)
        stable = (drift < np.maximum(normal.limits[LONG, LEVEL], np.abs(offset) / 4))[suspects].all()
        self.extending = (self.extending + trail.length) * self._extends(residuals)
        self.spent[prime] += trail.length
        outlast = OUTLAST_SHARED if len(episode.order) > 2 else OUTLAST_ALONE
        return bool(
            episode.age > max(BLOCK, self._rows(prime, size) * (1 if stable else 1.5))
            or self.extending >= NEW_REGION_ROWS
            or self.spent[prime] > outlast * normal.precedent.rows[prime]
        )

    def _rows(self, signal: int, size: float) -> float:
        """Long for a large change in a steady stream; short where a long record has shown that levels do not last."""
        precedent = self.normal.precedent
        unrest = 2 * precedent.wander[signal] + precedent.restlessness + CALMEST
        proof = max(precedent.rows[signal] / 512, 1) ** min(3.5 * unrest, 0.7)
        return float(ROWS * max(size, 1) ** 2 / (unrest * proof))

    def _extends(self, residuals: Floats) -> bool:
        """Whether the suspects have moved far, and have mostly kept their relations on the way."""
        trail, profile = self.normal.trail, self.normal.profile
        moved = np.abs(middle(trail.values[PAST : trail.end]) - profile.mean)
        return bool(
            ((moved > 2 * profile.scale) & (average(np.abs(residuals)) < moved / 4))[self.episode.suspects].all()
        )

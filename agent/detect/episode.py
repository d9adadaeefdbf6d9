"""One deviation from its first row to its last: who is involved, and when it is over."""

import numpy as np

from agent.detect.arrays import PerSignal, first, ranked, tally
from agent.detect.evidence import CHANGE, LONG, MEDIUM, SHAPE, SHORT
from agent.models.columns import Flags, Floats
from agent.models.state import schema

CALM = 0.6  # the score under which a row is calm; well below 1, so that an alarm does not flicker
# A gross fault is also over once the shorter windows are down to a share of its mean score, and under a score.
DROPS = (0.15, CALM), (0.05, 6.0)
LONGEST_CALM, LONGEST_CALM_AFTER_LULLS = 24, 96
GROSS = 3.0
RELAPSE_ROWS, GROSS_RELAPSE_ROWS = 64, 24  # the end of a gross fault is plain, so what follows is more often a new one


class Episode(PerSignal):
    saved = schema(
        *("rank", "former", "tightness", "ceiling", "peak"),
        *("open", "age", "calm", "lull", "total", "block", "worst", "top", "since", "ended"),
    )

    def __init__(self, width: int) -> None:
        self.rank = np.zeros(width, np.intp)  # 1 for the prime suspect, 2 for the next to join; 0 if not involved
        self.former = np.zeros(width, bool)  # the last episode's suspects
        self.tightness, self.ceiling = np.ones(width), np.full(width, np.inf)  # see `join`
        self.peak = np.zeros((*SHAPE, width))  # the largest evidence so far
        self.open = False
        self.age = self.calm = self.lull = 0  # rows: in all, calm of late, and of the longest calm that did not last
        self.total = 0.0  # the sum of the shorter windows' scores
        self.block = [0.0, 0]  # the sum of the present block's scores, and its rows
        self.top = 1.0  # the largest score
        self.worst = 0.0  # the largest mean score of a block
        self.since, self.ended = 0.0, 0  # the time of the onset; the row at which the last episode ended

    @property
    def suspects(self) -> Flags:
        return self.rank > 0

    @property
    def order(self) -> list[int]:
        return ranked(self.rank) if self.open else []

    def begin(self, signal: int, row: int, since: float) -> None:
        """A fault that is back so soon comes and goes, so this time the calm must last longer."""
        gap = row - self.ended
        relapse = self.former[signal] and gap < (GROSS_RELAPSE_ROWS if self.top > GROSS else RELAPSE_ROWS)
        self.lull = gap + self.calm if relapse else 0
        self.open, self.since, self.age, self.calm, self.total, self.block = True, since, 0, 0, 0.0, [0.0, 0]
        self.peak[:], self.worst, self.top = 0, 0.0, 1.0

    def join(self, signal: int, score: float, jump: float) -> None:
        """A suspect may be within its limits, if others gave it away or it only jumped. Then its limits tighten."""
        self.rank[signal] = self.rank.max() + 1
        self.tightness[signal] = np.clip(score, CALM, 1)
        self.ceiling[signal] = 0.7 * jump if jump else np.inf

    def end(self, row: int) -> None:
        self.open, self.ended, self.former = False, row, self.suspects
        self.rank[:], self.tightness[:], self.ceiling[:] = 0, 1, np.inf

    def limits(self, limits: Floats) -> Floats:
        limits = limits * self.tightness
        limits[MEDIUM:, CHANGE] = np.minimum(limits[MEDIUM:, CHANGE], self.ceiling)
        limits[SHORT, CHANGE, self.suspects] = self.ceiling[self.suspects]
        return limits

    def follow(self, evidence: Floats, ratios: Floats, values: Floats, rise: int) -> int:
        """Returns the row that ends the episode, or else one past the last. The row `rise` cannot end it.

        The calm must outlast the lulls so far, and be longer after a long episode or a marginal one.
        Rows on which a suspect is missing say nothing.
        """
        scores = (ratios * self.suspects).max(axis=(2, 3))
        score, short = scores.max(axis=1), scores[:, :LONG].max(axis=1)
        age, total = self.age + 1 + np.arange(len(score)), self.total + short.cumsum()
        quiet = score < CALM
        for share, most in DROPS:
            quiet |= short < np.minimum(share * total / age, most)
        quiet[rise:] = False
        known = ~np.isnan(values[: len(score), self.suspects]).any(axis=1)
        calm = tally(quiet & known, ~quiet, self.calm)
        lull = np.maximum(np.maximum.accumulate(np.r_[self.calm, calm[:-1]] * ~quiet), self.lull)
        top = np.maximum(np.maximum.accumulate(score), self.top)
        needed = np.minimum(2.5 + 0.03 * age + 16 / top**2, LONGEST_CALM)
        needed = np.maximum(needed, np.minimum(1.5 * lull, LONGEST_CALM_AFTER_LULLS))
        over = first(calm >= needed)
        last = min(over, len(score) - 1)
        self.age, self.calm, self.lull, self.total = int(age[last]), int(calm[last]), int(lull[last]), total[last]
        self.top = top[last]
        self.block = [self.block[0] + score.sum(), self.block[1] + len(score)]
        np.maximum(self.peak, evidence[: last + 1].max(axis=0), out=self.peak)
        return over

    def take_size(self) -> float:
        """The mean score since the last call."""
        (total, rows), self.block = self.block, [0.0, 0]
        self.worst = max(self.worst, total / max(rows, 1))
        return total / rows if rows else np.inf

"""Making a change part of what is normal, and remembering what was normal before."""

import numpy as np

from agent.detect.arrays import PerSignal, average, middle
from agent.detect.episode import CALM, Episode
from agent.detect.evidence import CHANGE, CONTEXT, JITTER, LEVEL, LONG, SHORT, SIZE
from agent.detect.normal import Normal
from agent.detect.precedent import LIFETIMES
from agent.models.columns import Floats
from agent.models.state import schema

CREDIT, BRIEF_CREDIT, BRIEF_ROWS = 0.08, 0.25, 24  # by how much an episode that passed may lift a record


class Adoption(PerSignal):
    saved = schema("lowest", "highest", "until")

    def __init__(self, normal: Normal, episode: Episode) -> None:
        self.normal, self.episode = normal, episode
        width = len(episode.rank)
        self.lowest, self.highest = np.zeros((2, width))  # the levels that were once normal, from the present one
        self.until = np.zeros(width)  # the row up to which the records hold a signal's adopted change

    def adopt(self, length: int, peak: Floats) -> None:
        """Takes the latest rows as normal, and evidence up to `peak` as far as they bear it out.

        One sensor's steady offset moves the model, and nothing is lost. Anything else widens the limits.
        """
        normal, episode, prime = self.normal, self.episode, self.episode.order[0]
        rows = normal.trail.latest(min(length, CONTEXT))
        residuals = self._residuals(rows)
        offset = np.nan_to_num(middle(residuals))
        scatter = average(np.abs(residuals - offset))
        limits = normal.limits[LONG, :, prime]
        steady = scatter[prime] < 0.7 * limits[SIZE] and peak[LONG, JITTER, prime] < limits[JITTER]
        offset_only = len(episode.order) == 1 and steady and abs(offset[prime]) > min(limits[LEVEL], limits[CHANGE])
        if offset_only and self._alone(rows, residuals):
            self._shift(prime, offset[prime])
            self.lowest[prime], self.highest[prime] = min(self.lowest[prime], 0), max(self.highest[prime], 0)
        else:
            size = np.abs(offset) + scatter
            normal.profile.settle(normal.trail.values[rows], residuals, normal.profile.rows > 0)
            normal.allow(np.maximum(normal.likely(residuals), np.minimum(peak, 3 * np.maximum(size, normal.limits))))
        self.until[episode.suspects] = (1 + LIFETIMES) * normal.trail.rows
        normal.trail.wipe(np.True_)

    def excuse(self) -> None:
        """An episode that passed counts for a little, and a brief one for more, so that a habit stops alarming."""
        normal, peak = self.normal, self.episode.peak
        credit = 1 + CREDIT + BRIEF_CREDIT * np.exp(-self.episode.age / BRIEF_ROWS)
        credit += (2 * normal.precedent.restlessness) ** 2 * (
            peak < normal.profile.scale
        )  # slight, in a restless stream
        normal.allow(np.minimum(peak, credit * normal.precedent.record()))

    def knows(self, signal: int, rows: slice, ratios: Floats) -> bool:
        """Whether the evidence against a signal shows nothing but behaviour that is or once was normal."""
        if not self.episode.open and self.normal.trail.rows < self.until[signal] and ratios[:, :, signal].max() < CALM:
            # Its adopted change has only now upset the prediction of another signal.
            self.normal.allow(np.multiply(ratios, self.normal.limits, out=np.zeros_like(ratios), where=ratios > CALM))
            return True
        # The return of one signal may show first in another.
        moved = np.abs(middle(self.normal.trail.values[rows]) - self.normal.profile.usual_value)
        others = np.flatnonzero(moved > np.maximum((self.highest - self.lowest) / 2, self.normal.profile.scale))
        return any(self._follows_back(int(each), rows) for each in (signal, *others) if not self.episode.rank[each])

    def _follows_back(self, signal: int, rows: slice) -> bool:
        """Shifts the model if these rows only take the signal back to a level that was once normal."""
        low, high, limits = self.lowest[signal], self.highest[signal], self.normal.limits[:, :, signal]
        if low == high:
            return False
        offset, slack = middle(self._residuals(rows))[signal], limits[SHORT, LEVEL]
        back = low - slack < offset < high + slack and 2 * abs(offset) > min(limits[LONG, LEVEL], limits[LONG, CHANGE])
        if back:
            self._shift(signal, offset)
        return bool(back)

    def _alone(self, rows: slice, residuals: Floats) -> bool:
        """Whether the others have stayed as they were. If they followed the suspect, its change is real."""
        normal, suspects = self.normal, self.episode.suspects
        without = normal.expectation.predict_without(suspects, normal.profile.usual_residual, normal.trail, rows).mean
        worse = np.abs(average(normal.trail.values[rows] - without)) - np.abs(average(residuals))
        return bool((worse < normal.limits[LONG, LEVEL] / 2)[~suspects].all())

    def _residuals(self, rows: slice) -> Floats:
        """With no stand-ins, as they will be once the episode is over."""
        trail = self.normal.trail
        residuals: Floats = trail.values[rows] - self.normal.expectation.predict(trail, rows).mean
        return residuals

    def _shift(self, signal: int, offset: float) -> None:
        self.normal.shift(signal, offset)
        self.lowest[signal] -= offset
        self.highest[signal] -= offset

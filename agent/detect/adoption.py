"""When a lasting change becomes the new normal, and what is remembered of the old one."""

import numpy as np

from agent.detect.arrays import PerSignal, average, middle
from agent.detect.episode import Episode
from agent.detect.evidence import CHANGE, CONTEXT, JITTER, LEVEL, LONG, SHORT, SIZE
from agent.detect.limits import WHITE
from agent.detect.normal import Normal
from agent.detect.trail import PAST
from agent.detect.tune import K
from agent.models.columns import Floats


class Adoption(PerSignal):
    saved = ("lowest", "highest", "spent", "offset", "extending")

    def __init__(self, normal: Normal, episode: Episode) -> None:
        self.normal, self.episode = normal, episode
        width = len(episode.rank)
        self.lowest, self.highest = np.zeros((2, width))  # the levels that were once normal, from the present one
        self.spent = np.zeros(width)  # rows as the prime suspect, fading as normal rows go by
        self.offset = np.zeros(width)  # the median residual of the episode's last block
        self.extending = 0  # for how many rows the episode has looked like a mere new region

    def verdict(self) -> str:
        """Weighs the evidence at the end of a block: "adopted", "recovered", or nothing if the episode goes on."""
        normal, episode = self.normal, self.episode
        trail, profile, precedent = normal.trail, normal.profile, normal.precedent
        if not episode.order:
            self.spent *= 1 - trail.length / (8 * (precedent.rows + trail.length))
            self.offset[:], self.extending = 0, 0
            return ""
        suspects, prime, size = episode.suspects, episode.order[0], episode.take_size()
        values, offset = (middle(rows[PAST : trail.end]) for rows in (trail.values, trail.residuals))
        if np.isnan(offset[suspects]).any():
            return ""
        drift, self.offset = np.abs(offset - self.offset), np.nan_to_num(offset)
        stable = (drift < np.maximum(normal.limits[LONG, LEVEL], np.abs(offset) / 4))[suspects].all()
        # The signals have moved far, and have mostly kept their relations on the way.
        moved, misfit = np.abs(values - profile.mean), average(np.abs(trail.residuals[PAST : trail.end]))
        extends = ((moved > K.far * profile.scale) & (misfit < K.fit * moved))[suspects].all()
        self.extending = (self.extending + trail.length) * bool(extends)
        unrest = K.own * precedent.wander[prime] + precedent.restlessness + K.eps
        patience = K.pat * (max(size, 1) ** K.patp) * (0.25 / unrest) ** K.still * (1 if stable else K.unstable)
        patience *= (512 / max(precedent.rows[prime], 512)) ** (K.old * min(unrest * 5, 1))
        # Behaviour that has far outlasted the old has the better claim, above all if many signals share it.
        self.spent[prime] += trail.length
        outlasted = self.spent[prime] > precedent.rows[prime] * (3 if len(episode.order) > 2 else 30)
        if not (episode.age > max(patience, K.least) or self.extending > K.extend or outlasted):
            return ""
        return "recovered" if size < min(1, episode.worst / 2) else "adopted"

    def adopt(self, length: int) -> None:
        """One sensor's steady offset moves the model. Anything else is learned, and widens the limits."""
        normal, episode, prime = self.normal, self.episode, self.episode.order[0]
        rows = normal.trail.latest(min(length, CONTEXT))
        residuals = self._residuals(rows)
        offset = np.nan_to_num(middle(residuals))
        scatter = average(np.abs(residuals - offset))
        limits = normal.limits[LONG, :, prime]
        steady = scatter[prime] < 0.7 * limits[SIZE] and episode.peak[LONG, JITTER, prime] < limits[JITTER]
        offset_only = len(episode.order) == 1 and steady and abs(offset[prime]) > min(limits[LEVEL], limits[CHANGE])
        if offset_only and self._alone(rows, residuals):
            self._shift(prime, offset[prime])
            self.lowest[prime], self.highest[prime] = min(self.lowest[prime], 0), max(self.highest[prime], 0)
        else:
            size = np.abs(offset) + scatter
            normal.profile.settle(normal.trail.values[rows], residuals, normal.profile.rows > 0)
            # Of a gross fault that has gone, only the remnant is adopted.
            peak = np.minimum(episode.peak, 3 * np.maximum(size, normal.limits))
            normal.allow(
                np.maximum(peak, np.where(size > normal.limits[LONG, LEVEL], np.abs(offset) + scatter * WHITE / 2, 0))
            )
        self.spent[prime] = 0

    def excuse(self) -> None:
        """An excursion that passed counts for a little, and a brief one for more, so that a habit stops alarming."""
        credit = 1 + K.bump + K.brief * np.exp(-self.episode.age / K.briefrows)
        self.normal.allow(np.minimum(self.episode.peak, credit * self.normal.precedent.record()))

    def welcomes_back(self, signal: int, rows: slice) -> bool:
        """Follows the signal if these rows only take it back to a level that was once normal."""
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
        return self.normal.trail.values[rows] - self.normal.expectation.predict(self.normal.trail, rows).mean

    def _shift(self, signal: int, offset: float) -> None:
        self.normal.shift(signal, offset)
        self.lowest[signal] -= offset
        self.highest[signal] -= offset

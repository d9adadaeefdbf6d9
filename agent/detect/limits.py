"""The one way in which a statistic's history becomes a limit.

The history is cut into eras, and each leaves its largest value. A thermostat's eras are alike, so its limit is tight;
the weather's differ, so its limit is wide. One fault in the history spoils one era, and the limit looks past it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.detect import tuning
from agent.detect.arrays import Columnar, quantiles
from agent.models.columns import Flags, Floats, Ints
from agent.models.state import schema

ERAS = 32


class Record(NamedTuple):
    """What the eras' maxima say about a statistic. NaN where there are none."""

    usual: Floats  # their median
    second: Floats  # the largest, leaving out the very largest and its neighbours
    top: Floats
    spread: Floats
    eras: Ints
    bulk: Floats  # the range of their middle half

    def limit(self, margin: float | Floats, floor: float | Floats) -> Floats:
        """second + max(margin · (1 + few / eras) · spread, floor)"""
        widened = margin * (1 + tuning.FEW_ERAS / np.maximum(self.eras, 1)) * self.spread
        limit: Floats = self.second + np.maximum(widened, floor)
        return limit


def record_of(maxima: NDArray[np.floating[Any]]) -> Record:
    """From (eras, ...) maxima in order of time, with NaN for an era that has none."""
    low, usual, high, top = quantiles(maxima.astype(float), 0.25, 0.5, 0.75, 1)
    eras = np.arange(len(maxima)).reshape(-1, *[1] * usual.ndim)
    near_top = np.abs(eras - (maxima == top).argmax(axis=0)) <= tuning.NEIGHBOURS
    second = np.fmax(np.fmax.reduce(np.where(near_top, np.nan, maxima)), usual)
    return Record(
        usual, second, top, np.maximum(second - usual, high - low), np.add.reduce(maxima == maxima), high - low
    )


def youth(days: Floats) -> Floats:
    """How many times wider a margin in time is at this age."""
    return 1 + (tuning.YOUNG_DAYS / np.maximum(days, 1)) ** 2


class History(Columnar):
    """The eras' maxima of several statistics, for each of `width` signals or channels.

    When the places are full, neighbours merge and eras become twice as long, until they are long enough to be dropped.
    """

    saved = schema("maxima", "present", "filled", "length", "count", "allowed", "allowed_eras", "last")

    def __init__(self, shape: tuple[int, ...], width: int, length: float) -> None:
        self.maxima = np.full((ERAS, *shape, width), np.nan, np.float32)  # the latest first
        self.present = np.full((*shape, width), np.nan)
        self.filled, self.length = np.zeros(width), np.full(width, float(length))  # of the present era
        self.count = np.zeros(width, np.intp)
        self.allowed = np.full((*shape, width), np.nan)  # what was accepted or adopted,
        self.allowed_eras = np.zeros(width, np.intp)  # and for how many more eras that stands
        self.last = np.full((*shape, width), np.nan, np.float32)  # what the latest episode reached

    @property
    def age(self) -> Floats:
        return np.asarray(self.count * self.length)

    def before(self, amount: float) -> Floats:
        """The maxima without the latest eras, which cover this `amount`. A creep has not lifted these."""
        is_old = np.arange(ERAS)[:, None] * self.length >= amount
        return np.where(is_old.reshape(ERAS, *[1] * (self.maxima.ndim - 2), -1), self.maxima, np.nan).astype(float)

    def note(self, largest: Floats, amount: Floats) -> None:
        np.fmax(self.present, largest, out=self.present, where=amount > 0)
        self.filled += amount

    def close(self, free: Flags, longest: float | Floats) -> bool:
        """Ends the eras that are full, of those that are `free` of an episode. Returns whether there were any."""
        due = free & (self.filled >= self.length)
        if not due.any():
            return False
        which = slice(None) if due.all() else due
        self.maxima[1:, ..., which] = self.maxima[:-1, ..., which]
        self.maxima[0][..., which] = self.present[..., which]
        self.present[..., which], self.filled[which] = np.nan, 0
        self.count[which] = np.minimum(self.count[which] + 1, ERAS)
        self.allowed_eras[which] -= 1
        self.allowed[..., self.allowed_eras <= 0] = np.nan
        if (full := due & (self.count == ERAS) & (self.length < longest)).any():
            pairs = self.maxima[..., full]
            self.maxima[: ERAS // 2, ..., full] = np.fmax(pairs[::2], pairs[1::2])
            self.maxima[ERAS // 2 :, ..., full] = np.nan
            self.count[full], self.length[full] = ERAS // 2, 2 * self.length[full]
        return True

    def discard(self, which: Flags) -> None:
        """The present era held a fault, whose beginning may lie in the one before."""
        self.present[..., which], self.filled[which], self.maxima[0][..., which] = np.nan, 0, np.nan

    def remember(self, largest: Floats, which: Flags) -> None:
        np.copyto(self.last, largest, "same_kind", where=which)

    def pardon(self, which: Flags) -> None:
        self.allow(self.last.astype(float), which)

    def allow(self, largest: Floats, which: Flags) -> None:
        """These values raise nothing until they have had time to become usual. A worse one still does."""
        np.fmax(self.allowed, largest, out=self.allowed, where=which)
        self.allowed_eras[which] = ERAS

"""Array habits that the detector's parts share."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from agent.models.columns import Flags, Floats, Ints
from agent.models.state import Stateful

TINY = 1e-30
# In place of a call's working arrays once it has ended. In a fleet, they would add up to megabytes.
NOTHING: NDArray[Any] = np.zeros(0)
Sources = Sequence[int | None]  # for each signal or channel, its index before a change, or None if it is new


class Columnar(Stateful):
    """Every saved array has signals or channels on its last axis, so that they can come and go; but not `shared`."""

    shared: ClassVar[tuple[str, ...]] = ()

    def inherit(self, old: Self, sources: Sources) -> None:
        """Takes over what `old` has learned."""
        kept = [j for j, source in enumerate(sources) if source is not None]
        was = [source for source in sources if source is not None]
        for name in self.saved.values():
            value = getattr(old, name)
            if isinstance(value, Columnar):
                getattr(self, name).inherit(value, sources)
            elif isinstance(value, np.ndarray) and name not in self.shared:
                getattr(self, name)[..., kept] = value[..., was]
            else:
                setattr(self, name, value)

    @property
    def nbytes(self) -> int:
        return sum(getattr(getattr(self, name), "nbytes", 0) for name in self.saved.values())


def first(flags: Flags) -> int:
    """The index of the first true flag, or their number if there is none."""
    index = int(flags.argmax()) if len(flags) else 0
    return index if len(flags) and flags[index] else len(flags)


def tally(counts: Flags, resets: Flags, before: Ints | int) -> Ints:
    """For each row, the counts since the last reset, with `before` carried in from earlier rows."""
    total: Ints = counts.cumsum(axis=0, dtype=np.intp) + before
    total -= np.maximum.accumulate(total * resets)
    return total


def latest(flags: Flags) -> Ints:
    """For each row (n, d), the last row so far whose flag is true, or 0."""
    return np.maximum.accumulate(np.arange(len(flags))[:, None] * flags)


def when_last(flags: Flags, times: Floats, before: Floats) -> Floats:
    """The time of each column's last true flag, or `before` where it has none."""
    return np.where(np.logical_or.reduce(flags), times[::-1][flags[::-1].argmax(axis=0)], before)


def filled(values: Floats, known: Flags) -> Floats:
    """Each value that is not known replaced by the last one that is, or by the first row's."""
    return values if known.all() else values[latest(known), np.arange(values.shape[1])]


def smaller(a: Floats, b: Floats) -> Floats:
    """Whichever is nearer to zero, and zero where their signs differ."""
    return np.minimum(np.maximum(a, np.minimum(b, 0)), np.maximum(b, 0))


def average(values: Floats) -> Floats:
    """(..., d) from (..., n, d): the mean of each column without its NaNs; 0 if that leaves nothing."""
    known, ones = values == values, np.ones(values.shape[-2])
    mean: Floats = ones @ np.where(known, values, 0) / np.maximum(ones @ known, 1)
    return mean


def quantiles(values: Floats, *shares: float) -> Floats:
    """Along the first axis and without NaNs; NaN where that leaves nothing. Far quicker than `np.nanquantile`."""
    ordered = np.sort(values.reshape(len(values), -1), axis=0)
    last = np.maximum(np.add.reduce(ordered == ordered) - 1, 0)
    places = (np.multiply.outer(shares, last) + 0.5).astype(np.intp)
    picked: Floats = ordered[places, np.arange(len(last))]
    return picked.reshape(len(shares), *values.shape[1:])


def median(values: Floats) -> Floats:
    middle: Floats = quantiles(values, 0.5)[0]
    return middle

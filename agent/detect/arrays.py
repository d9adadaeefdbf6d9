"""Array habits that the detector's parts share."""

import math
from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.state import Stateful

TINY = 1e-30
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
    return np.where(flags.any(axis=0), times[::-1][flags[::-1].argmax(axis=0)], before)


def filled(values: Floats, known: Flags) -> Floats:
    """Each value that is not known replaced by the last one that is, or by the first row's."""
    return values if known.all() else np.take_along_axis(values, latest(known), 0)


def smaller(a: Floats, b: Floats) -> Floats:
    """Whichever is nearer to zero, and zero where their signs differ."""
    return np.minimum(np.maximum(a, np.minimum(b, 0)), np.maximum(b, 0))


def average(values: Floats) -> Floats:
    """The mean of each column without its NaNs; 0 if that leaves nothing."""
    mean: Floats = np.add.reduce(values) / max(len(values), 1)
    if math.isnan(mean.sum()):
        known = values == values
        mean = np.add.reduce(values, where=known) / np.maximum(np.add.reduce(known), 1)
    return mean


def quantiles(values: Floats, *shares: float) -> Floats:
    """Along the first axis and without NaNs; NaN where that leaves nothing. Far quicker than `np.nanquantile`."""
    last = np.maximum(np.add.reduce(values == values) - 1, 0)
    places = (np.multiply.outer(shares, last) + 0.5).astype(np.intp)
    return np.take_along_axis(np.sort(values, axis=0), places, 0)


def median(values: Floats) -> Floats:
    middle: Floats = quantiles(values, 0.5)[0]
    return middle

"""Array habits that the detector's parts share."""

import math
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.state import Stateful

TINY = 1e-30


class PerSignal(Stateful):
    """Every saved array has the signals on its last axis, so signals can come and go; but not those `shared`."""

    shared: ClassVar[tuple[str, ...]] = ()

    def inherit(self, old: "PerSignal", sources: Sequence[int | None]) -> None:
        """Takes over what `old` has learned. `sources` holds each signal's index there, or None if it is new."""
        kept = [j for j, source in enumerate(sources) if source is not None]
        was = [source for source in sources if source is not None]
        for name in self.saved.values():
            value = getattr(old, name)
            if isinstance(value, PerSignal):
                getattr(self, name).inherit(value, sources)
            elif isinstance(value, np.ndarray) and name not in self.shared:
                getattr(self, name)[..., kept] = value[..., was]
            else:
                setattr(self, name, value)


def first(flags: Flags) -> int:
    """The index of the first true flag, or their number if there is none."""
    index = int(flags.argmax())
    return index if flags[index] else len(flags)


def tally(counts: Flags, resets: Flags, before: Ints | int) -> Ints:
    """For each row, the counts since the last reset, with `before` carried in from earlier rows."""
    total: Ints = counts.cumsum(axis=0, dtype=np.intp) + before
    total -= np.maximum.accumulate(total * resets)
    return total


def when_last(flags: Flags, times: Floats, before: Floats) -> Floats:
    """The time of each column's last true flag, or `before` where it has none."""
    return np.where(flags.any(axis=0), times[::-1][flags[::-1].argmax(axis=0)], before)


def smaller(a: Floats, b: Floats) -> Floats:
    """Whichever is nearer to zero, and zero where their signs differ."""
    return np.minimum(np.maximum(a, np.minimum(b, 0)), np.maximum(b, 0))


def ranked(rank: Ints) -> list[int]:
    """The signals that have a rank, first rank first."""
    return [signal for signal in rank.argsort(kind="stable").tolist() if rank[signal]]


def average(values: Floats) -> Floats:
    """The mean of each column without its NaNs; 0 if that leaves nothing."""
    mean: Floats = np.add.reduce(values) / max(len(values), 1)
    if math.isnan(mean.sum()):
        known = values == values
        mean = np.add.reduce(values, where=known) / np.maximum(np.add.reduce(known), 1)
    return mean


def middle(values: Floats) -> Floats:
    """The median of each column without its NaNs; NaN if that leaves nothing."""
    count = (values == values).sum(axis=0)
    median: Floats = np.sort(values, axis=0)[count // 2, np.arange(values.shape[1])]
    return median

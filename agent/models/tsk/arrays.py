"""The layout that all parts share: one target on the first axis, rows of data on the last.

Shapes use T targets, F input columns, P terms of a consequent (the constant, then the inputs), R rules,
S fuzzy sets, n rows of a call or block, and N rows of the window.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from agent.models.columns import Ints
from agent.models.state import Stateful

Reals = NDArray[np.floating[Any]]  # single precision over the window, double elsewhere
TINY = 1e-30  # keeps a denominator positive,
SMALLEST = 1e-200  # also one in the square of a sensor's own unit


class PerTarget(Stateful):
    """Everything in `saved` is an array with one entry a target, or another PerTarget."""

    def take(self, targets: Ints) -> Self:
        """A copy that holds only these targets."""
        part = object.__new__(type(self))
        for name in self.saved.values():
            value = getattr(self, name)
            setattr(part, name, value.take(targets) if isinstance(value, PerTarget) else value.take(targets, axis=0))
        return part

    def put(self, targets: Ints, part: Self) -> None:
        for name in self.saved.values():
            value = getattr(self, name)
            if isinstance(value, PerTarget):
                value.put(targets, getattr(part, name))
            else:
                value[targets] = getattr(part, name)

    @property
    def nbytes(self) -> int:
        return sum(getattr(self, name).nbytes for name in self.saved.values())


def pick(values: NDArray[Any], index: NDArray[np.integer[Any]]) -> NDArray[Any]:
    """values[t, index[t, ...]] for each t."""
    picked: NDArray[Any] = values[np.arange(len(values)).reshape((-1,) + (1,) * (index.ndim - 1)), index]
    return picked


def diagonal(matrices: Reals) -> Reals:
    """A writable view of each matrix's diagonal."""
    view = matrices.diagonal(0, -2, -1)
    view.setflags(write=True)
    return view


def matvec(matrices: Reals, vectors: Reals) -> Reals:
    return (matrices @ vectors[..., None])[..., 0]

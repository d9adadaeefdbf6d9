"""Rules as arrays of terms, and the rows they cover.

K rules are a (K, 2, slots) array of TERM: a body and a head, each a conjunction of `low < x <= high`.
`x = v` is the range that holds v alone. Rows are kept as (signals, n) float32.
"""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent.models.columns import Flags, Floats

Array = NDArray[Any]
Rows = NDArray[np.float32]

TERM = np.dtype([("signal", "<i4"), ("low", "<f4"), ("high", "<f4")])
BODY, HEAD = 0, 1
UNUSED = -1
LARGEST = 1e37


def blank(size: int, slots: int) -> Array:
    return np.full((size, 2, slots), np.array((UNUSED, -np.inf, np.inf), TERM))


def as_rows(X: Floats) -> Rows:
    """(n, d) to (d, n). Values that single precision cannot hold count as missing."""
    rows = np.where(np.abs(X) < LARGEST, X, np.nan).T.astype(np.float32)
    rows += 0  # turns −0 into 0: on Arm, numpy sorts the two in a different order each time
    return rows


def just_below(values: Array) -> Array:
    below: Array = np.nextafter(values, np.float32(-np.inf))
    return below


def is_equality(terms: Array) -> Flags:
    equal: Flags = terms["low"] == just_below(terms["high"])
    return equal


def cover(rules: Array, rows: Rows) -> tuple[Flags, Flags]:
    """Where each side holds (K, 2, n), and where a rule can be judged (K, n): none of its signals is missing."""
    size, n = len(rules), rows.shape[1]
    sides = rules.reshape(2 * size, rules.shape[2])
    holds, known = np.ones((2 * size, n), bool), np.ones((2 * size, n), bool)
    present = ~np.isnan(rows)
    gaps = not present.all()
    for slot in sides.T:
        used = (slot["signal"] != UNUSED).nonzero()[0]
        if len(used):
            signal = slot["signal"][used]
            values = rows[signal]
            holds[used] &= (values > slot["low"][used, None]) & (values <= slot["high"][used, None])
            if gaps:
                known[used] &= present[signal]
    known = known[BODY::2] & known[HEAD::2]
    return holds.reshape(size, 2, n) & known[:, None], known


def tally(holds: Flags, known: Flags) -> Floats:
    """(4, K): rows with body and head, with the body, with the head, and all rows judged."""
    body, head = holds[:, BODY], holds[:, HEAD]
    return count(pack(np.array([body & head, body, head, known]))).astype(float)


def uses(rules: Array, width: int) -> Flags:
    """(K, width): the signals that each rule names."""
    used = np.zeros((len(rules), width + 1), bool)
    used[np.arange(len(rules))[:, None, None], rules["signal"]] = True
    return used[:, :width]


def occasions(rows: Flags) -> Array:
    """The number of separate runs of True along the last axis."""
    runs: Array = rows[..., 0] + (rows[..., 1:] > rows[..., :-1]).sum(axis=-1)
    return runs


def pack(flags: Flags) -> Array:
    """Rows, along the last axis, as bit sets of 64-bit words."""
    octets = np.packbits(flags, axis=-1)
    if spare := -octets.shape[-1] % 8:
        octets = np.concatenate([octets, np.zeros((*octets.shape[:-1], spare), np.uint8)], axis=-1)
    return octets.view(np.uint64)


def count(sets: Array) -> Array:
    """The rows in each bit set. A matrix product sums a short last axis several times faster than `sum`."""
    counts: Array = np.bitwise_count(sets).astype(np.float32) @ _ones(sets.shape[-1])
    return counts


@cache
def _ones(words: int) -> Array:
    return np.ones(words, np.float32)


def count_pairs(first: Array, second: Array) -> Array:
    """(A, B): the rows shared by each of A sets and each of B sets, a few at a time to bound the memory."""
    step = max(1, 32768 // max(second.size, 1))
    return np.concatenate([count(first[at : at + step, None] & second) for at in range(0, len(first), step)])

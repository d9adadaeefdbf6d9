"""Rules as arrays of terms, and the rows they cover.

K rules are a (K, 2, slots) array of TERM: a body and a head, each a conjunction of `low < x <= high`.
`x = v` is the range that holds v alone. Rows are kept as (signals, n) float32.
"""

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


def blank(count: int, slots: int) -> Array:
    return np.full((count, 2, slots), np.array((UNUSED, -np.inf, np.inf), TERM))


def as_rows(X: Floats) -> Rows:
    """(n, d) to (d, n). Values that single precision cannot hold count as missing."""
    return np.where(np.abs(X) < LARGEST, X, np.nan).T.astype(np.float32)


def just_below(values: Array) -> Array:
    below: Array = np.nextafter(values, np.float32(-np.inf))
    return below


def is_equality(terms: Array) -> Flags:
    equal: Flags = terms["low"] == just_below(terms["high"])
    return equal


def cover(rules: Array, rows: Rows) -> tuple[Flags, Flags]:
    """Where each side holds (K, 2, n), and where a rule can be judged (K, n): none of its signals is missing."""
    count, n = len(rules), rows.shape[1]
    sides = rules.reshape(2 * count, rules.shape[2])
    holds, known = np.ones((2 * count, n), bool), np.ones((2 * count, n), bool)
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
    return holds.reshape(count, 2, n) & known[:, None], known


def tally(holds: Flags, known: Flags) -> Floats:
    """(4, K): rows with body and head, with the body, with the head, and all rows judged."""
    body, head = holds[:, BODY], holds[:, HEAD]
    bits = np.packbits(np.array([body & head, body, head, known]), axis=-1)
    counts: Floats = np.bitwise_count(bits).sum(axis=-1, dtype=float)
    return counts


def uses(rules: Array, width: int) -> Flags:
    """(K, width): the signals that each rule names."""
    used = np.zeros((len(rules), width + 1), bool)
    used[np.arange(len(rules))[:, None, None], rules["signal"]] = True
    return used[:, :width]


def occasions(rows: Flags) -> Array:
    """The number of separate runs of True along the last axis."""
    runs: Array = rows[..., 0] + (rows[..., 1:] > rows[..., :-1]).sum(axis=-1)
    return runs

"""What is kept about each rule, and what it shows (section 4.3). Only rows that came after the rule was made count.

mined -> TRIAL -> LIVE <-> DORMANT. A failed trial is dropped, and the dormant give way when room is short.
"""

from functools import cache

import numpy as np

from agent.models.columns import Flags, Floats
from agent.models.fgri import measures
from agent.models.fgri.terms import BODY, HEAD, TERM, Array, Rows, cover, occasions, tally

FREE, TRIAL, LIVE, DORMANT = range(4)
HIDDEN, LISTED, FEATURED = range(3)
REFUTED_NATS = 12
MAX_MEMORY = 200  # neighbouring rows that count as one against a rule, so that slow signals' rules fall too


@cache
def record_type(slots: int) -> np.dtype[np.void]:
    return np.dtype(
        [
            ("id", "<i8"),
            ("since", "<i8"),  # the row at which its present phase began
            ("applied_at", "<i8"),  # the row at which its body last held
            ("table", "<f8", 4),  # see `measures`; old rows fade
            ("tested", "<f8"),  # rows on which its body held, since it last failed
            ("missed", "<f8"),
            ("past", "<f4", 4),  # a dormant rule's table from when it held
            ("cusum", "<f4", 2),  # see `cusum`
            ("occasions", "<f4"),  # separate runs of rows on which it held
            ("memory", "<f4"),  # see `window.dependence`
            ("terms", TERM, (2, slots)),
            ("phase", "<i2"),
            ("place", "<i2"),
            ("holding", "<i4"),  # on the latest row
        ]
    )


def score(records: Array, block: Rows, now: int, span: int) -> Flags:
    """Count new rows, and return which live rules they refute."""
    holds, known = cover(records["terms"], block)
    new = tally(holds, known)
    refuted = cusum(records, new, span)
    records["table"] = records["table"] * (1 - block.shape[1] / (2 * span)) + new.T
    records["tested"] += new[1]
    records["missed"] += new[1] - new[0]
    records["applied_at"][new[1] > 0] = now
    hits = holds[:, BODY] & holds[:, HEAD]
    records["occasions"] += occasions(hits) - hits[:, 0] * records["holding"]
    records["holding"] = hits[:, -1]
    return refuted


def cusum(records: Array, new: Floats, span: int) -> Flags:
    """Two running likelihood ratios (CUSUM): that the head has deserted the body, or now holds as well without it."""
    table = records["table"].T
    inside, outside = (table[0] + 1) / (table[1] + 2), (table[2] - table[0] + 1) / (table[3] - table[1] + 2)
    usual = np.minimum([inside, outside], 0.99)
    feared = np.array(
        [np.minimum(inside + measures.prior(table), 1.8 * inside) / 2, np.maximum(0.9 * inside, usual[1])]
    )
    heads, rows = np.array([new[0], new[2] - new[0]]), np.array([new[1], new[3] - new[1]])
    nats = heads * np.log(feared / usual) + (rows - heads) * np.log((1 - feared) / (1 - usual))
    memory = np.minimum(records["memory"], max(MAX_MEMORY, span // 64))
    total = np.maximum(records["cusum"].T + nats / memory, 0) * (records["phase"] == LIVE)
    records["cusum"] = total.T
    refuted: Flags = (total[0] > REFUTED_NATS) | (total[1] > 2 * REFUTED_NATS)
    return refuted


def is_overdue(records: Array, now: int, span: int) -> Flags:
    """For two spans of the window a live rule's body has not held, or another rule has not come to life."""
    overdue: Flags = now - np.where(records["phase"] == LIVE, records["applied_at"], records["since"]) > 2 * span
    return overdue

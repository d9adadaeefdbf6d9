"""What is kept about each rule, and what it shows (section 4.3). Only rows that came after the rule was made count.

mined -> TRIAL -> LIVE <-> DORMANT. A failed trial is dropped, and the dormant give way when room is short.
"""

import numpy as np

from agent.models.columns import Flags, Floats
from agent.models.fgri import measures
from agent.models.fgri.settings import Settings
from agent.models.fgri.terms import BODY, HEAD, TERM, Array, Rows, cover, occasions, tally

FREE, TRIAL, LIVE, DORMANT = range(4)
HIDDEN, LISTED, FEATURED = range(3)
MIN_OCCASIONS = 3
MIN_HITS = 4
PAPER_TRIES = 10
FALSE_DISCOVERY = 0.01
REFUTED_NATS = 12
MAX_PATIENCE = 200  # neighbouring rows that count as one against a rule, so that slow signals' rules fall too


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
            ("doubt", "<f4", 2),  # see `doubt`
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
    refuted = doubt(records, new, span)
    records["table"] = records["table"] * (1 - block.shape[1] / (2 * span)) + new.T
    records["tested"] += new[1]
    records["missed"] += new[1] - new[0]
    records["applied_at"][new[1] > 0] = now
    hits = holds[:, BODY] & holds[:, HEAD]
    records["occasions"] += occasions(hits) - hits[:, 0] * records["holding"]
    records["holding"] = hits[:, -1]
    return refuted


def doubt(records: Array, new: Floats, span: int) -> Flags:
    """Two running likelihood ratios (CUSUM): that the head has deserted the body, or now holds as well without it."""
    table = records["table"].T
    inside, outside = (table[0] + 1) / (table[1] + 2), (table[2] - table[0] + 1) / (table[3] - table[1] + 2)
    usual = np.minimum([inside, outside], 0.99)
    feared = np.array(
        [np.minimum(inside + measures.prior(table), 1.8 * inside) / 2, np.maximum(0.9 * inside, usual[1])]
    )
    heads, rows = np.array([new[0], new[2] - new[0]]), np.array([new[1], new[3] - new[1]])
    nats = heads * np.log(feared / usual) + (rows - heads) * np.log((1 - feared) / (1 - usual))
    patience = np.minimum(records["memory"], max(MAX_PATIENCE, span // 64))
    total = np.maximum(records["doubt"].T + nats / patience, 0) * (records["phase"] == LIVE)
    records["doubt"] = total.T
    refuted: Flags = (total[0] > REFUTED_NATS) | (total[1] > 2 * REFUTED_NATS)
    return refuted


def verdicts(records: Array, settings: Settings, now: int, span: int) -> tuple[Flags, Flags]:
    """Which rules have just proved themselves, and which have failed. Staying is easier than getting in."""
    table, memory, live = records["table"].T, records["memory"], records["phase"] == LIVE
    precision, prior, floor = measures.precision(table), measures.prior(table), settings.min_precision
    overdue = now - np.where(live, records["applied_at"], records["since"]) > 2 * span
    if settings.paper:
        tried = table[1] >= PAPER_TRIES
        return ~live & tried & (precision >= floor), overdue | (tried & (precision < floor))
    wanted, error = np.maximum(floor, measures.MIN_LIFT * prior), measures.precision_error(table, memory)
    lapsed = (precision + np.minimum(error, 0.05) < floor - 0.06) | (precision < (measures.MIN_LIFT - 0.05) * prior)
    failed = overdue | np.where(live, lapsed, precision + 2 * error < wanted)
    proven = ~live & (precision >= wanted) & (table[0] >= MIN_HITS)
    if proven.any():
        # The more rules are on trial, the more each must show. One that has held before needs only half.
        known = records["phase"] == DORMANT
        bar = np.log(np.count_nonzero(~live) / FALSE_DISCOVERY) / (1 + known)
        proven &= measures.evidence(table, memory) >= bar
        proven &= (precision - error >= 1.1 * prior) & (precision - 2 * error >= floor - 0.08)
        proven &= known | (records["occasions"] >= MIN_OCCASIONS)
    return proven, failed

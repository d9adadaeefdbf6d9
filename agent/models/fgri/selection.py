"""Which rules repeat others, and which deserve the top of the list."""

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.fgri import measures
from agent.models.fgri.terms import BODY, HEAD, Array, uses

FEATURED = 10
SHADOW_LIFT = 1.5
ALIKE = 0.7  # the correlation from which two conditions say the same, or exactly the opposite


class Overlap:
    """How K rules relate on some rows. Matrices are (K, K)."""

    def __init__(self, rules: Array, holds: Flags, width: int) -> None:
        count, n = len(rules), holds.shape[2]
        signals = uses(rules, width).astype(np.float32)
        self.shared_signals = signals @ signals.T
        self.lengths = signals.sum(axis=1)
        first, second = np.triu(self.shared_signals >= 2).nonzero()  # only these can repeat each other

        bits = np.packbits(np.concatenate([holds, holds.all(axis=1, keepdims=True)], axis=1), axis=-1)
        sizes = np.bitwise_count(bits).sum(axis=-1, dtype=float)

        def common(mine: int, theirs: int) -> Floats:
            rows: Floats = np.bitwise_count(bits[first, mine] & bits[second, theirs]).sum(axis=-1, dtype=float)
            return rows

        def correlation(mine: int, theirs: int) -> Floats:
            a, b = sizes[first, mine], sizes[second, theirs]
            phi: Floats = np.abs(n * common(mine, theirs) - a * b) / np.sqrt(a * b * (n - a) * (n - b) + 1e-9)
            return phi

        straight = np.minimum(correlation(BODY, BODY), correlation(HEAD, HEAD))
        crossed = np.minimum(correlation(BODY, HEAD), correlation(HEAD, BODY))
        self.alike = np.zeros((count, count), bool)  # the same, mirrored or negated
        self.alike[first, second] = self.alike[second, first] = np.maximum(straight, crossed) >= ALIKE
        self.within = np.zeros((count, count), np.float32)  # [i, j]: the share of i's hits that are j's too
        self.within[first, second] = self.within[second, first] = common(2, 2)
        self.within /= np.maximum(sizes[:, 2, None], 1)

    def repeats(self, table: Floats) -> Flags:
        """[i, j]: rule i adds nothing to rule j. A special case does add something if it is much more precise."""
        precision = measures.precision(table)
        # "Cold, so not blocked" is only the shadow of "hot and high, so blocked".
        weak = precision < SHADOW_LIFT * measures.prior(table)
        shadow = (weak[:, None] & ~weak) & (self.shared_signals == self.lengths[:, None])
        special_case = (self.within >= 0.8) & (precision[:, None] < precision + 0.15)
        repeated: Flags = self.alike | special_case | shadow
        return repeated


def distinct(repeats: Flags, order: Ints) -> Ints:
    """Those of `order`, best first, that repeat no better one."""
    kept, dropped = [], np.zeros(len(repeats), bool)
    for rule in order.tolist():
        if not dropped[rule]:
            kept.append(rule)
            dropped |= repeats[:, rule]
    return np.array(kept, np.intp)


def varied(merit: Floats, signals: Flags) -> Ints:
    """The best few rules, each counting for less the more its signals have been talked about."""
    chosen, merit = [], merit + 1e-9
    for _ in range(min(FEATURED, len(merit))):
        best = int(merit.argmax())
        chosen.append(best)
        shared = signals[:, signals[best]].sum(axis=1)
        merit = merit * 0.85 ** (shared * shared)
        merit[best] = -np.inf
    return np.array(chosen, np.intp)

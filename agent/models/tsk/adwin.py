"""ADWIN (Bifet and Gavaldà 2007) on each rule's absolute error (section 3.6), in arrays of fixed size."""

import numpy as np

from agent.models.columns import Floats, Ints
from agent.models.state import schema
from agent.models.tsk.arrays import SMALLEST, PerTarget

BUCKETS = 10
CLOCK = 32  # the fewest rows in a bucket, and so between two tests
WHOLE = -1  # in place of a rule: all of them together, which shows a sudden change long before any one does
LEAST_ROWS = 10  # on either side of a cut


def independence(errors: Floats) -> Floats:
    """(T, 1, 1): the share of an independent sample that each of these errors (T, n) is worth.

    ADWIN's bound is for independent errors. A sensor's wander, and would seem to drift all the time.
    """
    centred = errors - errors.mean(axis=1, keepdims=True)
    rho = np.maximum(np.vecdot(centred[:, 1:], centred[:, :-1]) / (np.vecdot(centred, centred) + SMALLEST), 0)
    share: Floats = (1 - rho) / (1 + rho)
    return share[:, None, None]


class Adwin(PerTarget):
    """A target's rules share the bounds of their buckets, newest first. Older buckets span more rows."""

    saved = schema("sums", "spans")

    def __init__(self, targets: int, rules: int, tested: bool = True) -> None:
        buckets = BUCKETS if tested else 1  # only a test ever opens a second
        self.sums = np.zeros((targets, buckets, 3, rules + 1))  # of 1, e and e², weighted by firing
        self.spans = np.zeros((targets, buckets))

    def add(self, sums: Floats, rows: int) -> None:
        """Adds sums (T, 3, R) to the newest bucket."""
        self.sums[:, 0, :, : sums.shape[2]] += sums
        self.sums[:, 0, :, WHOLE] += sums.sum(axis=2)
        self.spans[:, 0] += rows

    def test(self, rules: list[int], delta: float, ratio: float) -> dict[int, dict[int, int]]:
        """{target: {rule: rows since the change}} wherever the error has risen to `ratio` times what it was."""
        if self.spans[:, 0].max() < CLOCK:
            return {}
        risen = self._rises(rules, delta, ratio)
        self._open_bucket()
        return risen

    def _open_bucket(self) -> None:
        """Makes room by joining the two buckets that are shortest for their age."""
        targets = np.arange(len(self.spans))
        pair = ((self.spans[:, :-1] + self.spans[:, 1:]) / (self.spans.cumsum(axis=1)[:, 1:] + 1)).argmin(axis=1)
        source = np.arange(BUCKETS) - (np.arange(BUCKETS) <= pair[:, None])
        for buckets in self.sums, self.spans:
            buckets[targets, pair + 1] += buckets[targets, pair]
            buckets[:] = buckets[targets[:, None], source]
            buckets[:, 0] = 0

    def _rises(self, rules: list[int], delta: float, ratio: float) -> dict[int, dict[int, int]]:
        """Any change, up or down, drops the buckets from before it."""
        running = self.sums.take(rules, axis=3).cumsum(axis=1)
        n, total, squares = running[:, -1:].transpose(2, 0, 1, 3)
        n1, sum1 = running[:, :, 0], running[:, :, 1]
        n0 = n - n1
        enough = np.minimum(n0, n1) >= LEAST_ROWS
        n, n0, n1 = (np.maximum(count, LEAST_ROWS) for count in (n, n0, n1))
        old, new = (total - sum1) / n0, sum1 / n1
        # ε_cut = sqrt(2/m · σ² · ln(2/δ')) + 2/(3m) · ln(2/δ'), for errors in [0, 1]. Here σ stands in for that range.
        sigma = np.sqrt(np.maximum(squares / n - (total / n) ** 2, 0))
        reach = (1 / n0 + 1 / n1) * np.log(2 * np.log(n) / delta)
        excess = enough * np.abs(new - old) / (sigma * (np.sqrt(2 * reach) + 2 / 3 * reach) + 1e-12 * old + SMALLEST)
        excess *= (new < old) | (new > ratio * old)
        risen: dict[int, dict[int, int]] = {}
        for t, place in zip(*np.nonzero(excess.max(axis=1) > 1), strict=True):
            rule, cut = rules[place], int(excess[t, :, place].argmax())
            self.sums[t, cut + 1 :, :, rule] = 0
            if new[t, cut, place] > old[t, cut, place]:
                risen.setdefault(int(t), {})[rule] = int(self.spans[t, : cut + 1].sum())
        return risen

    def clear(self, t: int, rules: Ints | list[int]) -> None:
        self.sums[t][..., rules] = 0

"""After ADWIN has found that a rule's error has risen: which of the window's rows no longer hold."""

import numpy as np

from agent.models.columns import Floats
from agent.models.tsk.adwin import WHOLE
from agent.models.tsk.arrays import SMALLEST, Reals
from agent.models.tsk.premises import Inference, Premises
from agent.models.tsk.window import Window

KEPT = 0.01  # of the trust in the old rows of a rule that has drifted, at most
TOLERATED = 3.0  # the rise in squared error that costs the other rules none
PRIOR_ROWS = 2  # a rule with hardly any rows since the change is judged by the whole system


def onset(squares: Floats) -> int:
    """The index in a block's squared errors (n,) at which their size most likely rose; 0 unless that is plain."""
    n = len(squares)
    before = np.arange(1, n)
    floor = 1e-9 * squares.mean() + SMALLEST
    early = squares.cumsum()[:-1] / before + floor
    late = squares[::-1].cumsum()[-2::-1] / (n - before) + floor
    odds = (n * np.log(squares.mean() + floor) - before * np.log(early) - (n - before) * np.log(late)) * (
        late > 4 * early
    )
    return int(odds.argmax()) + 1 if n > 1 and odds.max() > 30 else 0


def distrust(
    window: Window, t: int, premises: Premises, drifted: dict[int, int], firing: Reals, squares: Floats, mse: Floats
) -> None:
    """Lowers target t's trust in the rows from before the change, as far as each rule's error has grown.

    `drifted` maps rules to the rows since their change. The last block had `firing` (R, n) and squared errors
    `squares` (n,), NaN for rows not learned; before it the rules' errors were `mse` (R,).
    """
    known = np.flatnonzero(squares == squares)
    if not len(known):
        return
    start = onset(squares[known])
    rows = min(drifted.values())
    if start and rows <= 2 * len(squares):
        rows = len(squares) - known[start]
    firing, squares = firing[:, known[start:]], squares[known[start:]]
    overall = _ratio((mse @ firing).sum(), squares.sum())
    mass = firing.sum(axis=1)
    left = (mass * _ratio(mse * mass, firing @ squares) + PRIOR_ROWS * overall) / (mass + PRIOR_ROWS)
    kept = np.minimum(TOLERATED * left, 1) ** 2
    risen = [rule for rule in drifted if rule != WHOLE]
    kept[risen] = np.minimum(kept[risen], KEPT)

    old = int(np.searchsorted(window.stamps[: window.size], window.rows - rows))
    inference = Inference(premises)
    trust = window.trust[t, :old]
    trust *= kept[: inference.rules] @ inference.firing(inference.memberships(window.inputs(slice(old)), True))[0]
    trust[trust < 1e-3] = 0


def _ratio(before: Reals, after: Reals) -> Reals:
    """before / after, but at most 2."""
    return before / (np.maximum(after, before / 2) + SMALLEST)

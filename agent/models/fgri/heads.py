"""The heads to find bodies for (section 3.3)."""

from itertools import combinations, islice

import numpy as np

from agent.models.columns import Flags, Ints
from agent.models.fgri.grid import ANY, MIN_ROWS, TOP, Grid
from agent.models.fgri.measures import MIN_LIFT
from agent.models.fgri.settings import Settings
from agent.models.fgri.terms import count

MAX_HEADS = 128  # a round; a wide stream's heads take turns
SEEDS = np.array([(0, 3), (0, 24), (41, TOP), (62, TOP)])  # very low, low, high, very high; fitted later


def propose(grid: Grid, allowed: Flags, settings: Settings, round_: int) -> Ints:
    """(H, slots, 3) conjunctions of terms on the grid."""
    heads = _frequent(grid, allowed, settings) if settings.paper else _every_state(grid, allowed, settings)
    rounds = -(-len(heads) // MAX_HEADS)
    return heads[round_ % rounds :: rounds] if rounds > 1 else heads


def _frequent(grid: Grid, allowed: Flags, settings: Settings) -> Ints:
    """Algorithm 1: every conjunction of the signals' most frequent values, up to the greatest length."""
    values = grid.equalities()
    values = values[np.argsort(-count(grid.rows_of(values)), kind="stable")]
    commonest = values[np.unique(values[:, 0], return_index=True)[1]]
    terms = commonest[allowed[commonest[:, 0]]].tolist()
    heads = [
        [*head, *[ANY] * (settings.slots - length)]
        for length in range(1, settings.max_head_terms + 1)
        for head in islice(combinations(terms, length), 8 * MAX_HEADS)
    ]
    return np.array(heads, np.intp).reshape(-1, settings.slots, 3)


def _every_state(grid: Grid, allowed: Flags, settings: Settings) -> Ints:
    """Each value, however rare, and some ranges of each numeric signal."""
    ranges = np.column_stack([grid.smooth.repeat(len(SEEDS)), np.tile(SEEDS, (len(grid.smooth), 1))])
    terms = np.concatenate([grid.equalities(), ranges])
    rows, known = count(grid.rows_of(terms)), count(grid.below[terms[:, 0], TOP])
    terms = terms[allowed[terms[:, 0]] & (rows >= MIN_ROWS) & (rows * MIN_LIFT <= known)]
    heads = np.full((len(terms), settings.slots, 3), ANY)
    heads[:, 0] = terms[np.argsort(terms[:, 0], kind="stable")]
    return heads

"""One round of mining: the paper's figure 2, from a window's rows to rules for trial."""

from agent.models.columns import Flags, Floats
from agent.models.fgri import pruning
from agent.models.fgri.grid import Grid
from agent.models.fgri.heads import propose
from agent.models.fgri.induction import Induction
from agent.models.fgri.settings import Settings
from agent.models.fgri.terms import Array


def mine(grid: Grid, memory: Floats, may_head: Flags, settings: Settings, round_: int) -> Array:
    """Rules in the sensors' units. `memory` is the rows' `window.dependence`."""
    heads = propose(grid, may_head, settings, round_)
    induction = Induction(grid, memory, settings)
    rules = induction.rules(heads)
    if not settings.paper:
        pruning.drop_idle_terms(grid, rules, memory, induction.choices)
        pruning.turn(grid, rules, may_head, settings)
        rules = rules[pruning.significant(grid, rules, memory, tried=len(heads) * induction.choices)]
    rules = rules[pruning.precise(grid, rules, settings)]
    return grid.in_units(rules if settings.paper else pruning.join_heads(grid, rules, settings))

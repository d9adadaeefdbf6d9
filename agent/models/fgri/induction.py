"""Bodies by separate-and-conquer (sections 3.1, 3.4 and 4.2), for all heads at once.

Rules under construction are (C, 2, slots, 3) terms on the grid; `free` (C, words) holds the rows that each may use.
"""

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.fgri import measures
from agent.models.fgri.grid import ANY, EDGES, MIN_ROWS, TOP, Grid
from agent.models.fgri.settings import Settings
from agent.models.fgri.terms import BODY, HEAD, UNUSED, Array, count, count_pairs
from agent.models.fgri.window import LONG_ROWS

BODIES_A_HEAD = 4
MAX_TRIES_AT_ONCE = 20_000  # bounds the memory
HINT_NATS = 3  # a first term only has to be worth fitting
CLOSED_END_COST = 0.05  # the share of a rule's merit that a bound has to earn
DIGIT_COST = 0.03


class Induction:
    def __init__(self, grid: Grid, memory: Floats, settings: Settings) -> None:
        self.grid, self.memory, self.settings = grid, memory, settings
        self.terms = grid.equalities() if settings.paper else np.concatenate([grid.equalities(), grid.tails()])
        self.term_rows = grid.rows_of(self.terms)
        self.choices = max(len(self.terms) + len(grid.smooth), 1)

    def rules(self, heads: Ints) -> Ints:
        """For each head: grow a body, set aside the rows it covers, and go on with the rest."""
        rules = np.full((len(heads), 2, *heads.shape[1:]), ANY)
        rules[:, HEAD] = heads
        free = np.bitwise_and.reduce(self.grid.below[heads[..., 0], TOP], axis=1)
        found = [rules[:0]]
        for round_ in range(BODIES_A_HEAD):
            if not len(rules):
                break
            self._grow(rules, free, fit_heads=round_ == 0)
            grown = rules[:, BODY, 0, 0] != UNUSED
            rules, free = rules[grown], free[grown]
            found.append(rules.copy())
            body, head = self.grid.rows_of_all(rules).swapaxes(0, 1)
            free &= ~body
            left = count(free & head)
            # A range is fitted to its first body. What that leaves over is mostly the blur around its bounds.
            again = (left >= np.maximum(MIN_ROWS, 0.1 * count(head))) & self.grid.discrete[rules[:, HEAD, 0, 0]]
            rules, free = rules[again], free[again]
            rules[:, BODY] = ANY
        return np.concatenate(found)

    def _grow(self, rules: Ints, free: Array, fit_heads: bool) -> None:
        growing = np.arange(len(rules))
        for slot in range(self.settings.max_body_terms):
            batches = np.array_split(growing, 1 + len(growing) * self.choices // MAX_TRIES_AT_ONCE)
            steps = [self._next_terms(rules[batch], free[batch], first=slot == 0) for batch in batches if len(batch)]
            terms, accepted = (np.concatenate(part) for part in zip(*steps, strict=True))
            growing = growing[accepted]
            if not len(growing):
                break
            rules[growing, BODY, slot] = terms[accepted]
            if not self.settings.paper:
                places = [(BODY, slot), *[(HEAD, 0)] * fit_heads, *((BODY, earlier) for earlier in range(slot or 1))]
                for side, place in places:
                    self._fit(rules, growing, free, side, place)

    def _next_terms(self, rules: Ints, free: Array, first: bool) -> tuple[Ints, Flags]:
        """Each rule's best further term, and whether to add it."""
        grid, each = self.grid, np.arange(len(rules))
        body, head = (grid.rows_of_all(rules) & free[:, None]).swapaxes(0, 1)
        sets = np.array([body & head, body])
        own = grid.gaussian_terms(sets[0])
        terms = np.concatenate([np.broadcast_to(self.terms, (len(rules), *self.terms.shape)), own], axis=1)
        if terms.shape[1] < 2:
            return rules[:, BODY, 0], np.zeros(len(rules), bool)
        shared = count_pairs(sets.reshape(2 * len(rules), -1), self.term_rows).reshape(2, len(rules), -1)
        hits, covered = np.concatenate([shared, count(sets[:, :, None] & grid.rows_of(own))], axis=2)
        before = np.array([*count(sets), count(head), count(free)])
        used = np.zeros((len(rules), grid.width + 1), bool)
        used[each[:, None, None], rules[..., 0]] = True
        usable = ~used[each[:, None], terms[..., 0]] & (hits >= MIN_ROWS)
        table = (hits, covered, before[2, :, None], before[3, :, None])

        if self.settings.paper:
            score = measures.precision(table) * usable
            best = score.argmax(axis=1)
            second, top = np.partition(score, -2, axis=1)[:, -2:].T
            # Once the window can grow no more, a first term is taken even if another is as good.
            clear = (top - second >= measures.hoeffding_bound(before[1])) | (first and grid.n == LONG_ROWS)
            return terms[each, best], clear & (top > measures.precision(before))

        score = measures.information(table) * usable
        best = score.argmax(axis=1)
        chosen = terms[each, best]
        within_body = np.array([hits[each, best], covered[each, best], before[0], before[1]], float)
        nats = measures.evidence(within_body, self.memory[rules[:, HEAD, 0, 0], chosen[:, 0]])
        j_rises = score[each, best] > (1 + CLOSED_END_COST) * measures.information(before)
        return chosen, usable[each, best] & j_rises & (nats > (HINT_NATS if first else np.log(self.choices) + 3))

    def _fit(self, rules: Ints, which: Ints, free: Array, side: int, slot: int) -> None:
        """Move one term's bounds to where the rule says most, preferring open ends and round numbers."""
        grid = self.grid
        signal, low, _ = rules[which, side, slot].T
        which = which[~(grid.discrete[signal] & (low % 2 == 1) & (low < TOP))]
        if not len(which):
            return
        others, free = rules[which], free[which]
        signal, low, high = others[:, side, slot].T.copy()
        others[:, side, slot] = ANY
        sides = grid.rows_of_all(others) & free[:, None]
        mine, theirs = sides[:, side], sides[:, 1 - side]
        below = count(np.array([mine & theirs, mine])[:, :, None] & grid.below[signal])
        fixed, total = count(theirs)[:, None], count(free)[:, None]
        worth = np.maximum(1 - CLOSED_END_COST - DIGIT_COST * grid.ugliness[signal], 0)
        worth[:, :: EDGES - 1] = 1

        def best_edge(inside: Array) -> Ints:
            hits, size = np.maximum(inside, 0)
            table = (hits, size, fixed, total) if side == BODY else (hits, fixed, size, total)
            wanted = np.maximum(self.settings.min_precision + 0.1, (measures.MIN_LIFT + 0.05) * measures.prior(table))
            merit = measures.information(table) * np.minimum(measures.precision(table) / wanted, 1) ** 3
            edge: Ints = (merit * worth).argmax(axis=1)
            return edge

        each = np.arange(len(which))
        low = best_edge(below[:, each, high, None] - below)
        high = best_edge(below - below[:, each, low, None])
        rules[which, side, slot, 1], rules[which, side, slot, 2] = low, high

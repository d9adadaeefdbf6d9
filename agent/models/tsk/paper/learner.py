"""The paper's learner: a gradient step on each row, and Hoeffding tests between candidate splits.

K counts a target's inputs, and k the fuzzy sets of each.
"""

from collections.abc import Sequence

import numpy as np

from agent.models.columns import Floats, Ints
from agent.models.state import schema
from agent.models.tsk.learner import Learner, Roles
from agent.models.tsk.paper import hoeffding
from agent.models.tsk.paper.expansions import permitted
from agent.models.tsk.paper.gradient import descend, learning_rates
from agent.models.tsk.partition import FuzzySet, Histograms, equal_frequency, equal_to, fuzzy_sets, membership
from agent.models.tsk.rulebase import Evaluation, RuleBase
from agent.models.tsk.selection import select_inputs
from agent.models.tsk.settings import Settings
from agent.models.tsk.table import Table
from agent.models.tsk.window import Window

RESELECT_ROWS = 10_000  # the most rows between two choices of inputs


class PaperLearner(Learner):
    saved = schema(
        *("histograms", "middles", "widths", "counted"),
        *("candidates", "gains", "errors", "rows", "ages"),
        *("rescale_at", "reselect_at"),
    )

    def __init__(self, rules: RuleBase, window: Window, roles: Roles, settings: Settings) -> None:
        super().__init__(rules, window, roles, settings)
        targets, slots, terms = rules.consequents.weights.shape
        self.histograms = Histograms(len(roles.categorical))
        self.middles = np.full((len(roles.categorical), settings.k, 2), (-np.inf, np.inf))  # each input's partition
        self.widths = np.ones((len(roles.categorical), settings.k, 2))
        self.counted = 0  # the row up to which the histograms reach
        # For each rule and set, the consequents of the child with the literal and of the child with its negation.
        self.candidates = np.zeros((targets, slots, terms - 1, settings.k, 2, terms), np.float32)
        self.gains = np.zeros((targets, slots, terms - 1, settings.k))  # how far their (weighted) SSE lies below
        self.errors = np.zeros((targets, slots))  # that of the present rules,
        self.rows = np.zeros((targets, slots))  # over this many (weighted) rows
        self.ages = np.zeros((targets, slots))
        self.rescale_at = np.ones(targets, np.int64)
        self.reselect_at = np.ones(targets, np.int64)

    def block_rows(self, age: int) -> int:
        return 1

    def learn(self, block: Evaluation, x: Floats, y: Floats, trust: Floats) -> None:
        then, extent = self.rules.consequents, block.firing.shape[1]
        z, firing, weight = block.terms[:, :, 0], block.firing[:, :, 0], trust[:, 0]
        error = then.errors(y, block.output)[:, 0]
        rates = learning_rates(self.settings.eta, self.ages[:, :extent], z) * trust
        # The global test counts every row for every rule; the local one weighs it by Ψ.
        counts = trust * (firing if self.settings.learner == "local" else np.ones_like(firing))
        self.errors[:, :extent] += counts * error[:, None] ** 2
        self.rows[:, :extent] += counts
        self.ages[:, :extent] += trust * firing

        # A candidate's system differs from the present one only where its rule fires.
        t, rule = np.nonzero(firing * weight[:, None])
        inputs = then.inputs[t, 1:]
        degrees = membership(x[:, :1], self.middles, self.widths)[inputs]
        degrees[np.isnan(degrees)] = 1 / self.settings.k
        psi = firing[t, rule, None, None]
        children = psi[..., None] * np.stack((degrees, 1 - degrees), axis=3)
        weights, terms = self.candidates[t, rule], z[t, None, None, None]
        without = error[t, None, None] + psi * np.vecdot(then.weights[t, rule], z[t])[:, None, None]
        errors = without - np.vecdot(children, np.vecdot(weights, terms))
        self.gains[t, rule] += counts[t, rule, None, None] * (error[t, None, None] ** 2 - errors**2)
        descend(weights, rates[t, rule, None, None, None], errors[..., None], children, terms)
        self.candidates[t, rule] = weights
        descend(then.weights[:, :extent], rates, error[:, None], firing, z[:, None])

    def adapt(self) -> bool:
        due = np.flatnonzero(self.rules.seen >= self.rescale_at)
        if len(due):
            self._rescale(due)
        if self.window.rows - self.counted < min(self.settings.grace, max(self.counted, 1)):
            return False
        test = self._test_system if self.settings.learner == "global" else self._test_rules
        split = [test(t) for t in range(len(self.allowed)) if self.candidates.size]
        return self._partition() or any(split)

    def drifted(self, t: int, rule: int, x: Floats, y: Floats) -> None:
        """The default rule has no sibling to give way to, and starts over instead."""
        self._begin(t, self.rules.retract(t, rule) if self.rules.premises.lengths[t, rule] else np.array([rule]))

    def inherit(self, old: Learner, sources: Sequence[int | None]) -> None:
        """The histograms go on. So does the partition if k is the same; otherwise the inherited sets stay fixed."""
        for t in range(len(self.allowed)):
            self._begin(t, np.arange(self.settings.max_rules))
        if not isinstance(old, PaperLearner):
            return
        self.counted = old.counted
        for column, source in enumerate(sources):
            if source is not None:
                self.histograms.put(column, *old.histograms.of(source))
                if old.settings.k == self.settings.k:
                    self.middles[column], self.widths[column] = old.middles[source], old.widths[source]
        self._partition()

    def shift(self, inputs: Floats) -> None:
        self.histograms.edges += inputs[:, None]
        self.middles += inputs[:, None, None]

    @property
    def nbytes(self) -> int:
        return self.candidates.nbytes + self.gains.nbytes + 2 * self.histograms.edges.nbytes

    def _begin(self, t: int, rules: Ints) -> None:
        """New rules: their candidates start from their consequents. A global test starts over for all rules."""
        self.candidates[t, rules] = self.rules.consequents.weights[t, rules, None, None, None]
        self.ages[t, rules] = 0
        tests = slice(None) if self.settings.learner == "global" else rules
        self.gains[t, tests] = self.errors[t, tests] = self.rows[t, tests] = 0

    def _rescale(self, targets: Ints) -> None:
        """Gradient descent needs standardised columns. Their scales are measured whenever the record has doubled."""
        table = Table(self.window, self.categorical, targets)
        rules, candidates = self.rules.take(targets), self.candidates[targets]
        then, reach = rules.consequents, self.settings.reach
        then.rescale(table, table.targets, reach, candidates)
        before, again = then.inputs[:, 1:].copy(), rules.seen >= self.reselect_at[targets]
        chosen = np.sort(select_inputs(table.z, table.y, table.trust, self.allowed[targets], rules), axis=1)
        then.rewire(np.where(again[:, None], chosen, before), table, reach)
        self.rules.put(targets, rules)
        self.candidates[targets] = candidates
        self.rescale_at[targets] = rules.seen + np.minimum(rules.seen, self.settings.window)
        self.reselect_at[targets[again]] = (rules.seen + np.minimum(rules.seen, RESELECT_ROWS))[again]
        for t in targets[(then.inputs[:, 1:] != before).any(axis=1)]:
            self._begin(t, np.arange(self.settings.max_rules))

    def _partition(self) -> bool:
        """Renews each input's sets μ_j,1 … μ_j,k (section 3.3). Returns whether any premise has moved with them.

        Section 3.5: a literal names a set of the partition, such as "the lowest fifth", and so adapts as that does.
        """
        premises = self.rules.premises
        # (T, S, k): a premise's set is known by its place in the old partition. A label is no such thing.
        same = (premises.middles[:, :, None] == self.middles[premises.column]).all(axis=3)
        adapting = same.any(axis=2) & np.isfinite(premises.middles).any(axis=2) & ~self.categorical[premises.column]
        places = premises.column[adapting], same.argmax(axis=2)[adapting]
        self._discretise()
        premises.middles[adapting], premises.widths[adapting] = self.middles[places], self.widths[places]
        return bool(adapting.any())

    def _discretise(self) -> None:
        window, k = self.window, self.settings.k
        first = np.searchsorted(window.stamps[: window.size], self.counted)
        self.counted = window.rows
        for column, values in enumerate(window.inputs(slice(window.size))):
            if self.categorical[column]:
                labels, times = np.unique(values[~np.isnan(values)], return_counts=True)
                for i, label in enumerate(np.sort(labels[np.argsort(-times, kind="stable")[:k]])):
                    self.middles[column, i], self.widths[column, i] = equal_to(label)
                continue
            self.histograms.add(column, values[first:], self.settings.lambda_)
            edges, counts = self.histograms.of(column)
            if edges[-1] > edges[0]:
                bounds = np.concatenate((edges[:1], equal_frequency(edges, k, counts), edges[-1:]))
                self.middles[column], self.widths[column] = fuzzy_sets(bounds, self.settings.alpha)

    def _test_system(self, t: int) -> bool:
        """The global test: the candidates of all rules compete on the SSE of the whole system."""
        active = np.flatnonzero(self.rules.premises.active[t]).tolist()
        rule = active[0]
        if self.rows[t, rule] < self.settings.grace or len(active) == self.settings.max_rules:
            return False
        errors = np.stack([self._candidate_errors(t, i) for i in active])
        complexity = hoeffding.penalty(len(active), errors.shape[1])
        best = hoeffding.winner(errors, self.errors[t, rule], self.rows[t, rule], complexity, self.settings)
        if best is not None:
            self._split(t, active[best // errors[0].size], best % errors[0].size)
        return best is not None

    def _test_rules(self, t: int) -> bool:
        """The local test: each rule's candidates compete on the error weighted by its firing."""
        premises, split = self.rules.premises, False
        for rule in np.flatnonzero(premises.active[t] & (self.rows[t] >= self.settings.grace)).tolist():
            if premises.active[t].all():
                break
            errors = self._candidate_errors(t, rule)
            features = np.unique(premises.column[t, premises.literals[t, rule, : premises.lengths[t, rule]] >> 1])
            complexity = hoeffding.penalty(len(features), len(errors))
            best = hoeffding.winner(errors, self.errors[t, rule], self.rows[t, rule], complexity, self.settings)
            if best is not None:
                self._split(t, rule, best)
                split = True
        return split

    def _candidate_errors(self, t: int, rule: int) -> Floats:
        """(K, k), infinite where the split is not permitted or its set holds everything."""
        inputs = self.rules.consequents.inputs[t, 1:]
        middles, widths = self.middles[inputs], self.widths[inputs]
        able = np.isfinite(middles).any(axis=2) & self.in_premises[inputs, None]
        able &= permitted(self.rules.premises, t, rule, inputs, middles, widths, self.settings.upsilon)
        return np.where(able, self.errors[t, rule] - self.gains[t, rule], np.inf)

    def _split(self, t: int, rule: int, candidate: int) -> None:
        j, i = divmod(candidate, self.settings.k)
        column = self.rules.consequents.inputs[t, 1 + j]
        fuzzy_set = FuzzySet(self.middles[column, i], self.widths[column, i])
        children = np.array([rule, self.rules.split(t, rule, column, fuzzy_set, 1 / self.settings.k)])
        self.rules.consequents.weights[t, children] = self.candidates[t, rule, j, i]
        self._begin(t, children)

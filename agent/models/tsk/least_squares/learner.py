"""The default learner: a least-squares step on each block, and a review of the rules now and then."""

from collections.abc import Sequence

import numpy as np

from agent.models.columns import Floats, Ints
from agent.models.state import schema
from agent.models.tsk.adwin import WHOLE
from agent.models.tsk.arrays import diagonal
from agent.models.tsk.learner import Learner, Roles
from agent.models.tsk.least_squares.fit import gram_matrices
from agent.models.tsk.least_squares.notes import Notes
from agent.models.tsk.least_squares.review import Review
from agent.models.tsk.rulebase import Evaluation, RuleBase
from agent.models.tsk.settings import Settings
from agent.models.tsk.table import Table
from agent.models.tsk.window import Window

CELLS = 1 << 16  # targets × rules × rows handled at once, which bounds the temporaries
LEAST_CAP = 128  # that never shortens a block below this
REVIEWED_ROWS = 20_000  # targets × rows reviewed in one update, which bounds the pause
PAYING = 0.02  # after a review that removes less than this share of the error, the wait doubles,
MOST_IDLE = 6  # up to this many times,
YOUNG_ROWS = 1000  # but little before this many rows, as structure takes rows to show
RETRACTION_COST = 0.5  # the most that a retraction may add to the squared error in the rule's region
WORSE = 1.5  # the rise in mean squared error that brings a review forward


class LeastSquares(Learner):
    saved = schema("notes")
    watches_whole = True

    def __init__(self, rules: RuleBase, window: Window, roles: Roles, settings: Settings) -> None:
        super().__init__(rules, window, roles, settings)
        self.notes = Notes(len(roles.allowed), len(roles.categorical), *rules.consequents.weights.shape[1:])

    def block_rows(self, age: int) -> int:
        rows = min(
            int(age * self.settings.block_growth), max(CELLS // (len(self.allowed) * self._breadth()), LEAST_CAP)
        )
        return min(max(rows, self.settings.min_block), self.settings.longest_block)

    def learn(self, block: Evaluation, x: Floats, y: Floats, trust: Floats) -> None:
        """One Newton step a rule, with the curvature of all the rows that it has covered."""
        notes, then, extent = self.notes, self.rules.consequents, block.firing.shape[1]
        notes.reserve(extent)
        mse = np.vecdot(self.rules.share, self.rules.mse)
        np.minimum(notes.best, mse, out=notes.best)
        if len(worse := np.flatnonzero(mse > WORSE * notes.best)):
            self._hasten(worse)
        if len(self._due()) == len(y):
            return  # the review will fit these rows too
        error = then.errors(y, block.output).astype(np.float32)
        z, weighted = block.terms.astype(np.float32), block.firing.astype(np.float32)
        weighted *= trust[:, None].astype(np.float32)
        grams = gram_matrices(z, weighted)
        curvature = notes.curvature[:, :extent]
        curvature *= self.settings.forgetting ** grams[:, :, :1, :1]
        curvature += grams
        system = curvature.astype(np.float64)
        diagonal(system)[:] = diagonal(system) * (1 + 1e-5) + 1e-3  # more than single precision can lose
        gradient = weighted @ (z * error[:, None]).mT
        then.weights[:, :extent] += np.linalg.solve(system, gradient[..., None])[..., 0]

    def adapt(self) -> bool:
        due = self._due()
        if not len(due):
            return False
        table = Table(self.window, self.categorical, due)
        group = max(1, CELLS // (self.window.size * self._breadth()))
        for start in range(0, len(due), group):
            self._review(table, slice(start, start + group), due[start : start + group])
        return True

    def drifted(self, t: int, rule: int, x: Floats, y: Floats) -> None:
        """A rule whose sibling would do much worse in its place is not retracted, but fitted again."""
        notes, rules = self.notes, self.rules
        heirs = np.flatnonzero(rules.premises.active[t]) if rule == WHOLE else np.array([rule])
        if rule != WHOLE and rules.premises.lengths[t, rule] and rules.is_needless(t, rule, x, y, RETRACTION_COST):
            heirs = rules.retract(t, rule)
        notes.curvature[t, heirs] *= 0.1
        notes.worth[t] = np.inf
        notes.failures[t, heirs] = notes.idle[t] = 0
        self._hasten(np.array([t]))

    def inherit(self, old: Learner, sources: Sequence[int | None]) -> None:
        """Blank notes make a review due, which fits the rules to the window."""

    def shift(self, inputs: Floats) -> None:
        """The notes are in standardised units, so they still hold."""

    @property
    def nbytes(self) -> int:
        return self.notes.nbytes

    def _breadth(self) -> int:
        """The rules or terms of a target, whichever are more."""
        return max(int(self.rules.premises.active.sum(axis=1).max()), self.rules.consequents.inputs.shape[1])

    def _hasten(self, targets: Ints) -> None:
        """Brings reviews forward, but no further than to half the usual wait: in a time series this happens often."""
        mass = self.window.trust[targets, : self.window.size].sum(axis=1)
        earliest = self.notes.reviewed[targets] + 1 + 0.5 * self.settings.review_growth * mass
        self.notes.due[targets] = np.minimum(self.notes.due[targets], earliest)

    def _due(self) -> Ints:
        """The targets to review now: all in their own order, or else the longest overdue first."""
        late = self.rules.seen - self.notes.due
        count = min(np.count_nonzero(late >= 0), 1 + REVIEWED_ROWS // (self.window.size + 1))
        return np.arange(count) if count == len(late) else np.argsort(-late, kind="stable")[:count]

    def _review(self, table: Table, place: slice, targets: Ints) -> None:
        is_all = len(targets) == len(self.allowed)
        rules, notes = (self.rules, self.notes) if is_all else (self.rules.take(targets), self.notes.take(targets))
        review = Review(
            table, place, Roles(self.categorical, self.allowed[targets], self.in_premises), rules, notes, self.settings
        )
        paid = review.run() > PAYING
        notes.idle[:] = np.where(paid, 0, np.minimum(notes.idle + 1, MOST_IDLE))
        wait = self.settings.review_growth * review.mass * np.minimum(review.redundancy, self.settings.serial_patience)
        notes.reviewed[:] = rules.seen
        longest = np.maximum(wait, rules.seen * np.minimum(rules.seen / YOUNG_ROWS, 2))
        notes.due[:] = rules.seen + np.maximum(np.minimum(wait * 2**notes.idle, longest), 1)
        notes.best[:] = np.vecdot(rules.share, rules.mse)
        if not is_all:
            self.rules.put(targets, rules)
            self.notes.reserve(notes.curvature.shape[1])
            self.notes.put(targets, notes)

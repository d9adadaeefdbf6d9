"""The default learner: a least-squares step on each block, and a review of the rules now and then."""

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.tsk.arrays import PerTarget, diagonal
from agent.models.tsk.fit import gram_matrices
from agent.models.tsk.premises import Inference
from agent.models.tsk.review import Review, Table
from agent.models.tsk.rulebase import Evaluation, RuleBase
from agent.models.tsk.settings import Settings
from agent.models.tsk.window import Window

REVIEW_CELLS = 1 << 13  # targets × rows reviewed at once, which bounds the temporaries


class Memory(PerTarget):
    saved = ("curvature", "steps", "failures", "due", "idle")

    def __init__(self, targets: int, inputs: int, terms: int, settings: Settings) -> None:
        self.settings = settings
        self.curvature = np.zeros((targets, settings.max_rules, terms, terms), np.float32)
        self.steps = np.full((targets, inputs + 1), 0.2)
        self.failures = np.zeros((targets, settings.max_rules), np.float32)  # searches that found no split
        self.due = np.ones(targets, np.int64)  # rows learned by the next review
        self.idle = np.zeros(targets)  # reviews in a row that changed nothing

    def learn(self, rules: RuleBase, block: Evaluation, y: Floats, trust: Floats) -> None:
        """One Newton step a rule, with the curvature of all the rows that it has covered."""
        then, extent = rules.consequents, block.firing.shape[1]
        error = np.where(trust > 0, (y - then.level) / np.where(then.unit > 0, then.unit, np.inf) - block.output, 0)
        z, weighted = block.terms.astype(np.float32), (block.firing * trust[:, None]).astype(np.float32)
        grams = gram_matrices(z, weighted)
        curvature = self.curvature[:, :extent]
        curvature *= self.settings.forgetting ** grams[:, :, :1, :1]
        curvature += grams
        system = curvature.astype(np.float64)
        diagonal(system)[:] *= 1 + 1e-5
        diagonal(system)[:] += 1e-3
        gradient = weighted @ (z * error[:, None].astype(np.float32)).mT
        then.weights[:, :extent] += np.linalg.solve(system, gradient[..., None])[..., 0]

    def drifted(self, rules: RuleBase, window: Window, t: int, rule: int, rows: int) -> None:
        """The rule's older rows no longer hold."""
        old = int(np.searchsorted(window.stamps[: window.size], window.rows - rows))
        inference = Inference(rules.premises.take(np.array([t])))
        firing = inference.firing(inference.memberships(window.x[:, :old], True))
        window.trust[t, :old] *= 1 - 0.95 * firing[0, rule]
        self.due[t] = self.idle[t] = 0

    def adapt(self, rules: RuleBase, window: Window, categorical: Flags, allowed: Flags) -> bool:
        """Reviews the targets that are due. Returns whether there were any."""
        due = np.flatnonzero(rules.seen >= self.due)
        if not len(due):
            return False
        table = Table(window, categorical)
        group = max(1, REVIEW_CELLS // window.size)
        for start in range(0, len(due), group):
            self._review(rules, window, table, allowed, due[start : start + group])
        return True

    def _review(self, rules: RuleBase, window: Window, table: Table, allowed: Flags, targets: Ints) -> None:
        part, memory = rules.take(targets), self.take(targets)
        y, trust = window.y[targets, : window.size], window.trust[targets, : window.size]
        review = Review(table, y, trust, allowed[targets], part, memory, self.settings)
        changed = review.run()
        memory.idle = np.where(changed, 0, np.minimum(memory.idle + 1, 8))
        wait = self.settings.review_growth * review.mass * 1.5**memory.idle
        memory.due = part.seen + np.maximum(np.minimum(wait, part.seen / 2), 1).astype(np.int64)
        rules.put(targets, part)
        self.put(targets, memory)

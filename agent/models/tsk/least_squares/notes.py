"""What the default learner keeps between reviews, besides the rules."""

import numpy as np

from agent.models.state import State, schema
from agent.models.tsk.arrays import PerTarget

FIRST_STEP = 0.2
RESERVED = 4  # rules at a time


class Notes(PerTarget):
    saved = schema("curvature", "steps", "failures", "worth", "due", "reviewed", "idle", "best")

    def __init__(self, targets: int, inputs: int, rules: int, terms: int) -> None:
        self.curvature = np.zeros((targets, 0, terms, terms), np.float32)  # Σ Ψ z zᵀ, plus the prior; see `reserve`
        # By input, the constant last: the variance of a coefficient's step from parent to child, over the noise's.
        self.steps = np.full((targets, inputs + 1), FIRST_STEP, np.float32)
        self.failures = np.zeros((targets, rules), np.float32)  # searches that found no split
        self.worth = np.full((targets, rules), np.inf, np.float32)  # the error that merging with the sibling would add
        self.due = np.ones(targets, np.int64)  # rows learned by the next review,
        self.reviewed = np.zeros(targets, np.int64)  # and by the last
        self.idle = np.zeros(targets)  # reviews in a row that gained little
        self.best = np.zeros(targets)  # the least mean squared error since the last review

    def reserve(self, rules: int) -> None:
        """The curvature is the largest array here, and few systems need every rule, so it grows with them."""
        targets, held, terms, _ = self.curvature.shape
        if rules > held:
            rules = min(-(-rules // RESERVED) * RESERVED, self.worth.shape[1])
            more = np.zeros((targets, rules - held, terms, terms), np.float32)
            self.curvature = np.concatenate((self.curvature, more), axis=1)

    @property
    def nbytes(self) -> int:
        """At most."""
        targets, held, terms, _ = self.curvature.shape
        return super().nbytes + targets * (self.worth.shape[1] - held) * terms**2 * self.curvature.itemsize

    def restore(self, state: State) -> None:
        self.reserve(state["curvature"]["shape"][1])
        super().restore(state)

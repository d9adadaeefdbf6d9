"""The rule systems of all targets: premises, consequents, and each rule's record of errors."""

from typing import NamedTuple

import numpy as np

from agent.models.columns import Floats, Ints
from agent.models.tsk.adwin import Adwin
from agent.models.tsk.arrays import TINY, PerTarget
from agent.models.tsk.consequents import Consequents
from agent.models.tsk.premises import Inference, Premises
from agent.models.tsk.settings import Settings

ERROR_ROWS = 500  # a rule's error is a mean over about this many of its rows
SHARE_ROWS = 5000
WILD = 36.0  # a squared error this many times the usual one may be an outlier


class Evaluation(NamedTuple):
    terms: Floats  # z (T, P, n)
    firing: Floats  # Ψ (T, R, n)
    output: Floats  # ŷ (T, n), standardised and not yet bounded
    doubt: Floats | None  # the variance that missing inputs add to it


class RuleBase(PerTarget):
    saved = ("premises", "consequents", "adwin", "mse", "tested", "share", "seen")

    def __init__(self, targets: int, terms: int, settings: Settings) -> None:
        rules = settings.max_rules
        self.premises = Premises(targets, rules, settings.max_literals)
        self.consequents = Consequents(targets, rules, terms)
        self.adwin = Adwin(targets, rules)
        self.mse = np.zeros((targets, rules))  # of predictions made before the row was learned, in the target's units
        self.tested = np.zeros((targets, rules))  # the rows behind it
        self.share = np.zeros((targets, rules))  # of recent rows
        self.share[:, 0] = 1
        self.seen = np.zeros(targets, np.int64)  # rows learned

    def evaluate(self, inference: Inference, x: Floats, gaps: bool) -> Evaluation:
        """Equation 3, ŷ = Σ Ψ_i · l_i, for the inputs (F, n), which hold NaN only if `gaps`."""
        firing = inference.firing(inference.memberships(x, gaps))
        z = self.consequents.terms(x)
        blend = self.consequents.weights[:, : inference.rules].mT @ firing
        doubt = (self.consequents.fill(z) * blend * blend).sum(axis=1) if gaps else None
        blend *= z
        return Evaluation(z, firing, np.add.reduce(blend, axis=1), doubt)

    def variance(self, evaluation: Evaluation) -> Floats:
        """The squared error (T, n) to expect, from the records of the rules that fire."""
        variance = (self.mse[:, None, : evaluation.firing.shape[1]] @ evaluation.firing)[:, 0]
        return variance if evaluation.doubt is None else variance + evaluation.doubt * self.consequents.unit**2

    def record(self, evaluation: Evaluation, y: Floats) -> tuple[Floats, Floats]:
        """Scores a block's predictions against y (T, n).

        Returns how far to trust each row (T, n), from 0 to 1, and the sums (T, 3, R) that ADWIN takes.
        """
        unit, rules = self.consequents.unit, evaluation.firing.shape[1]
        known = ~np.isnan(y)
        squares = np.where(known, y - self.consequents.in_units(evaluation.output), 0) ** 2
        expected = self.variance(evaluation)
        limit = np.maximum(WILD * expected, unit**2)
        capped = np.minimum(squares, np.where(limit > 0, limit, np.inf))
        trust = known * (capped + TINY) / (squares + TINY)
        counts = known * (self.seen > 0)[:, None] * 1.0
        if evaluation.doubt is not None:
            added = evaluation.doubt * unit**2
            complete = np.maximum(1 - added / (expected + TINY), 0.001)
            trust *= complete
            counts *= complete**2
        sums = np.stack((counts, counts * capped), axis=1) @ evaluation.firing.mT
        rows, learned = sums[:, 0], known.sum(axis=1)
        self.seen += learned
        self.tested[:, :rules] += rows
        # A young rule's errors shrink quickly, so only the latest quarter of its record counts.
        step = -np.expm1(-rows / np.clip(self.tested[:, :rules] / 4, 16, ERROR_ROWS))
        step = np.maximum(step, rows / (self.tested[:, :rules] + TINY))
        self.mse[:, :rules] += step * (sums[:, 1] / (rows + TINY) - self.mse[:, :rules])
        step = np.minimum(learned / np.clip(self.seen, 1, SHARE_ROWS), 1)[:, None]
        covered = (evaluation.firing @ known[:, :, None])[:, :, 0] / np.maximum(learned, 1)[:, None]
        self.share[:, :rules] += step * (covered - self.share[:, :rules])
        errors = np.sqrt(capped / np.where(unit > 0, unit**2, np.inf))
        return trust, np.stack((counts, counts * errors, counts * errors**2), axis=1) @ evaluation.firing.mT

    def split(self, t: int, rule: int, column: int, middles: Floats, widths: Floats, usual: float) -> int:
        """Both children start from the parent's consequent and error. Returns the one with the negated literal."""
        other = self.premises.split(t, rule, column, middles, widths, usual)
        self.consequents.weights[t, other] = self.consequents.weights[t, rule]
        self.mse[t, other] = self.mse[t, rule]
        self.tested[t, other] = self.tested[t, rule] = min(self.tested[t, rule] / 2, 32)
        self.share[t, other] = self.share[t, rule] * (1 - usual)
        self.share[t, rule] *= usual
        self.adwin.clear(t, [rule, other])
        return other

    def retract(self, t: int, rule: int) -> Ints:
        heirs = self.premises.retract(t, rule)
        shares = self.share[t, heirs] + TINY
        gained = self.share[t, rule] * shares / shares.sum()
        self.mse[t, heirs] = (self.mse[t, heirs] * shares + self.mse[t, rule] * gained) / (shares + gained)
        self.share[t, heirs] += gained
        self.share[t, rule] = self.mse[t, rule] = self.tested[t, rule] = self.consequents.weights[t, rule] = 0
        self.adwin.clear(t, [rule, *heirs])
        return heirs

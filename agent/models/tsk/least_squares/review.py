"""A review: one pass over the window that improves some targets' rules and fits them afresh."""

import numpy as np

from agent.models.columns import Flags, Floats
from agent.models.tsk.arrays import Reals, pick
from agent.models.tsk.least_squares.fit import Fit, Sample, fit_line, fit_rules, kinship, output
from agent.models.tsk.least_squares.growth import appraise, grow
from agent.models.tsk.least_squares.notes import FIRST_STEP, Notes
from agent.models.tsk.least_squares.refine import refine
from agent.models.tsk.least_squares.search import Splits, best_splits, sample_rows
from agent.models.tsk.premises import Inference
from agent.models.tsk.rulebase import RuleBase
from agent.models.tsk.selection import select_inputs
from agent.models.tsk.settings import Settings
from agent.models.tsk.table import Table
from agent.models.tsk.tune import K

LEAST_NOISE = 1e-7  # about what single precision resolves


class Review:
    """Everything here is in standardised units. `place` says which of the table's targets these are."""

    def __init__(
        self, table: Table, place: slice, allowed: Flags, rules: RuleBase, notes: Notes, settings: Settings
    ) -> None:
        self.table, self.allowed, self.rules, self.notes, self.settings = table, allowed, rules, notes, settings
        self.y, self.trust, self.scales = table.y[place], table.trust[place], table.targets.of(place)
        self.mass = self.trust.sum(axis=1) + 1e-6

    def run(self) -> Floats:
        """Returns the share of each target's error that its new splits are expected to remove."""
        table, rules, then = self.table, self.rules, self.rules.consequents
        memberships = self._fire()
        then.rescale(table, self.scales, self.settings.reach)
        self.z = table.terms(then.inputs)
        self._measure_noise()
        found = self._search()
        refining = self.inference.sets > 1
        if refining:
            refine(rules.premises, memberships, self._weights(), self._sample(), self.residual, self.noise)
        gain = grow(rules, self.notes, table, *found) if found else np.zeros(len(self.y))
        significance = self.settings.significance
        least = np.minimum(significance * self.redundancy / self.mass, K.mostleast) if significance else None
        inputs = select_inputs(table.z, self.y, self.trust, self.allowed, rules, least)
        if (inputs != then.inputs[:, 1:]).any():
            then.rewire(inputs, table, self.settings.reach)
            self.z = table.terms(then.inputs)
        if refining or gain.any():
            self._fire()
        self._fit()
        return gain / self.variance

    def _fire(self) -> Reals:
        self.inference = Inference(self.rules.premises, self.table.inputs)
        memberships = self.inference.memberships(self.table.u, self.table.gaps)
        self.firing = self.inference.firing(memberships)
        return memberships

    def _weights(self) -> Floats:
        return self.rules.consequents.weights[:, : self.inference.rules]

    def _sample(self) -> Sample:
        return Sample(self.z, self.y, self.trust, self.firing)

    def _measure_noise(self) -> None:
        self.residual = self.y - output(self._weights(), self._sample())
        np.minimum(np.maximum(self.residual, -10), 10, out=self.residual)
        weighted = self.trust * self.residual
        power = np.vecdot(weighted, self.residual).astype(np.float64) + 1e-20
        self.variance = np.minimum(power / self.mass + LEAST_NOISE, 1)
        # Neighbouring rows with like errors are worth less than independent ones.
        rho = np.minimum(np.maximum(np.vecdot(weighted[:, 1:], weighted[:, :-1]) / power, 0), K.rho)
        self.redundancy = (1 + rho) / (1 - rho)
        self.noise = self.variance * self.redundancy

    def _steps(self) -> Floats:
        return pick(self.notes.steps, self.rules.consequents.inputs) * self.variance[:, None]

    def _search(self) -> tuple[np.ndarray, np.ndarray, Splits] | None:
        """Looks for a split of the rules with most error, less often where that has failed before."""
        table, settings, extent = self.table, self.settings, self.inference.rules
        if self.mass.max() < K.least or settings.max_rules == 1:
            return None
        mass, error = (
            np.vecdot(self.firing, self.trust[:, None]),
            np.vecdot(self.firing, (self.trust * self.residual**2)[:, None]),
        )
        able = (mass >= K.least) & (self.rules.premises.lengths[:, :extent] < settings.max_literals)
        promise = able * error / (1 + self.notes.failures[:, :extent]) ** 2
        ranked = np.argsort(-promise, axis=1, kind="stable")[:, : settings.searches]
        t, place = np.nonzero(
            pick(promise, ranked) > (LEAST_NOISE + K.promise * self.variance)[:, None] * self.mass[:, None]
        )
        if not len(t):
            return None
        rule = ranked[t, place]
        mass, error = mass[t, rule], error[t, rule]
        count = int(min(K.rows, 1.5 * mass.max()))
        rows, recurrence = sample_rows(self.firing[t, rule] * self.trust[t], count)
        u = table.u.take(rows, axis=1).transpose(1, 0, 2)
        if table.gaps:
            u = np.where(np.isnan(u), -table.categorical[:, None].astype(np.float32), u)
        z = np.stack([self.z[target].take(picked, axis=1) for target, picked in zip(t, rows, strict=True)])
        density = np.minimum(count / mass, 1)  # a thin sample's rows are further apart, and so less alike
        noise = error / mass * recurrence * (1 + (self.redundancy[t] - 1) * density)
        found = best_splits(
            u, z, self.residual[t[:, None], rows], self.allowed[t], table.categorical, self._steps()[t], noise
        )
        return t, rule, found._replace(gain=found.gain * mass / self.mass[t])

    def _fit(self) -> None:
        notes, extent, sample = self.notes, self.inference.rules, self._sample()
        if extent == 1:
            self._weights()[:], notes.curvature[:, :1] = fit_line(sample, self.noise)
            return
        kin = kinship(self.rules.premises, self.inference)
        fit = fit_rules(sample, self._weights(), kin, self.noise[:, None] / self._steps(), self.noise)
        self._weights()[:], notes.curvature[:, :extent] = fit.weights, fit.curvature
        notes.worth[:] = appraise(self.rules.premises, fit, sample) / self.mass[:, None]
        self._learn_steps(fit, kin)

    def _learn_steps(self, fit: Fit, kin: Floats) -> None:
        """Inputs whose coefficients hardly differ between rules are held together more tightly next time."""
        squares = np.vecdot(fit.weights, kin @ fit.weights, axis=1) / self.variance[:, None]
        steps = (squares + K.prior) / (np.maximum(fit.freedom - 1, 0) + K.prior / FIRST_STEP)
        steps = np.maximum(steps, K.floor * steps.mean(axis=1, keepdims=True))
        # Backwards, so that the constant's entry, which unused terms share, is written last.
        self.notes.steps[np.arange(len(steps))[:, None], self.rules.consequents.inputs[:, ::-1]] = steps[:, ::-1]

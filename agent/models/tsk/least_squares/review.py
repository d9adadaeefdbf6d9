"""A review: one pass over the window that improves some targets' rules and fits them afresh."""

import numpy as np

from agent.models.columns import Floats, Ints
from agent.models.tsk.arrays import Reals, pick
from agent.models.tsk.learner import Roles
from agent.models.tsk.least_squares.fit import Fit, Sample, fit_line, fit_rules, kinship, output
from agent.models.tsk.least_squares.growth import Splits, appraise, grow, prune
from agent.models.tsk.least_squares.notes import FIRST_STEP, Notes
from agent.models.tsk.least_squares.refine import refine
from agent.models.tsk.least_squares.search import best_splits, sample_rows
from agent.models.tsk.premises import Inference
from agent.models.tsk.rulebase import RuleBase
from agent.models.tsk.selection import select_inputs
from agent.models.tsk.settings import Settings
from agent.models.tsk.table import Table

LEAST_NOISE = 1e-7  # about what single precision resolves
MOST_CORRELATION = 0.9  # between neighbouring errors; more than this is a poor fit rather than slow noise
USELESS = 4.0  # a split that saves less than this many rows' worth of noise is undone
LEAST_ROWS = 16  # that a rule must cover before it may split
SEARCH_ROWS = 384  # drawn from those of a rule
SEARCH_CELLS = 3 << 14  # rules × inputs × rows searched at once, which bounds the temporaries
ALWAYS_SIGNIFICANT = 0.2  # an input that removes this share of the error is taken, however few the rows
STEP_PRIOR = 0.5  # how many observed steps the first guess at their size is worth
STEP_FLOOR = 0.1  # of the mean over the inputs


class Review:
    """Everything here is in standardised units. `place` says which of the table's targets these are."""

    def __init__(
        self, table: Table, place: slice, roles: Roles, rules: RuleBase, notes: Notes, settings: Settings
    ) -> None:
        self.table, self.rules, self.notes, self.settings = table, rules, notes, settings
        self.allowed, self.splittable = roles.allowed, np.flatnonzero(roles.in_premises)
        self.y, self.trust, self.scales = table.y[place], table.trust[place], table.targets.of(place)
        self.latest_y = table.latest_y[place]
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
        del memberships
        gain = grow(rules, self.notes, table, self.latest_y, found, self.variance) if found else np.zeros(len(self.y))
        significance = self.settings.significance
        least = np.minimum(significance * self.redundancy / self.mass, ALWAYS_SIGNIFICANT) if significance else None
        prune(rules, self.notes, USELESS * self.noise / self.mass)
        inputs = select_inputs(table.z, self.y, self.trust, self.allowed, rules, least)
        if (inputs != then.inputs[:, 1:]).any():
            then.rewire(inputs, table, self.settings.reach)
            self.z = table.terms(then.inputs)
        if refining or gain.any():
            self._fire()
        self._fit()
        return np.asarray(gain / self.variance)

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
        rho = np.minimum(np.maximum(np.vecdot(weighted[:, 1:], weighted[:, :-1]) / power, 0), MOST_CORRELATION)
        self.redundancy = (1 + rho) / (1 - rho)
        self.noise = self.variance * self.redundancy

    def _steps(self) -> Floats:
        steps: Floats = pick(self.notes.steps, self.rules.consequents.inputs) * self.variance[:, None]
        return steps

    def _search(self) -> Splits | None:
        """Looks for a split of the rules with most error, less often where that has failed before."""
        settings, extent = self.settings, self.inference.rules
        if self.mass.max() < LEAST_ROWS or settings.max_rules == 1 or not self.allowed[:, self.splittable].any():
            return None
        mass = np.vecdot(self.firing, self.trust[:, None])
        error = np.vecdot(self.firing, (self.trust * self.residual**2)[:, None])
        able = (mass >= LEAST_ROWS) & (self.rules.premises.lengths[:, :extent] < settings.longest_premise)
        promise = able * error / (1 + self.notes.failures[:, :extent]) ** 2
        ranked = np.argsort(-promise, axis=1, kind="stable")[:, : settings.searches]
        t, place = np.nonzero(pick(promise, ranked) > LEAST_NOISE * self.mass[:, None])
        if not len(t):
            return None
        rule = ranked[t, place]
        count = int(min(SEARCH_ROWS, 1.5 * mass[t, rule].max()))
        step = max(1, SEARCH_CELLS // (count * max(len(self.splittable), 2 * self.z.shape[1])))
        parts = [
            self._search_rules(t[i : i + step], rule[i : i + step], mass, error, count) for i in range(0, len(t), step)
        ]
        return parts[0] if len(parts) == 1 else Splits(*map(np.concatenate, zip(*parts, strict=True)))

    def _search_rules(self, t: Ints, rule: Ints, masses: Reals, errors: Reals, count: int) -> Splits:
        table, mass, error = self.table, masses[t, rule], errors[t, rule]
        rows, recurrence = sample_rows(self.firing[t, rule] * self.trust[t], count)
        columns = self.splittable
        categorical, u = table.categorical[columns], table.u[columns].take(rows, axis=1).transpose(1, 0, 2)
        if table.gaps:  # a missing number counts as the mean, and a missing label as none of the labels
            u = np.where(np.isnan(u), -categorical[:, None].astype(np.float32), u)
        z = np.stack([self.z[target].take(picked, axis=1) for target, picked in zip(t, rows, strict=True)])
        density = np.minimum(count / mass, 1)  # a thin sample's rows are further apart, and so less alike
        noise = error / mass * recurrence * (1 + (self.redundancy[t] - 1) * density)
        residual = self.residual[t[:, None], rows]
        best = best_splits(u, z, residual, self.allowed[t[:, None], columns], categorical, self._steps()[t], noise)
        return Splits(t, rule, best.evidence * noise / count * mass / self.mass[t], columns[best.column], *best[1:])

    def _fit(self) -> None:
        notes, extent, sample = self.notes, self.inference.rules, self._sample()
        notes.reserve(extent)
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
        squares = (fit.weights * (kin @ fit.weights)).sum(axis=1) / self.variance[:, None]
        steps = (squares + STEP_PRIOR * FIRST_STEP) / (np.maximum(fit.freedom - 1, 0) + STEP_PRIOR)
        steps = np.maximum(steps, STEP_FLOOR * steps.mean(axis=1, keepdims=True))
        # Backwards, so that the constant's entry, which unused terms share, is written last.
        self.notes.steps[np.arange(len(steps))[:, None], self.rules.consequents.inputs[:, ::-1]] = steps[:, ::-1]

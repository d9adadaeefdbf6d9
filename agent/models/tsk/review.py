"""A review: the default learner goes over the window to improve some targets' rules and fit them afresh."""

from typing import TYPE_CHECKING

import numpy as np

from agent.models.columns import Flags, Floats, Ints
from agent.models.tsk.arrays import TINY, Reals, pick
from agent.models.tsk.consequents import UNUSED
from agent.models.tsk.fit import fit, kinship
from agent.models.tsk.premises import Inference
from agent.models.tsk.rulebase import RuleBase
from agent.models.tsk.scales import measure
from agent.models.tsk.search import best_splits, sample_rows
from agent.models.tsk.selection import select_inputs
from agent.models.tsk.settings import Settings
from agent.models.tsk.tune import K
from agent.models.tsk.window import Window

if TYPE_CHECKING:
    from agent.models.tsk.least_squares import Memory

LEAST_ROWS = 16  # of a rule, before it may split


class Table:
    """The window's inputs, standardised once for all the targets under review."""

    def __init__(self, window: Window, categorical: Flags) -> None:
        self.categorical = categorical
        self.x = np.ascontiguousarray(window.x[:, : window.size])
        self.scales = measure(self.x, categorical)
        z = self.scales.standardise(self.x)
        self.missing = np.isnan(z)
        self.gaps = bool(self.missing.any())
        if self.gaps:
            z[self.missing] = 0
        # Two more rows serve the constant term and, as row UNUSED, the terms without an input.
        self.z = np.concatenate((z, np.ones_like(z[:1]), np.zeros_like(z[:1])))
        self.u = z  # what premises see: for a categorical input, the label's index
        self.u[categorical] = np.nan_to_num(self.x[categorical], nan=-1) if self.gaps else self.x[categorical]


class Review:
    def __init__(
        self,
        table: Table,
        y: Floats,
        trust: Reals,
        allowed: Flags,
        rules: RuleBase,
        memory: "Memory",
        settings: Settings,
    ) -> None:
        self.table, self.allowed, self.rules, self.memory, self.settings = table, allowed, rules, memory, settings
        self.trust = trust
        self.scales = measure(np.where(trust > 0, y, np.nan))
        self.y = np.where(trust > 0, self.scales.standardise(y), np.float32(0))
        self.mass = trust.sum(axis=1) + 1e-6

    def run(self) -> Flags:
        """Returns which targets' rules changed."""
        self._fire()
        self._restate()
        changed = self._grow()
        if changed.any():
            self._fire()
        self._fit()
        return changed

    def _fire(self) -> None:
        self.inference = Inference(self.rules.premises)
        self.memberships = self.inference.memberships(self.table.x, self.table.gaps, np.float32)
        self.firing = self.inference.firing(self.memberships)

    def _restate(self) -> None:
        """Takes the residual of the rules as they stand, and then moves them to the new inputs and scales."""
        table, then, premises = self.table, self.rules.consequents, self.rules.premises
        gain = table.scales.gain
        # z_old = slope · z_new + shift
        slope, shift = (
            then.gain * table.scales.unit[then.inputs],
            then.gain * (table.scales.centre[then.inputs] - then.centre),
        )
        weights = then.weights[:, : self.inference.rules] * (then.unit * self.scales.gain)[:, None]
        constant = weights[:, :, 0] + (weights @ shift)[:, :, 0] + (then.level - self.scales.centre) * self.scales.gain
        weights *= slope.mT
        weights[:, :, 0] = constant
        blend = np.clip(weights, -1e6, 1e6).astype(np.float32).mT @ self.firing
        self.residual = self.y - np.einsum("tpn,tpn->tn", blend, self._terms(then.inputs))
        np.clip(self.residual, -10, 10, out=self.residual)

        needed = np.zeros_like(self.allowed)
        targets, sets = np.nonzero(np.isfinite(premises.middles).any(axis=2))
        needed[targets, premises.column[targets, sets]] = True
        count = then.inputs.shape[1] - 1
        then.inputs[:, 1:] = select_inputs(table.z[:-2], self.y, self.trust, self.allowed, needed, count)
        used = (then.inputs != UNUSED)[:, :, None]
        low, high = table.scales.widened(self.settings.reach)
        high[table.categorical] = 1
        then.centre[:] = table.scales.centre[then.inputs]
        then.gain[:] = gain[then.inputs] * used
        then.low[:, 1:] = ((low[then.inputs] - then.centre) * then.gain)[:, 1:]
        then.high[:, 1:] = ((high[then.inputs] - then.centre) * then.gain)[:, 1:]
        then.level[:], then.unit[:] = self.scales.centre, self.scales.unit
        then.floor[:], then.ceiling[:] = self.scales.widened(self.settings.reach)
        self.z = self._terms(then.inputs)

        weighted = self.trust * self.residual
        power = np.vecdot(weighted, self.residual) + 1e-20
        self.noise = np.clip(power / self.mass, 1e-7, 1).astype(np.float64)
        # Neighbouring rows with like errors are worth less than independent ones.
        rho = np.clip(np.vecdot(weighted[:, 1:], weighted[:, :-1]) / power, 0, K.rho)
        self.redundancy = (1 + rho) / (1 - rho)

    def _terms(self, inputs: Ints) -> Reals:
        rows = inputs.copy()
        rows[:, 0] = len(self.table.z) - 2
        return self.table.z.take(rows, axis=0)

    def _steps(self) -> Floats:
        """The variance (T, P) expected of a coefficient's step from a rule to its child."""
        return pick(self.memory.steps, self.rules.consequents.inputs) * self.noise[:, None]

    def _grow(self) -> Flags:
        rules, table, memory, settings = self.rules, self.table, self.memory, self.settings
        extent = self.inference.rules
        changed = np.zeros(len(self.y), bool)
        sums = self.firing @ np.stack((self.trust, self.trust * self.residual**2), axis=2)
        mass, error = sums[..., 0], sums[..., 1]
        open_ = (mass >= LEAST_ROWS) & (rules.premises.lengths[:, :extent] < settings.max_literals)
        promise = open_ * error / (1 + memory.failures[:, :extent]) ** 2
        ranked = np.argsort(-promise, axis=1)[:, : settings.searches]
        t, place = np.nonzero(pick(promise, ranked) > 1e-7 * self.mass[:, None])
        if not len(t) or settings.max_rules == 1:
            return changed
        rule = ranked[t, place]
        count = int(min(K.rows, 1.5 * mass[t, rule].max()))
        rows, recurrence = sample_rows(self.firing[t, rule] * self.trust[t], count)
        inputs = rules.consequents.inputs[t]
        inputs[:, 0] = len(table.z) - 2
        z = table.z.take(rows, axis=1).transpose(1, 0, 2)
        u = table.u.take(rows, axis=1).transpose(1, 0, 2) if table.categorical.any() else z[:, :-2]
        sparse = np.minimum(count / mass[t, rule], 1)  # a thin sample's rows are further apart, and so less alike
        noise = error[t, rule] / mass[t, rule] * recurrence * (1 + (self.redundancy[t] - 1) * sparse)
        found = best_splits(
            u,
            pick(z, inputs),
            pick(self.residual[t], rows),
            self.allowed[t],
            table.categorical,
            1 / self._steps()[t],
            noise,
        )
        worth = found.gain * mass[t, rule] / self.mass[t]
        memory.failures[t, rule] += 1
        for q in np.argsort(-worth):
            if found.evidence[q] < K.evidence or rules.premises.active[t[q]].all():
                continue
            column = found.column[q]
            if table.categorical[column]:
                middles, widths = found.cut[q] + np.array([-0.5, 0.5]), np.array([0.5, 0.5])
            else:
                centre, unit = table.scales.centre[column, 0], table.scales.unit[column, 0]
                middles, widths = np.array([centre + unit * found.cut[q], np.inf]), np.array([unit * found.width[q], 1])
            other = rules.split(t[q], rule[q], column, middles, widths, found.usual[q])
            memory.failures[t[q], [rule[q], other]] = 0
            changed[t[q]] = True
        return changed

    def _fit(self) -> None:
        rules, memory, extent = self.rules, self.memory, self.inference.rules
        kin = kinship(rules.premises, self.inference)
        noise = self.noise * self.redundancy
        stiffness = noise[:, None] / self._steps()
        weights, curvature, freedom = fit(self.z, self.y, self.trust, self.firing, kin, stiffness, noise)
        rules.consequents.weights[:, :extent] = weights
        memory.curvature[:, :extent] = curvature
        # Inputs whose coefficients hardly differ between rules are held together more tightly next time.
        steps = (np.vecdot(weights, kin @ weights, axis=1) / self.noise[:, None] + K.prior) / (
            np.maximum(freedom - 1, 0) + K.prior / 0.2
        )
        steps = np.maximum(steps, K.floor * steps.mean(axis=1, keepdims=True)) + TINY
        split = (rules.premises.active.sum(axis=1) > 1)[:, None]
        inputs = rules.consequents.inputs
        memory.steps[np.arange(len(inputs))[:, None], inputs[:, ::-1]] = np.where(split, steps, 0.2)[:, ::-1]

"""All that is known of normal behaviour, and how far given rows are from it."""

from collections.abc import Sequence

import numpy as np

from agent.detect.arrays import TINY, PerSignal, average, middle
from agent.detect.evidence import LEVEL, LONG, SHAPE
from agent.detect.expectation import Expectation
from agent.detect.limits import WHITE, limits_from
from agent.detect.precedent import Precedent
from agent.detect.profile import Profile
from agent.detect.trail import BLOCK, YOUNG_ROWS, Trail
from agent.models.columns import Flags, Floats
from agent.models.state import State, schema

REACH = 0.5  # the error that is forgiven in a prediction, as a share of how far it lies outside the range seen
RANGE_ROWS = 512  # before which that range means little, and forgiving would only hide the model's true errors
UNTRAINED_ROWS = 24  # the first residuals say more about the model than about the signal


class Normal(PerSignal):
    """A block is learned one block late, and only if no alarm came in between: a fault begins before its alarm."""

    saved = schema("profile", "precedent", "base_limits", "seen", "largest", "totals", "spreads", "sound", "astray")

    def __init__(self, trail: Trail, expectation: Expectation, sensitivity: float) -> None:
        width = len(expectation.columns)
        self.trail, self.expectation, self.sensitivity = trail, expectation, sensitivity
        self.profile, self.precedent = Profile(width), Precedent(width)
        self.base_limits = np.full((*SHAPE, width), np.inf)
        self.seen = np.zeros(width)  # sound rows that had a prediction
        # Each of these for the waiting block, and for the present one.
        self.largest, self.totals = np.zeros((2, 2, *SHAPE, width))  # of the evidence
        self.spreads = np.zeros((2, width))
        self.sound = np.ones((2, width), bool)
        self.astray = np.zeros(width, np.intp)  # blocks until the baseline is from after an outage
        self._derive()

    def compare(self, rows: slice) -> tuple[Floats, Floats, Floats]:
        """The expected values of the trail's rows, the errors of the rules behind them, and the residuals."""
        trail, profile = self.trail, self.profile
        wider = slice(rows.start - 1, rows.stop)
        values, doubted = trail.values[rows], trail.doubted[wider]
        expected, spread = self.expectation.predict(trail, rows)
        if doubted.any():
            # A stand-in may only acquit: it is a guess, and the doubted sensor may have recovered.
            mean = self.expectation.predict_without(doubted, profile.usual_residual, trail, rows).mean
            expected = np.where((np.abs(values - mean) < np.abs(values - expected)) & ~doubted[1:], mean, expected)
        untested = spread == np.inf
        expected[untested], spread[untested] = np.nan, 0
        # Less is known outside the range seen, under a rule with a large error, and where an input is missing.
        residuals = values - expected
        slack = self._reach * np.fmax(np.maximum(expected - profile.high, profile.low - expected), 0)
        residuals -= np.minimum(np.maximum(residuals, -slack), slack)
        trust = np.minimum(self._spread / (spread + TINY), 1)
        gaps = np.isnan(trail.values[wider]).any(axis=1, keepdims=True)
        residuals *= trust ** np.where(gaps[1:] | gaps[:-1], 2, 0.5)
        return expected, spread, residuals

    def note(self, evidence: Floats, spread: Floats) -> None:
        np.maximum(self.largest[1], np.maximum.reduce(evidence), out=self.largest[1])
        self.totals[1] += np.add.reduce(evidence)
        self.spreads[1] += np.add.reduce(spread)

    def end_block(self, frozen: bool, limits_needed: bool) -> None:
        trail, sound = self.trail, self.sound[0] & self.sound[1]
        if trail.previous and sound.any() and not frozen:
            values, residuals = trail.values[trail.waiting], trail.residuals[trail.waiting]
            self.expectation.learn(trail, sound)
            count = (residuals == residuals).sum(axis=0) * sound
            self.profile.lose_track(sound & (count == 0))
            self.seen += count
            count = count * (self.seen > UNTRAINED_ROWS) * 1.0
            self.profile.learn(values, residuals, self.spreads[0] / trail.previous, count)
            self.precedent.learn(self.largest[0], self.totals[0], count)
            # The limits of a long record hardly move unless it is being approached.
            news = (self.largest[0] > 0.45 * self.base_limits) | (count * (self.seen < YOUNG_ROWS) > 0)
            if limits_needed and (news.any() or trail.rows % 1024 == 0):
                self.set_limits()
        if self.astray.any():
            self.profile.lose_track(self.astray > 0)
            self.astray = np.maximum(self.astray - 1, 0)
        for pair, fresh in (self.largest, 0), (self.totals, 0), (self.spreads, 0), (self.sound, True):
            pair[0], pair[1] = pair[1], fresh
        self._derive()

    def after_outage(self, signals: Flags) -> None:
        self.astray[signals] = 2
        self.profile.lose_track(signals)

    def likely(self, residuals: Floats) -> Floats:
        """The evidence that more rows like these (n, d) would give, for the signals that they take over a limit."""
        offset = np.nan_to_num(middle(residuals))
        scatter = average(np.abs(residuals - offset))
        over = np.abs(offset) + scatter > self.limits[LONG, LEVEL]
        return np.where(over, np.abs(offset) + scatter * WHITE / 2, 0)

    def allow(self, evidence: Floats) -> None:
        self.precedent.allow(evidence)
        self.set_limits()

    def shift(self, signal: int, offset: float) -> None:
        self.expectation.shift(signal, offset)
        self.profile.shift(signal, offset)

    def set_limits(self) -> None:
        self.base_limits = limits_from(self.precedent, self.profile)
        self._derive()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._derive()

    def inherit(self, old: PerSignal, sources: Sequence[int | None]) -> None:
        super().inherit(old, sources)
        self._derive()
        assert isinstance(old, Normal)
        if len(set(sources) - {None}) < len(old.seen):  # a signal that has lost an input is now predicted less well
            residuals = self.compare(self.trail.latest(BLOCK))[2]
            self.allow(self.likely(np.where(self.trail.doubted[self.trail.latest(BLOCK)], np.nan, residuals)))

    def _derive(self) -> None:
        self.limits = self.base_limits / self.sensitivity
        self._reach = REACH * np.minimum(self.profile.rows / RANGE_ROWS, 1)
        self._spread = np.where(self.profile.rows > 0, self.profile.usual_spread + TINY, np.inf)

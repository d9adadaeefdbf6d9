"""How far the latest rows are from what is expected, and learning from those that proved sound."""

from typing import NamedTuple

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import TINY, Columnar, average, first, median
from agent.detect.residual.buffer import Buffer
from agent.detect.residual.predictor import Predictor
from agent.detect.residual.profile import Profile
from agent.models.columns import Flags, Floats
from agent.models.state import schema

WILD = 2  # so many readings at either end of a block may be glitches
SHORTEST_GAP_S, GAP_ROWS = 600.0, 8  # after a longer pause, wherever a signal stands is no change


class Comparison(NamedTuple):
    """All (n, d)."""

    expected: Floats
    spread: Floats  # the error of the rules behind it
    weight: Floats  # residual = weight · (value − expected)


class Residuals(Columnar):
    """A block is learned one block late, and only if no alarm came in between: a fault begins before its alarm."""

    saved = schema("buffer", "profile", "spreads", "sound", "is_news", "seen", "astray", "levels", "gap_s")
    shared = ("is_news",)

    def __init__(self, predictor: Predictor) -> None:
        width = len(predictor.columns)
        self.predictor, self.buffer, self.profile = predictor, Buffer(width), Profile(width)
        # Each of these for the waiting block, and for the present one.
        self.spreads, self.sound = np.zeros((2, width)), np.ones((2, width), bool)
        self.is_news = np.zeros(2, bool)  # its large errors are the model's
        self.seen = np.zeros(width)  # sound rows that had a prediction
        self.astray = np.zeros(width, np.intp)  # blocks until the baseline is from after a pause
        self.levels = np.zeros((2, width))  # the lowest and highest that were once normal, from the present one
        self.gap_s = np.inf
        self.refresh()

    def refresh(self) -> None:
        profile = self.profile
        self._range = np.where(profile.rows >= tuning.RANGE_ROWS, (profile.low, profile.high), ((-np.inf,), (np.inf,)))
        self._spread = np.where(profile.rows > 0, profile.usual_spread + TINY, np.inf)

    def room(self, times: Floats, suspects: Flags) -> int:
        """How many of these rows fit into the block, up to the next pause."""
        buffer = self.buffer
        times, before = times[: buffer.room], buffer.times[buffer.end - 1]
        if times.max() - min(times.min(), before) <= self.gap_s:
            return len(times)
        if not (running := first(np.diff(times, prepend=before) > self.gap_s)):
            self.astray[~suspects] = 2
            self.profile.lose_track(~suspects)
        return max(running, 1)

    def compare(self, rows: slice, suspects: Flags) -> Comparison:
        """Works out the residuals of the buffer's rows. Of the doubted values, only the `suspects` get one."""
        buffer, wider = self.buffer, slice(rows.start - 1, rows.stop)
        values, doubted = buffer.values[rows], buffer.doubted[wider]
        expected, spread = self.predictor.predict(buffer, rows)
        if doubted.any():
            # A stand-in may only acquit: it is a guess, and the doubted sensor may have recovered.
            mean = self.predictor.predict_without(doubted, self.profile.usual_residual, buffer, rows).mean
            expected = np.where((np.abs(values - mean) < np.abs(values - expected)) & ~doubted[1:], mean, expected)
        untested = spread == np.inf
        expected[untested], spread[untested] = np.nan, 0
        # A relation may go on beyond the range seen, or saturate there. Neither is a fault.
        expected = np.minimum(np.maximum(expected, np.fmin(self._range[0], values)), np.fmax(self._range[1], values))
        # Less is known under a rule with a large error, and much less where an input is missing.
        gaps = np.logical_or.reduce(np.isnan(buffer.values[wider]), axis=1, keepdims=True)
        share = np.minimum(self._spread / (spread + TINY), 1)
        weight = np.where(gaps[1:] | gaps[:-1], share * share, np.sqrt(share))
        buffer.residuals[rows] = np.where(doubted[1:] & ~suspects, np.nan, (values - expected) * weight)
        return Comparison(expected, spread, weight)

    def take(self, spread: Floats) -> None:
        buffer, count = self.buffer, len(spread)
        self.spreads[1] += np.add.reduce(spread)
        self.sound[1] &= ~np.logical_or.reduce(buffer.doubted[buffer.end : buffer.end + count])
        buffer.end, buffer.rows = buffer.end + count, buffer.rows + count

    def end_block(self, frozen: bool, tolerant: Flags, is_leisurely: bool) -> Floats:
        """Returns how many of the waiting rows (d,) were learned. The `tolerant` signals learn any error."""
        buffer, profile, sound = self.buffer, self.profile, self.sound[0] & self.sound[1]
        count = np.zeros(len(sound))
        if buffer.previous and sound.any() and not frozen:
            rows = buffer.waiting
            wider = buffer.values[rows.start - 1 : rows.stop]
            values = np.where(sound & ~self._glitches(wider), wider, np.nan)
            residuals = buffer.residuals[rows] + 0 * values[1:]
            robust = (profile.rows > tuning.RANGE_ROWS / 2) & profile.is_explained(tuning.ROBUST) & ~tolerant
            outliers = (np.abs(residuals) > np.maximum(tuning.OUTLIER * profile.error, profile.scale)) & robust
            outliers &= ~self.is_news[0]
            self.predictor.bank.is_leisurely = is_leisurely
            self.predictor.learn(buffer, values, outliers)
            count += (residuals == residuals).sum(axis=0)
            profile.lose_track(sound & (count == 0))
            self.seen += count
            count *= self.seen > tuning.UNTRAINED_ROWS
            profile.learn(values[1:], residuals, self.spreads[0] / buffer.previous, count)
        if self.astray.any():
            profile.lose_track(self.astray > 0)
            self.astray = np.maximum(self.astray - 1, 0)
        for pair, fresh in (self.spreads, 0), (self.sound, True), (self.is_news, False):
            pair[0], pair[1] = pair[1], fresh
        self.gap_s = max(SHORTEST_GAP_S, GAP_ROWS * buffer.period_s(buffer.latest(buffer.length)))
        buffer.next_block(is_leisurely)
        self.refresh()
        return count

    def _glitches(self, values: Floats) -> Flags:
        """The few values that lie far outside both the rest of their block and all that has been seen."""
        ordered, known, columns = np.sort(values, axis=0), (values == values).sum(axis=0), np.arange(values.shape[1])
        wild = np.minimum(WILD, known // 3)
        low = np.fmin(ordered[wild, columns], self.profile.low)
        high = np.fmax(ordered[known - 1 - wild, columns], self.profile.high)
        return np.asarray(((values > 2 * high - low) | (values < 2 * low - high)) & self.predictor.numeric)

    def plain(self, rows: slice) -> tuple[Floats, Floats]:
        """The median (d,) of these rows' errors without stand-ins, and their scatter around it."""
        errors = self.buffer.values[rows] - self.predictor.predict(self.buffer, rows).mean
        offset = np.nan_to_num(median(errors))
        return offset, average(np.abs(errors - offset))

    def shift(self, signal: int, offset: float) -> None:
        """From now on the signal reads `offset` higher, as after a recalibration. Its old level stays normal too."""
        self.predictor.shift(signal, offset)
        self.profile.shift(signal, offset)
        self.levels[:, signal] = min(self.levels[0, signal] - offset, 0), max(self.levels[1, signal] - offset, 0)
        self.refresh()

"""The checks of `duration`: for each window and channel, a level and the minutes for which it may be passed."""

import numpy as np

from agent.detect import tuning
from agent.detect.arrays import TINY, quantiles
from agent.detect.channels import Channels
from agent.detect.limits import History, Record, record_of, youth
from agent.detect.minutes import LONGEST_WINDOW, Minutes
from agent.detect.tuning import DAY_S, MINUTE_S
from agent.models.columns import Flags, Floats

WINDOWS = np.array(
    [2, 3, 4, 6, 8, 12, 16, 24, 32, 40, 50, 64, 80, 100, 128, 160, 200, 256, 360, 512, 720, 1024, LONGEST_WINDOW]
)
BEYOND = np.append(WINDOWS, 2048.0)  # by the number of windows that a run has filled: minutes that it did not reach
INRUSH = 1  # the window that a motor's inrush does not fill
LONG = WINDOWS > tuning.LONGEST_REST


def near_zero(record: Record, channels: Channels) -> Floats:
    """(c,) the reading up to which a channel is at rest."""
    highs = np.abs(record.usual[INRUSH])
    return np.asarray(tuning.AT_REST * np.fmax(highs, highs[channels.opposite]))


class Survey:
    """What a history of held levels says about each channel. Its arrays are (windows, c) or (c,)."""

    def __init__(self, history: History, channels: Channels, minutes: Minutes, sensitivity: float) -> None:
        self.history, self.channels, self.minutes, self.sensitivity = history, channels, minutes, sensitivity
        self.record, self.days = record_of(history.maxima), history.age * MINUTE_S / DAY_S
        self.high, self.low = self.record.second[INRUSH], -self.record.second[INRUSH, channels.opposite]
        rest = np.abs(self.record.usual[INRUSH])
        rest = np.minimum(rest, rest[channels.opposite])
        # Equipment that is seldom used is only as old as its uses. A temperature lives all the time.
        self.is_used = channels.is_state | (rest <= tuning.STANDBY * (self.high - self.low))
        highs = history.maxima[:, INRUSH].astype(float)
        spans = np.where(channels.is_state, highs, highs + highs[:, channels.opposite])
        active = (spans > 0) & ((spans >= tuning.ACTIVE * record_of(spans).second) | ~self.is_used)
        self.span = quantiles(np.where(active, spans, np.nan), 0.75)[0]  # an era's usual range
        self.moved, uses = (spans > 0).sum(axis=0), active.sum(axis=0)
        self.young = youth(np.where(self.is_used & (uses > 0), np.minimum(self.days, uses), self.days))

    def first_use(self) -> Floats:
        """The level above which young equipment that has mostly idled is at work."""
        channels = self.channels
        idles = ~channels.is_state & (channels.sign > 0) & (self.low >= -self.high) & (self.days <= tuning.TOP_DAYS)
        return np.where(idles, tuning.FIRST_USE * self.high, np.inf)

    def checks(self, margins: Floats) -> tuple[Floats, Floats]:
        """The levels, which are infinite where a check is not armed, and the minutes. `margins` caps the former."""
        history, levels = self.history, self._levels(self.record, self.young, margins)
        older = record_of(history.before(tuning.CREEP_S / MINUTE_S))
        is_known = (older.eras >= tuning.CREEP_ERAS) & (WINDOWS[:, None] >= tuning.LONGEST_REST)
        is_known &= ~(history.allowed > older.top)  # a new level has outdated the older eras
        if is_known.any():
            wider = self.young * tuning.CREEP_MARGINS[0]
            np.fmin(levels, self._levels(older, wider, margins), out=levels, where=is_known)
        ready, zero = self._ready() & (levels == levels), near_zero(self.record, self.channels)
        stops = self._stops(zero) & ~(ready & (levels < 0))
        levels = np.where(stops, -zero / 2, levels)
        return np.where(ready | stops, levels, np.inf), self._times(levels)

    def _ready(self) -> Flags:
        """The checks that time and variety have armed. A long rest is never judged."""
        channels, record, days = self.channels, self.record, self.days
        varied = (self.moved >= tuning.FEWEST_ERAS) | (channels.is_state & (days >= tuning.FLAT_DAYS))
        seen = (record.eras >= tuning.FEWEST_ERAS) & (self.history.age >= tuning.WINDOWS_SEEN * WINDOWS[:, None])
        low, high = record.second[WINDOWS.searchsorted(tuning.STOP_WINDOW)], record.usual[INRUSH, channels.opposite]
        stops = (channels.sign < 0) & (np.abs(low) <= tuning.STANDBY * np.abs(high))
        rests = np.where(channels.is_state, record.usual[WINDOWS.searchsorted(tuning.REST_WINDOW)] > 0, stops)
        # A whole day is judged only for a base load: a meter that comes down each night, however busy the day is.
        has_base = np.abs(record.usual[-1]) <= tuning.BASE_LOAD * np.abs(record.usual[INRUSH])
        has_base &= ~channels.is_state & (channels.sign > 0) & (days >= tuning.BASE_DAYS)
        judged = ~(rests & LONG[:, None]) & (has_base | (WINDOWS[:, None] <= tuning.LONGEST_LEVEL))
        return np.asarray(varied & (days >= tuning.TIMED_DAYS) & seen & judged)

    def _stops(self, zero: Floats) -> Flags:
        """A stop is news if it lasts several times as long as any before, however widely the signal wanders."""
        top, shorter = self.record.top, WINDOWS.searchsorted(WINDOWS / tuning.REST_TIMES, "right") - 1
        has_stopped = (self.channels.sign < 0) & (np.abs(top[INRUSH]) <= zero) & (self.days >= tuning.FLAT_DAYS)
        has_stopped &= self.record.eras[-1] > 0  # of an inverter that is offline each night, the nights are unknown
        only_briefly = (top[shorter] < -zero) & ((shorter >= 0) & ~LONG[shorter])[:, None]
        return np.asarray(has_stopped & only_briefly & ~(self.history.allowed > -zero))

    def _levels(self, record: Record, young: Floats, margins: Floats) -> Floats:
        channels, keen, allowed = self.channels, self.sensitivity, self.history.allowed
        zero = near_zero(record, channels)
        at_rest = (channels.sign > 0) & (np.abs(record.usual) <= zero)
        at_rest &= record.usual[INRUSH, channels.opposite] <= zero
        longest, mean = self.minutes.spacing[:, channels.signal]
        readings = np.maximum(WINDOWS[:, None] / np.where(longest <= tuning.EVEN_PACE * mean, mean, 1), 1)
        wider = young * (1 + tuning.BREVITY / np.sqrt(readings)) / keen
        floor = np.where(at_rest, tuning.REST_MARGIN, tuning.LEVEL_MARGIN) * self.span
        floor[-1] = np.clip(tuning.BASE_RISE * np.abs(record.usual[-1]), tuning.REST_MARGIN * self.span, floor[-1])
        levels = record.limit(tuning.DURATION_MARGIN * wider, floor * np.where(at_rest, 1 / keen, wider))
        levels = np.where(self.is_used, levels, self._within_reason(levels, record, young))
        # A few deep dips widen the spread, yet a still deeper one that lasts far outside the bulk of the eras is news.
        beyond, bulks = (each * young / keen for each in tuning.HEAVY_TAIL)
        far = np.maximum(record.second + beyond * (record.second - record.usual), record.usual + bulks * record.bulk)
        np.minimum(levels, far, out=levels, where=LONG[:, None] & ~at_rest & (self.days >= tuning.TAIL_DAYS))
        # A new level moves the record. It is no sign that the signal wanders, and must not widen the margin too.
        levels = np.fmin(levels, np.fmax(record.second, allowed) + margins)
        counts = (WINDOWS[:, None] <= tuning.TOP_WINDOW) | (self.days <= tuning.TOP_DAYS)
        passed = np.where(channels.is_state, record.second, levels)[WINDOWS.searchsorted(WINDOWS * tuning.SHORTER)]
        seen = np.fmax(allowed, np.where(counts, record.top, np.minimum(record.top, passed)))
        levels = np.fmax(levels, seen + floor)
        step = 10 ** np.floor(np.log10(np.fmax(levels - record.usual, TINY) / 10))  # so that a level is a round number
        in_state = np.where(np.fmax(record.second, seen) > 0, np.inf, 0.5)
        return np.where(channels.is_state, in_state, np.ceil(levels / step) * step)

    def _within_reason(self, levels: Floats, record: Record, young: Floats) -> Floats:
        """For a temperature and the like: a margin is at most about its whole range, and more than its last digit."""
        whole = record.second[INRUSH] + record.second[INRUSH, self.channels.opposite]
        most, size = tuning.RANGE_MARGIN * whole * young / self.sensitivity, np.abs(record.second)
        steps, share = tuning.COARSE_STEPS
        least = np.maximum(
            np.minimum(steps * self.minutes.step[self.channels.signal], share * size),
            np.minimum(tuning.RELATIVE * size, self.span),
        )
        return np.asarray(np.maximum(np.minimum(levels, record.second + most), record.second + least))

    def _times(self, levels: Floats) -> Floats:
        """The more the eras' longest runs above a level differ, the longer a run must be."""
        maxima = self.history.maxima
        longest = BEYOND[(maxima[:, :, None] > levels).sum(axis=1)] + 0 * maxima[:, :1]
        least, most = tuning.TIME_MARGINS
        second = record_of(longest).second
        factor = np.fmax(
            np.minimum(least * second / quantiles(longest, 0.75)[0], most) * second / WINDOWS[:, None], least
        )
        minutes = (1 + (factor * self.young - 1) / self.sensitivity) * WINDOWS[:, None] + tuning.TIME_SLACK
        # One reading may be a glitch, and the message that would have ended it may have been lost.
        spacing = self.minutes.spacing.sum(axis=0)[self.channels.signal]
        return np.asarray(np.ceil(np.fmax(minutes, np.where(spacing <= tuning.LONGEST_HEARTBEAT, spacing + 1, 1))))

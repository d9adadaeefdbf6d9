"""Today's timetable for each channel, induced from the same hours of like days in the last four weeks."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agent.detect import tuning
from agent.detect.activity import QUARTER_S
from agent.detect.arrays import TINY, median, tally
from agent.detect.clock import is_weekend
from agent.detect.limits import record_of
from agent.models.columns import Flags, Floats

HOUR, DAY, WEEKS = 4, 96, 4  # the first two in quarter hours
SLACK = round(tuning.CLOCK_SLACK_S / QUARTER_S) - 1
CORE = HOUR  # in which a run is due; with the slack on both sides, it has been missed


class Schedule(NamedTuple):
    """Each (quarters, c), by the quarter at which it is judged. In the weights, 1 is the limit."""

    due: Floats  # the usual running in the hour that has just become overdue
    missing: Floats  # the weight of having missed that
    straying: Floats  # the weight of a quarter hour of running


def aligned(today: int, shares: Floats, faulty: Flags) -> Floats:
    """The `shares` of `Days`. If a timer was moved within the slack, as by summer time, its earlier days move too."""
    weekend = is_weekend(np.arange(today - len(shares), today) * tuning.DAY_S)
    kinds = np.stack((weekend, ~weekend), axis=1)[:, :, None, None]
    totals = (np.nan_to_num(shares * ~faulty[:, None])[:, None] * kinds).cumsum(axis=0)
    before = totals[: -tuning.MOVED_DAYS]  # for each day that may have been the last of the old times
    after, shifts = totals[-1] - before, range(-SLACK, SLACK + 1)

    def overlap(a: Floats, b: Floats) -> Floats:
        return np.asarray(np.einsum("dkqc,dkqc->dkc", a, b))

    overlaps = np.array([overlap(np.roll(before, shift, axis=2), after).sum(axis=1) for shift in shifts])
    whole = np.sqrt(overlap(before, before) * overlap(after, after)).sum(axis=1)
    fits, better = tuning.MOVED_FIT
    gains = (overlaps - better * overlaps[SLACK]) * (overlaps >= fits * whole)
    shares = shares.copy()
    for channel in np.flatnonzero(gains.max(axis=(0, 1)) > 0).tolist():
        shift, last = np.unravel_index(gains[..., channel].argmax(), gains.shape[:2])
        shares[: last + 1, :, channel] = np.roll(shares[: last + 1, :, channel], shifts[shift], axis=1)
    return shares


class Days:
    """The four weeks before today: the `shares` (days, quarters, c) of running, and the days (days, c) in alarm."""

    def __init__(self, today: int, shares: Floats, faulty: Flags) -> None:
        self.shares, self.faulty = shares, faulty[:, None]
        self.sound = np.where(self.faulty, np.nan, shares)
        dates = np.arange(today - 7 * WEEKS, today)[:, None, None]
        self.weekend, self.same_weekday = is_weekend(dates * tuning.DAY_S), dates % 7 == today % 7
        # Weekdays on which it has never run, such as a shop's closed day, are a kind of their own.
        busiest = np.fmax.reduce(self.sound.reshape(WEEKS, 7, DAY, -1), axis=(0, 2))
        seen = (self.sound == self.sound).reshape(WEEKS, 7, DAY, -1).any(axis=2).sum(axis=0)
        self.closed = np.tile((busiest == 0) & (seen >= tuning.LIKE_DAYS - 1), (WEEKS, 1))[:, None]
        self.alike = (self.weekend == self.weekend[0]) & (~self.closed | self.closed[0])

    def agreement(self, most: Floats | float, by_the_hour: bool = False) -> Floats:
        """(c,) how much of the running the time of day explains, or of the hours in which there is any.

        It is none for what runs more than the `most` share of the time.
        """
        shares, weekend = np.where(self.closed & ~self.weekend, np.nan, self.sound), self.weekend[:, 0, 0]
        if by_the_hour:
            shares = np.sign(shares.reshape(len(shares), DAY // HOUR, HOUR, -1).sum(axis=2))
        profile = np.where(self.weekend, median(shares[weekend]), median(shares[~weekend]))
        known, running = (shares == shares).sum(axis=(0, 1)), np.nansum(shares, axis=(0, 1))
        errors = np.nansum(np.abs(shares - profile), axis=(0, 1)) / (np.minimum(running, known - running) + TINY)
        return np.asarray((1 - errors) * (running > 0) * (running <= most * known))

    def schedule(self, agreement: Floats, modulates: Flags, sensitivity: float) -> Schedule:
        """What follows the demand or the sun must lose much of its day, unless it has missed a punctual start."""
        due, earlier = self._due(sensitivity), self._sums(SLACK + CORE + tuning.QUIET_BEFORE, -SLACK - CORE - HOUR)
        is_start = ~((earlier > 0) & self.alike & ~self.faulty).any(axis=0) & ~modulates
        is_regular, is_steady = (agreement >= tuning.REGULAR) & ~modulates, agreement >= tuning.AGREEMENT
        due *= is_steady | is_start & (due >= tuning.SOLID * CORE)
        stretch = tally(due > 0, due == 0, 0) + tally(due[::-1] > 0, due[::-1] == 0, 0)[::-1] - 1
        lost = 1 / np.maximum(tuning.LOST_SHARE * stretch, 1)
        missing = np.where(due > 0, np.where(is_regular | is_start, 1, lost), 0)
        return Schedule(due, missing, self._straying(is_regular) * sensitivity * ~modulates)

    def _sums(self, before: int, after: int) -> Floats:
        """Of the running from so many quarters before each to so many after it."""
        series = self.shares.reshape(len(self.shares) * DAY, -1)
        padded = np.pad(series, ((before, max(after, 0)), (0, 0)), constant_values=np.nan)
        windows = sliding_window_view(padded, before + after + 1, axis=0)[: len(series)]
        return np.asarray(windows.sum(axis=-1).reshape(self.shares.shape))

    def _due(self, sensitivity: float) -> Floats:
        core, due = self._sums(SLACK + CORE - 1, -SLACK), np.zeros(self.shares.shape[1:])
        # Days in alarm are left out, or a fault would be learned. Yet a rule that fails again and again was a chance.
        lapses = (core == 0) & self.faulty & ~np.roll(self.faulty, 1, axis=0)
        core = np.where(self.faulty, np.nan, core)
        holds = lapses.sum(axis=0) <= np.maximum(tuning.LAPSES * (core == core).sum(axis=0), 1)
        for days, fewest in (self.alike, tuning.LIKE_DAYS), (self.same_weekday, tuning.LIKE_DAYS - 1):
            record = record_of(np.where(days, -core, np.nan))  # the least running is the largest shortfall
            least = -np.where(record.eras >= tuning.MANY_DAYS, record.second, record.top)
            sure = (record.limit(tuning.DUE_MARGIN / sensitivity, 0) < 0) & (least >= tuning.SHORTEST_DUE)
            due = np.where(sure & holds & (record.eras >= fewest), -record.usual, due)
        # The one exception may be no holiday, but this day of every week.
        return np.asarray(due * (np.fmax.reduce(np.where(self.same_weekday, core, np.nan)) != 0))

    def _straying(self, is_regular: Flags) -> Floats:
        near = self._sums(SLACK + 1, SLACK + 1)
        seen = (near > 0) * np.where(self.faulty, 0.5, 1)  # a day in alarm counts half

        def never(days: Flags, fewest: int) -> Flags:
            return np.asarray(((seen * days).sum(axis=0) < 1) & (((near == near) & days).sum(axis=0) >= fewest))

        is_closed = never(self.closed & self.closed[0], tuning.LIKE_DAYS - 1)
        is_dead = ~((self._sums(tuning.DEAD_OF_NIGHT, tuning.DEAD_OF_NIGHT) > 0) & ~self.faulty).any(axis=0)
        daily = np.nansum(self.shares, axis=(0, 1)) / ((self.shares == self.shares).sum(axis=(0, 1)) + TINY) * DAY
        tolerated = np.clip(tuning.STRAY_SHARE * daily, tuning.SHORTEST_DUE, tuning.LONGEST_STRAY)
        tolerated = np.where(is_dead | is_closed & is_regular, np.minimum(tolerated, tuning.NIGHT_STRAY), tolerated)
        return np.asarray((never(self.alike, tuning.LIKE_DAYS) | is_closed) / tolerated)

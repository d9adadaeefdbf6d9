"""One signal's past, gathered from the diary and the monitors."""

from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import numpy as np

from agent.detect import tuning
from agent.detect.activity import QUARTER_S
from agent.detect.arrays import quantiles
from agent.detect.detector import Detector
from agent.detect.diary import DAYS, SAMPLE_S, STATES
from agent.detect.schedule import DAY
from agent.detect.tuning import DAY_S, MINUTE_S
from agent.events import Json
from agent.models.columns import Flags, Floats, Ints

WHOLE_DAY = 0.8  # of the time for which a signal is usually known in a day; less would lack a part of its round
FEWEST_SAMPLES = 60  # seven hours, as a solar inverter reports on a day in winter
ALL_DAY = 0.9  # of the time; a signal that is known for less is away by habit
FEWEST_DAYS = 3  # for a habit on the clock; two can be alike by chance
WEEK, MONTH = 7, 28  # days


class Totals(NamedTuple):
    """Of a switch in one state, over whole days."""

    days: int
    watched_s: float
    active_s: float
    starts: float
    day_s: float  # for so long a day it is usually known

    @property
    def share(self) -> float:
        return min(self.active_s / self.watched_s, 1.0)

    @property
    def starts_a_day(self) -> float:
        return self.starts * self.day_s / self.watched_s


class Past:
    """Daily figures are for the diary's days without today, the latest last, and NaN for a day that is not whole."""

    def __init__(self, detector: Detector, signal: int, local_s: Floats) -> None:
        """`local_s` has the local time of each sample."""
        self._detector, self._diary, self.signal, self.local_s = detector, detector.diary, signal, local_s
        self.column = detector.columns[signal]
        self.row_s = detector.age_s / max(detector.rows, 1)
        self.is_switch = bool(detector.switches.flags[signal] and not detector.switches.modulates[signal])
        self.threshold = float(detector.switches.on[signal])
        self.adopted_s: float = detector.incidents.adopted.get(self.column.name, ("", -inf))[1]
        self.accepted_s = float(self._diary.accepted_s[signal])
        # What came before a change that was adopted is no habit any more, as soon as a day has shown the new one.
        # What an operator accepts may be a single holiday, so that leaves the past as it is.
        self.days_since = self.days_after(self.adopted_s)
        self.samples: Floats = self._diary.samples[:, signal].astype(float)
        if self.days_since:
            self.samples[self._diary.times < self.adopted_s] = np.nan
        self.known: Flags = self.samples == self.samples
        self.values: Floats = np.sort(self.samples[self.known])
        self.span_days = float(np.ptp(local_s[self.known]) + SAMPLE_S) / DAY_S if len(self.values) else 0.0

    def days_after(self, time_s: float) -> int:
        """How many of the daily figures began after this time; all of them if it never was."""
        return int(min(max(self._diary.noted_s // DAY_S - np.floor(time_s / DAY_S) - 1, 0), DAYS))

    @property
    def changed_s(self) -> float:
        """When something new last came to count as normal."""
        return max(self.adopted_s, self.accepted_s)

    @property
    def is_lost_to_alarm(self) -> bool:
        """Whether an alarm is what leaves it without samples."""
        findings = self._detector.findings.values()
        return self._detector.age_s >= tuning.WEEK_S and any(self.column.name in each.signals for each in findings)

    @property
    def has_samples(self) -> bool:
        return len(self.values) >= FEWEST_SAMPLES and self.span_days >= WHOLE_DAY

    @property
    def is_all_day(self) -> bool:
        return len(self.values) * SAMPLE_S > ALL_DAY * self.span_days * DAY_S

    @cached_property
    def distinct(self) -> Floats:
        return np.unique(self.values)

    def quantile(self, share: float) -> float:
        return float(self.values[round(share * (len(self.values) - 1))])

    def habit(self, kind: str, text: str, **fields: Any) -> Json:
        head = {"signal": self.column.name, "kind": kind, "text": f"{self.column.name} {text}"}
        return head | {"days": max(round(self.span_days), 1)} | fields

    @property
    def states(self) -> int:
        """How many have totals. A number's first is its running."""
        return min(len(self.column.labels or [None]), STATES) * self.is_switch

    @cached_property
    def daily_means(self) -> Floats:
        return np.asarray(self._diary.sums[:-1, self.signal] / _whole(self._diary.minutes[:-1, self.signal]))

    @cached_property
    def _watched_s(self) -> Floats:
        return _whole(self._diary.watched_s[:-1, self.signal].astype(float))

    @cached_property
    def _day_s(self) -> float:
        return float(quantiles(self._watched_s, 0.75)[0])

    def daily_shares(self, state: int) -> Floats:
        return np.asarray(self._diary.active_s[:-1, state, self.signal] / self._watched_s)

    def daily_starts(self, state: int) -> Floats:
        return np.asarray(self._diary.starts[:-1, state, self.signal] / self._watched_s * self._day_s)

    def totals(self, state: int, days: int) -> Totals | None:
        """Of the last so many days, if any of them is whole."""
        whole = (self._watched_s > 0) & (np.arange(DAYS - 1, 0, -1) <= min(days, self.days_since or days))
        parts = self._diary.watched_s[:-1], self._diary.active_s[:-1, state], self._diary.starts[:-1, state]
        watched_s, active_s, starts = (float(part[whole, self.signal].sum(dtype=float)) for part in parts)
        return Totals(int(whole.sum()), watched_s, active_s, starts, self._day_s) if watched_s else None

    @property
    def blind_s(self) -> float:
        """The time between the readings of a signal that is polled. Zero for one that reports each change."""
        longest, mean = self._detector.duration.minutes.spacing[:, self.signal].tolist()
        if not longest <= tuning.EVEN_PACE * mean:
            return 0.0
        return float(mean * MINUTE_S if mean > tuning.EVEN_PACE else self.row_s)  # the spacing is never under a minute

    def timetable(self, state: int) -> tuple[Ints, Floats]:
        """The local dates before today, and the share (dates, 96) of each quarter hour in which a switch was so."""
        monitor = self._detector.timetable
        channel = monitor.channels.of(self.signal).start + state
        ago = monitor.today - monitor.dates
        kept = (ago > 0) & (ago <= min(MONTH, self.days_since or MONTH))
        if (sound := kept & ~monitor.faulty[:, channel]).sum() >= FEWEST_DAYS:  # a frozen stream has no such days
            kept = sound
        return monitor.dates[kept], monitor.shares[kept, :, channel].astype(float)

    def by_quarter(self, values: Floats) -> tuple[Ints, Floats]:
        """As `timetable`, for the mean of a value that each sample has. Today's are included."""
        quarters, known = ((self.local_s - 1) // QUARTER_S).astype(np.intp), values == values
        dates = np.arange(quarters.min() // DAY, quarters.max() // DAY + 1)
        sums, counts = (
            np.bincount(quarters[known] - dates[0] * DAY, weights, len(dates) * DAY)
            for weights in (values[known], None)
        )
        return dates, (sums / np.where(counts > 0, counts, np.nan)).reshape(-1, DAY)


def _whole(known: Floats) -> Floats:
    known = np.where(known > 0, known, np.nan)
    return np.where(known >= WHOLE_DAY * quantiles(known, 0.75)[0], known, np.nan)


def spells(flags: Flags) -> Ints:
    """(n, 2): where each run of true flags starts and stops."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def daily_spells(flags: Flags) -> Ints:
    """As `spells`, round the clock: one that passes midnight stops beyond the last flag."""
    first = int(flags.argmin())
    found = spells(np.roll(flags, -first)) + first
    found -= found[:, :1] // len(flags) * len(flags)
    return found[found[:, 0].argsort()]

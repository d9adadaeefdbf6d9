"""`pattern` by the clock: something on a timetable does not happen, or happens at a time when it never does.

The rules have the form "IF weekday AND hour THEN running", as FGRI's do. They are judged by days rather than by
rows, because all the rows of one late morning are a single exception.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agent.detect import tuning, wording
from agent.detect.activity import QUARTER_S, Switches
from agent.detect.arrays import first, tally
from agent.detect.clock import is_weekend, local_s
from agent.detect.episode import Episode, Lesson, Policy
from agent.detect.monitors.monitor import Evidence, Setup, Steps, Terms, TimeMonitor
from agent.detect.schedule import CORE, DAY, SLACK, WEEKS, Days, Schedule, aligned
from agent.detect.tuning import DAY_S
from agent.detect.verdicts import Finding
from agent.models.columns import Flags, Floats, Ints
from agent.models.state import schema
from agent.text import duration

DAYS = 7 * WEEKS + 1  # with today
MISSED = 0  # as an episode's way; the other is running out of hours
STRAY_WINDOW = 24


class Timetable(TimeMonitor):
    name, kind, policy = "timetable", "pattern", Policy(1, 1, 0, "major")
    saved = schema("shares", "faulty", "dates", "today")
    shared = ("dates",)

    def __init__(self, setup: Setup, switches: Switches) -> None:
        super().__init__(setup)
        self.modulates = switches.modulates[self.channels.signal]
        self.shares = np.full((DAYS, DAY, len(self.channels)), np.nan, np.float16)  # a ring of days, in local time
        self.faulty = np.zeros((DAYS, len(self.channels)), bool)
        self.dates, self.today = np.full(DAYS, -1), 0
        self.refresh()

    def _days(self, dates: Ints) -> tuple[Floats, Flags]:
        places = dates % DAYS
        shares = np.where((self.dates[places] == dates)[:, None, None], self.shares[places], np.nan)
        return shares.astype(float), self.faulty[places]

    def refresh(self) -> None:
        self.rules = Schedule(*np.zeros((3, DAY, len(self.channels)), np.float32))
        is_timed = np.zeros(len(self.channels), bool)
        dates = np.arange(self.today - DAYS + 1, self.today)
        known = (self.dates >= max(dates[0], 0)) & (self.dates < self.today)
        if len(self.channels) and known.sum() >= tuning.TIMETABLE_DAYS:
            shares, faulty = self._days(dates)
            shares = aligned(self.today, shares, faulty)
            days = Days(self.today, shares, faulty)
            # The state that a signal is mostly in is its rest.
            agreement = days.agreement(np.where(self.channels.is_state, 0.5, tuning.TIMED_SHARE))
            is_timed = agreement >= np.where(self.modulates, tuning.MODULATED_AGREEMENT, tuning.AGREEMENT)
            is_timed |= (days.agreement(tuning.TIMED_SHARE, True) >= tuning.HOURLY_AGREEMENT) & ~self.modulates
            seen = (days.sound == days.sound).any(axis=1).sum(axis=0)
            is_timed &= (seen >= tuning.TIMETABLE_DAYS * (1 + self.modulates)) & (self.channels.sign > 0)
            is_timed &= ((days.sound > 0).any(axis=1).sum(axis=0) >= tuning.FEWEST_RUNS) | (seen >= tuning.WEEKLY_DAYS)
            if is_timed.any():
                days = Days(self.today, shares[..., is_timed], faulty[:, is_timed])
                rules = days.schedule(agreement[is_timed], self.modulates[is_timed], self.settings.sensitivity)
                for whole, part in zip(self.rules, rules, strict=True):
                    whole[:, is_timed] = part
        self.armed = self.channels.any(is_timed)

    def shift(self, quarters: int) -> None:
        """All that has happened now reads so many quarter hours earlier."""
        dates = np.arange(self.today - DAYS + 1, self.today + 1)
        series = self._days(dates)[0].reshape(DAYS * DAY, len(self.channels))
        series = np.pad(series, ((2 * DAY, 2 * DAY), (0, 0)), constant_values=np.nan)
        self.shares[dates % DAYS] = series[2 * DAY + quarters :][: DAYS * DAY].reshape(self.shares.shape)
        self.refresh()

    def _quarter(self, time: float) -> int:
        """Of the one that ends at this time, counted in local time."""
        return int(local_s(time - 1, self.clock.timezone) // QUARTER_S)

    def room(self, times: Floats) -> int:
        """A block is a stretch of one local day, and the first of a day brings that day's rules."""
        quarters = np.array([self._quarter(time) for time in times[:DAY].tolist()])
        today, self._start = divmod(int(quarters[0]), DAY)
        if today != self.today:
            self.today, place = today, today % DAYS
            if self.dates[place] != today:
                self.dates[place], self.shares[place], self.faulty[place] = today, np.nan, False
            self.refresh()
        return first((quarters // DAY != today) | (quarters != quarters[0] + np.arange(len(quarters))))

    def measure(self, steps: Steps) -> Evidence:
        if not self.armed.any() and not self.episodes.open:
            return Evidence(np.zeros(steps.doubted.shape), lambda _: np.zeros(len(steps.times)))
        count, end, back = len(steps.times), self._start + len(steps.times), STRAY_WINDOW - 1
        before = self._days(np.array([self.today - 1, self.today]))[0].reshape(2 * DAY, -1)[: DAY + self._start]
        shares = np.concatenate((before, steps.values.astype(np.float16)))
        ran = sliding_window_view(shares, CORE + 2 * SLACK, axis=0)[-end:].sum(axis=-1)
        weights = self.rules.missing[:end] * (ran == 0)
        total = weights.cumsum(axis=0, dtype=float)
        self._overdue = total - np.maximum.accumulate(total * (ran > 0))  # today, in the present rest
        missed = ((weights > 0) & (self._overdue >= 1))[-count:]
        shares = shares[-count - back :]
        stray = np.nan_to_num(shares) * self.rules.straying[np.arange(end - len(shares), end) % DAY]
        strayed = sliding_window_view(stray, STRAY_WINDOW, axis=0).sum(axis=-1) * (stray[back:] > 0)
        self._ratios = np.stack((missed * tuning.GROSS, strayed), axis=1)

        def size(signal: int) -> Floats:
            episode = self.episodes.open[signal]
            channel = self.channels.of(signal).start + int(episode.check["place"])
            share: Floats = shares[back:, channel].astype(float)
            if episode.way == MISSED:  # from a run that is missed until one that comes
                goes_on = tally(missed[:, channel], share > 0, not episode.calm) > 0
            else:  # what runs out of hours may pause, as it does in hours
                goes_on = sliding_window_view(stray[:, channel], CORE).max(axis=-1)[-count:] > 0
            return np.asarray(tuning.GROSS * goes_on + 0 * share)

        return Evidence(self.channels.largest(self._ratios.max(axis=1)), size)

    def take(self, steps: Steps) -> None:
        place, self._last = self.today % DAYS, len(steps.times) - 1
        self.shares[place, self._start : self._start + len(steps.times)] = steps.values
        self.faulty[place] |= (self.episodes.flags | steps.doubted.any(axis=0))[self.channels.signal] | self.frozen

    def learn(self, time: float) -> None:
        """The rules are induced as each day begins."""

    def episode(self, signal: int, time: float) -> Episode:
        own, quarter = self.channels.of(signal), self._start + self._last
        ratios = self._ratios[self._last, :, own]
        way, place = map(int, np.unravel_index(ratios.argmax(), ratios.shape))
        channel = own.start + place
        self.faulty[self.today % DAYS, own] = True
        if way == MISSED:
            back = SLACK + CORE + first(self._overdue[quarter::-1, channel] == 0) - 1
            begin, end = quarter + 1 - back, quarter + 1 - SLACK
        else:
            never = np.roll(self.rules.straying[:, channel] > 0, -quarter)
            begin, end = quarter - first(~never[::-1]), quarter + first(~never)
            back = int(np.ceil(ratios[way, place] / self.rules.straying[quarter, channel]))
        check = {"place": place, "begin": begin, "end": end, "due": float(self.rules.due[quarter, channel])}
        learned_s = float((self.dates >= 0).sum() - 1) * DAY_S
        return Episode(time - back * QUARTER_S, time, learned_s, way, check, tuning.GROSS)

    def describe(self, signal: int, episode: Episode, time: float) -> Finding:
        column, check = self.columns[signal], episode.check
        name, state = column.name, wording.running(column, check["place"])
        begin, end = (wording.clock_time(check[key] * QUARTER_S) for key in ("begin", "end"))
        hours = "all day" if check["end"] - check["begin"] >= DAY else f"between {begin} and {end}"
        is_closed = hours == "all day"
        days = "on this day of the week" if is_closed else "on weekdays"
        days = "at weekends" if is_weekend(local_s(episode.raised_s - 1, self.clock.timezone)) else days
        rule = f"IF the time is {hours} on a day like this THEN {name} is"
        if episode.way == MISSED:
            late = duration(time - episode.since)
            text = f"{name} is {late} overdue: it has not been {state}, as it usually is {hours} on a day like this."
            rule += f" {state} for about {duration(check['due'] * QUARTER_S)}"
            return Finding(name, [name], f"not {state}", state, rule, text, present=f"not {state}")
        when = days if is_closed else f"{hours} {days}"
        lasted, past = duration(time - episode.since), wording.past(episode.learned_s, episode.is_repeat)
        text = f"{name} has been {state} out of hours for {lasted}; {past} it never was {when}."
        return Finding(name, [name], state, f"not {state}", f"{rule} not {state}", text, present=state)

    def accept(self, signal: int, time: float) -> None:
        """One odd day is no reason to forget the timetable."""
        episode = self.episodes.open[signal]
        episode.accepted_s, episode.accepted_size = time, tuning.GROSS

    def pardon(self, signal: int) -> None:
        """Yesterday and today count as any other days."""
        self.faulty[[(self.today - 1) % DAYS, self.today % DAYS], self.channels.of(signal)] = False

    def terms(self, signal: int) -> Terms | None:
        if not self.armed[signal]:
            return None
        column, own, told = self.columns[signal], self.channels.of(signal), []
        for place, channel in enumerate(range(own.start, own.stop - column.categorical)):
            state = wording.running(column, place)
            if hours := _hours(self.rules.due[:, channel] > 0, 1 - SLACK - CORE, -SLACK):
                told.append(f"it is not {state} {hours}")
            if hours := _hours(self.rules.straying[:, channel] > 0, 0, 0):
                tolerated = duration(QUARTER_S / self.rules.straying[:, channel].max())
                told.append(f"it is {state} for {tolerated} or more {hours}")
        if not told:
            return Terms("Has no rule for today, as too few days like it have been seen.")
        opening = "Alarms"
        if (episode := self.episodes.open.get(signal)) and episode.is_muted:
            opening = "It may go on as it is now, and today counts as an ordinary day. Otherwise it alarms"
        return Terms(f"{opening} today if {'; or if '.join(told)}.", is_tight=True)

    def conclude(self, signal: int, episode: Episode, lesson: Lesson) -> None:
        own = self.channels.of(signal)
        if episode.way == MISSED and episode.seen_s - episode.raised_s < tuning.CLOCK_SLACK_S and not self.frozen:
            self.faulty[self.today % DAYS, own] = False  # it was only late
        if episode.is_muted:
            self.pardon(signal)
        if lesson in ("habit", "normal"):
            self.faulty[:, own] = False
        if lesson == "normal":  # the timetable has changed, and the old days say nothing about the new one
            self.shares[..., own] = np.nan
            self.refresh()


def _hours(flags: Flags, before: int, after: int) -> str:
    """The stretches of the day's flagged quarters, each with its ends moved by so many."""
    if flags.all():
        return "at any time"
    starts, ends = np.flatnonzero(flags & ~np.roll(flags, 1)), np.flatnonzero(~flags & np.roll(flags, 1))
    ends = np.roll(ends, -1) if len(ends) and ends[0] < starts[0] else ends
    times = (map(wording.clock_time, QUARTER_S * each) for each in (starts + before, ends + after))
    return wording.either([f"between {start} and {end}" for start, end in zip(*times, strict=True)][:4])

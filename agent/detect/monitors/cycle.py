"""`cycle`: equipment starts far more often, runs far more briefly, or runs a far different share of the time."""

import numpy as np

from agent.detect import tuning, wording
from agent.detect.activity import QUARTER_S
from agent.detect.arrays import TINY
from agent.detect.episode import Episode, Lesson, Policy
from agent.detect.limits import History, Record, record_of, youth
from agent.detect.monitors.monitor import Evidence, Setup, Steps, Terms, TimeMonitor
from agent.detect.sentences.cycle import Running, many_starts, odd_share, to_start
from agent.detect.tuning import DAY_S
from agent.detect.verdicts import Finding
from agent.models.columns import Floats
from agent.models.state import schema
from agent.text import duration

# SPARE counts the starts beyond twice as many as the running time usually takes, and beyond the usual number.
SHARE, STARTS, SPARE = range(3)
WINDOWS = np.array([1, 2, 4, 8, 16, 32, 48, 96])  # quarter hours
HOUR, DAY, BLOCK = 4, 96, 24
MEMORY = 30 * DAY
MOST_TOLD = 4


class Cycle(TimeMonitor):
    name = kind = "cycle"
    step_s, block, policy = QUARTER_S, BLOCK, Policy(*tuning.CYCLE_OFF_DELAY, "major")
    saved = schema("quarters", "history", "totals")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        width = len(self.channels)
        self.quarters = np.full((DAY, 3, width), np.nan, np.float32)  # share, starts and doubt; the latest last
        self.history = History((3, len(WINDOWS)), width, BLOCK)
        self.totals = np.zeros((3, width))  # of sound quarters: their shares, their starts, and their number
        self.refresh()

    def refresh(self) -> None:
        history = self.history
        self.usual = self.totals[:2] / np.maximum(self.totals[2], 1)  # share and starts, in a quarter hour
        self.run = self.totals[0] / np.maximum(self.totals[1], 1) + TINY  # the usual one, in quarter hours
        self.limits = np.full(history.present.shape, np.inf)
        days = history.age * QUARTER_S / DAY_S
        if (days >= tuning.TIMED_DAYS).any():
            varied = (history.maxima[:, STARTS, 0] > 0).sum(axis=0) >= tuning.FEWEST_ERAS
            ready = varied & (days >= tuning.TIMED_DAYS) & (history.age >= tuning.WINDOWS_SEEN * WINDOWS[:, None])
            wider = youth(days) / self.settings.sensitivity
            limits = self._limits(record_of(np.maximum(history.maxima[1:], 0)), wider)  # the latest era waits its turn
            older = record_of(np.maximum(history.before(tuning.CREEP_S / QUARTER_S), 0))
            if (is_known := (older.eras >= tuning.CREEP_ERAS) & (WINDOWS[:, None] >= DAY / 2)).any():
                np.fmin(limits, self._limits(older, wider * tuning.CREEP_MARGINS[1]), limits, where=is_known)
            # Older eras may be from before it came into use. A limit under the usual could never be met again.
            limits[SHARE] = np.maximum(limits[SHARE], self.usual[SHARE] + tuning.SHARE_MORE)
            limits[STARTS] = np.maximum(limits[STARTS], tuning.STARTS_TIMES * self.usual[STARTS] * WINDOWS[:, None])
            self.limits = np.where(ready & (limits == limits), limits, np.inf)
        self.armed = self.channels.any((self.limits < np.inf).any(axis=(0, 1)))

    def _limits(self, record: Record, wider: Floats) -> Floats:
        running = self.channels.is_running(self.usual[SHARE])
        floor, share = (tuning.STARTS_TIMES - 1) * record.second + tuning.STARTS_MORE, record.second[SHARE]
        floor[SPARE] += tuning.SPARE_MORE * np.maximum(record.second[STARTS] - tuning.MANY_STARTS, 0)
        floor[SHARE] = tuning.SHARE_ODDS * share / (1 + (tuning.SHARE_ODDS - 1) * share) - share + tuning.SHARE_MORE
        least = np.where(running, tuning.LEAST_SHARE, tuning.RUNNING_LOST * (1 - share))
        floor[SHARE] = np.maximum(floor[SHARE], least)
        limits = np.fmax(record.limit(tuning.CYCLE_MARGIN * wider, floor * wider), self.history.allowed + floor / 2)
        cycles = (self.usual[STARTS] * DAY >= tuning.SHARE_STARTS) & (WINDOWS[:, None] >= tuning.SHARE_WINDOW)
        limits[SHARE][~cycles | (limits[SHARE] > tuning.FULL_SHARE)] = np.inf
        limits[SPARE, WINDOWS > tuning.BRIEF_WINDOW] = np.inf
        limits[STARTS:, :, ~running] = np.inf  # a rest's start is a run's end
        return np.asarray(limits)

    def measure(self, steps: Steps) -> Evidence:
        new = np.stack((steps.values, steps.news, steps.doubted[:, self.channels.signal]), axis=1)
        self._quarters = quarters = np.concatenate((self.quarters, new.astype(np.float32)))
        known = quarters[:, :1] == quarters[:, :1]
        sums = np.cumsum(np.concatenate((np.where(known, quarters, 0), known), axis=1), axis=0, dtype=float)
        ends = np.arange(DAY, len(sums))[:, None]
        shares, starts, doubt, count = np.moveaxis(sums[ends] - sums[ends - WINDOWS], 2, 0).round(4)
        ordinary = np.maximum(tuning.BRIEFER[0] * shares / self.run, tuning.BUSY_DAY * self.usual[STARTS] * count)
        statistics = np.stack((shares / np.maximum(count, 1), starts, starts - ordinary), axis=1)
        self._statistics = np.where((count < tuning.COVERAGE * WINDOWS[:, None])[:, None], np.nan, statistics)
        # A fault that another monitor has seen is no evidence here, however long the window holds it.
        self._sound = np.where(doubt[:, None] > 0, np.nan, self._statistics)
        return Evidence(self.channels.largest(np.fmax.reduce(self._sound / self.limits, axis=(1, 2))), self._size)

    def _size(self, signal: int) -> Floats:
        """Over the latest part of the window, so that the alarm does not outlast the fault by a day."""
        episode = self.episodes.open[signal]
        check, channel = episode.check, self.channels.of(signal).start + episode.way
        if check["statistic"] == SPARE:  # only a run of ordinary length shows that it is over
            share, starts, _ = self._statistics[:, :, WINDOWS.searchsorted(HOUR), channel].T
            idle = self._statistics[:, SHARE, -2, channel] == 0  # or else half a day of rest
            briefer = starts * check["run"] / (HOUR * share + TINY)
            return np.where(
                share > 0, (briefer > tuning.BRIEFER[0]) * briefer / tuning.BRIEFER[1], np.where(idle, 0, np.nan)
            )
        windows = np.array((min(check["window"], tuning.RECENT_QUARTERS), check["window"]))
        values = self._statistics[:, int(check["statistic"]), WINDOWS.searchsorted(windows), channel]
        values = values * (1 if check["statistic"] == SHARE else check["window"] / windows)
        value, (size, whole) = values[:, 0], (values.T - check["usual"]) / (check["limit"] - check["usual"] + TINY)
        times = value / (check["usual"] + TINY)
        if check["statistic"] == SHARE:  # a cool night is no cure
            size = np.where(size > tuning.CALM / 2, np.maximum(size, np.minimum(whole, 1)), size)
            if not self.channels.is_running(self.usual[SHARE])[channel]:  # the usual rest may be next to none
                times = (1 - check["usual"]) / (1 - value + TINY)
        gross = tuning.GROSS * times / tuning.GROSS_CYCLE
        return np.asarray(np.where(size >= 1, np.maximum(size, gross), size))

    def take(self, steps: Steps) -> None:
        count = len(steps.times)
        self.quarters[:], self._last = self._quarters[count : count + DAY], count - 1
        for signal, episode in self.episodes.open.items():
            seen = self._window(signal, episode)[:, min(int(episode.check["statistic"]), STARTS)]
            episode.check["worst"] = float(np.fmax.reduce(seen, initial=episode.check["worst"]))
        if not self.frozen:
            self.history.note(np.fmax.reduce(self._sound[:count]), (steps.values == steps.values).sum(axis=0))

    def learn(self, time: float) -> None:
        if time // QUARTER_S % BLOCK or self.frozen:
            return
        free, block = ~self.episodes.flags[self.channels.signal], self.quarters[-BLOCK:].astype(float)
        sound = (block[:, SHARE] == block[:, SHARE]) & (block[:, 2] == 0) & free
        self.totals *= 1 - sound.sum(axis=0) / MEMORY
        self.totals += (*np.add.reduce(block[:, :2], where=sound[:, None]), sound.sum(axis=0))
        self.history.close(free, tuning.LONGEST_ERA_S / QUARTER_S)
        self.refresh()

    def episode(self, signal: int, time: float) -> Episode:
        own = self.channels.of(signal)
        ratios = (self._sound[self._last] / self.limits)[..., own]
        statistic, window, place = map(int, np.unravel_index(np.nanargmax(ratios), ratios.shape))
        channel, quarters = own.start + place, int(WINDOWS[window])
        share, starts, spare = self._statistics[self._last, :, window, channel]
        limit = self.limits[statistic, window, channel] + (starts - spare) * (statistic == SPARE)
        check = {
            "statistic": statistic if statistic == SHARE else SPARE if spare > tuning.MOSTLY_BRIEF * starts else STARTS,
            "window": quarters,
            "limit": limit,
            "usual": self.usual[SHARE, channel] if statistic == SHARE else self.usual[STARTS, channel] * quarters,
            "run": self.run[channel],
            "share": share,
            "starts": starts,
            "worst": share if statistic == SHARE else starts,
        }
        learned_s = float(self.history.age[channel] * QUARTER_S)
        check, delay = {k: float(v) for k, v in check.items()}, tuning.SHARE_DELAY if statistic == SHARE else 1.0
        return Episode(time - QUARTER_S * quarters, time, learned_s, place, check, delay=delay)

    def describe(self, signal: int, episode: Episode, time: float) -> Finding:
        """By the latest window of the length that raised the alarm, as far as that still shows the fault."""
        column, check = self.columns[signal], episode.check
        statistic, window_s = min(int(check["statistic"]), STARTS), check["window"] * QUARTER_S
        first, latest = (
            Running(check["share"], check["starts"]),
            Running(*self._window(signal, episode)[-1, :2].tolist()),
        )
        now, usual = latest if latest[statistic] > check["usual"] else first, round(check["usual"], 2 - statistic)
        in_words = odd_share if statistic == SHARE else many_starts
        text, rule = in_words(column, episode.way, now, usual, window_s, time - episode.since)
        if check["statistic"] == SPARE:
            run = duration(check["run"] * QUARTER_S)
            text += f" Each time lasted {duration(now.share * window_s / now.starts)} instead of {run}."
            rule += f", for {run} each"
        observed, present, worst = (round(x, 3) for x in (first[statistic], latest[statistic], check["worst"]))
        finding = Finding(column.name, [column.name], observed, usual, rule, text, limit=round(check["limit"], 2))
        return finding._replace(present=present if present == present else None, worst=worst)

    def _window(self, signal: int, episode: Episode) -> Floats:
        """(n, 3): the statistics of the steps just taken, in the window that raised the episode."""
        window, channel = WINDOWS.searchsorted(episode.check["window"]), self.channels.of(signal).start + episode.way
        return self._statistics[: self._last + 1, :, window, channel]

    def pardon(self, signal: int) -> None:
        self.history.pardon(self.channels.signal == signal)
        self.refresh()

    def terms(self, signal: int) -> Terms | None:
        column, own = self.columns[signal], self.channels.of(signal)
        if not self.armed[signal]:
            return Terms("Arms once it has switched on and off for two days.") if own.stop > own.start else None
        told = []
        for place, channel in enumerate(range(own.start, own.stop - column.categorical)):
            state, (share, starts, spare) = wording.running(column, place), self.limits[..., channel]
            verb = to_start(column, place)
            for window in np.flatnonzero(starts < np.inf)[-1:]:  # the longest
                within, usual = duration(WINDOWS[window] * QUARTER_S), self.usual[STARTS, channel] * WINDOWS[window]
                told.append(f"it {verb} more than {starts[window]:.0f} times in {within} (usually {usual:.0f})")
                if (brief := spare[window] + tuning.BUSY_DAY * usual) < starts[window]:
                    told[-1] += f", or {brief:.0f} times briefly"
            if share[-1] < np.inf:
                usual = self.usual[SHARE, channel]
                told.append(f"it is {state} more than {share[-1]:.0%} of a day (usually {usual:.0%})")
        return Terms(f"Alarms if {'; or if '.join(told[:MOST_TOLD])}.", is_tight=True) if told else None

    def weigh(self, signal: int, episode: Episode, lesson: Lesson) -> Lesson:
        """Less running that ends by itself is mild weather, however little it was."""
        is_running = self.channels.is_running(self.usual[SHARE])[self.channels.of(signal)][episode.way]
        return "one era" if lesson == "nothing" and not is_running else lesson

    def conclude(self, signal: int, episode: Episode, lesson: Lesson) -> None:
        own = self.channels.signal == signal
        self.history.remember(self.history.present, own)
        if lesson == "nothing":
            self.history.discard(own)
        elif lesson != "one era":
            present = self.history.present.copy()
            if lesson == "normal":  # the pace of the window that fired may go on, and so fill the longer ones
                window = int(WINDOWS.searchsorted(episode.check["window"]))
                longer = np.maximum(WINDOWS / WINDOWS[window], 1)[:, None]
                present[STARTS:, window:] = np.fmax(present[STARTS:], present[STARTS:, window, None] * longer)[
                    :, window:
                ]
            self.history.allow(present, own)
        if lesson != "normal":
            self.quarters[:, 2, own] = 1
        self.refresh()

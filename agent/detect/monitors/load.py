"""`duration` while running: equipment starts and stops as ever, but runs lower or higher than it ever does.

A lost lamp circuit or a choked filter moves only the level of running. Beside the swing between rest and running, that
is too little for a limit on the signal itself.
"""

import numpy as np

from agent.detect import tuning, wording
from agent.detect.activity import QUARTER_S
from agent.detect.arrays import TINY, filled, tally
from agent.detect.episode import Episode, Lesson, Policy
from agent.detect.limits import History, record_of, youth
from agent.detect.monitors.cycle import BLOCK
from agent.detect.monitors.monitor import Evidence, Setup, Steps, Terms, TimeMonitor
from agent.detect.tuning import DAY_S
from agent.detect.verdicts import Finding
from agent.models.columns import Floats
from agent.models.state import schema

RUNS = 3  # quarter hours with running; the end of one run and the start of the next may both be ramps
LARGEST = np.inf, tuning.HIGH_LOAD_SIZE
WORDS = ("low", "under", "more"), ("high", "over", "less")


class Load(TimeMonitor):
    """Its steps hold each quarter's mean level while running, or NaN.

    A number's first channel judges the negated level and its second the level itself, so more is worse in both.
    """

    name, kind = "load", "duration"
    step_s, block, policy = QUARTER_S, BLOCK, Policy(*tuning.LOAD_OFF_DELAY, "major")
    saved = schema("history", "briefly", "latest", "times", "idle")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        width = len(self.channels)
        self.history = History((), width, BLOCK)
        self.briefly = History((), width, BLOCK)  # of single quarters, where a brief stage shows
        self.latest, self.times = np.full((2, RUNS, width), np.nan)  # of the last quarters with running
        self.idle = np.zeros(width, np.intp)  # quarters since
        self.refresh()

    def refresh(self) -> None:
        history = self.history
        self.usual, self.limits = np.zeros(len(self.channels)), np.full(len(self.channels), np.inf)
        days, eras = history.age * QUARTER_S / DAY_S, np.add.reduce(history.maxima == history.maxima)
        if (ready := (eras >= tuning.LOAD_ERAS) & (days >= tuning.TIMETABLE_DAYS)).any():
            wider, change = (
                youth(days) / self.settings.sensitivity,
                np.where(self.channels.sign > 0, *tuning.LOAD_CHANGE),
            )
            record, older = record_of(history.maxima), record_of(history.before(tuning.CREEP_S / QUARTER_S))
            limits, earlier = (
                each.limit(tuning.LOAD_MARGIN * wider, change * wider * np.abs(each.second)) for each in (record, older)
            )
            np.fmin(limits, earlier, out=limits, where=older.eras >= tuning.LOAD_ERAS)
            limits = np.fmax(limits, history.allowed + np.abs(history.allowed) * change / 2)
            # A higher level is judged only where there is just one: a dishwasher's heater is no fault of its pump.
            highest = np.fmax(record.second, record_of(self.briefly.maxima).usual)
            is_steady = highest <= -tuning.STEADY_LOAD * record.usual[self.channels.opposite]
            ready &= np.where(self.channels.sign > 0, limits < tuning.STANDBY * record.usual, is_steady)
            self.usual, self.limits = record.usual, np.where(ready, limits, np.inf)
        self.armed = self.channels.any(self.limits < np.inf)

    def measure(self, steps: Steps) -> Evidence:
        levels = -self.channels.sign * np.fmax(steps.values, steps.values[:, self.channels.opposite])
        self._levels = np.where(steps.doubted[:, self.channels.signal], np.nan, levels)
        rests, known = self._levels != self._levels, np.concatenate((self.latest[-1:], self._levels))
        # One reading of a slow sensor fills several quarters, and counts once.
        levels = np.where(self._levels == filled(known, known == known)[:-1], np.nan, self._levels)
        runs, series = levels == levels, np.concatenate((self.latest, levels))
        # Each channel's quarters with running, moved to the front in their order.
        self._order = np.argsort(np.concatenate((np.zeros(self.latest.shape, bool), ~runs)), axis=0, kind="stable")
        self._packed, self._counts = np.take_along_axis(series, self._order, 0), runs.cumsum(axis=0)
        lasting = np.minimum.reduce([self._packed[back : back + len(levels) + 1] for back in range(RUNS)])
        self._held = np.where(runs, np.take_along_axis(lasting, self._counts, 0), np.nan)
        self._idle = tally(rests, ~rests, self.idle)
        score = np.fmax((self._held - self.usual) / (self.limits - self.usual + TINY), 0)
        return Evidence(self.channels.largest(score), self._size)

    def _size(self, signal: int) -> Floats:
        """A rest shows neither the fault nor its repair, unless it is for good."""
        episode = self.episodes.open[signal]
        check, channel = episode.check, self.channels.of(signal).start + episode.way
        size = np.maximum((self._levels[:, channel] - check["usual"]) / (check["limit"] - check["usual"]), 0)
        size = np.minimum(size, LARGEST[episode.way])
        return np.where(self._idle[:, channel] * QUARTER_S > tuning.LOAD_IDLE_S, 0, size)

    def take(self, steps: Steps) -> None:
        count = len(steps.times)
        kept = self._counts[count - 1] + np.arange(RUNS)[:, None]
        times = np.concatenate((self.times, np.repeat(steps.times[:, None], len(self.channels), axis=1)))
        self.times = np.take_along_axis(times, np.take_along_axis(self._order, kept, 0), 0)
        self.latest, self.idle = np.take_along_axis(self._packed, kept, 0), self._idle[count - 1].copy()
        for signal, episode in self.episodes.open.items():
            levels = self._levels[:count, self.channels.of(signal).start + episode.way]
            episode.check["worst"] = float(np.fmax.reduce(levels, initial=episode.check["worst"]))
        if not self.frozen:
            for history, levels in (self.history, self._held), (self.briefly, self._levels):
                history.note(np.fmax.reduce(levels[:count]), np.full(len(self.channels), count))

    def learn(self, time: float) -> None:
        if time // QUARTER_S % BLOCK or self.frozen:
            return
        free, longest = ~self.episodes.flags[self.channels.signal], tuning.LONGEST_ERA_S / QUARTER_S
        if self.history.close(free, longest) | self.briefly.close(free, longest):
            self.refresh()

    def episode(self, signal: int, time: float) -> Episode:
        own, held = self.channels.of(signal), self.latest.min(axis=0)
        way = int((held - self.limits)[own].argmax())
        channel = own.start + way
        value, usual, limit = (float(each[channel]) for each in (held, self.usual, self.limits))
        check = {"value": value, "usual": usual, "limit": limit, "worst": float(self.latest[:, channel].max())}
        since, learned_s = float(self.times[0, channel] - QUARTER_S), float(self.history.age[channel] * QUARTER_S)
        return Episode(since, time, learned_s, way, check, min((value - usual) / (limit - usual), LARGEST[way]))

    def describe(self, signal: int, episode: Episode, time: float) -> Finding:
        column, check, sign = self.columns[signal], episode.check, 2 * episode.way - 1
        present = sign * float(self.latest[-1, self.channels.of(signal).start + episode.way])
        value, usual, limit, worst = (sign * check[key] for key in ("value", "usual", "limit", "worst"))
        reads, typical, bound = wording.amounts(
            [present if sign * (present - limit) > 0 else value, usual, limit], column
        )
        how, beyond, within = WORDS[episode.way]
        text = (
            f"{column.name} has been running {how}{wording.lasted(time - episode.since)}, at {reads} where {typical} is"
            f" usual; in {wording.span(episode.learned_s)} it seldom ran {beyond} {bound}."
        )
        rule = f"IF {column.name} is running THEN it is about {typical} or {within}"
        value, usual, limit, present, worst = (float(f"{x:.6g}") for x in (value, usual, limit, present, worst))
        return Finding(column.name, [column.name], value, usual, rule, text, limit=limit, present=present, worst=worst)

    def weigh(self, signal: int, episode: Episode, lesson: Lesson) -> Lesson:
        return "habit" if episode.steps <= tuning.LOAD_PASSING else lesson

    def conclude(self, signal: int, episode: Episode, lesson: Lesson) -> None:
        own = self.channels.signal == signal
        self.history.remember(self.history.present, own)
        if lesson in ("habit", "normal"):
            self.history.allow(self.history.present, own)
        elif lesson == "nothing":
            self.history.discard(own)
        self.refresh()

    def pardon(self, signal: int) -> None:
        self.history.pardon(self.channels.signal == signal)
        self.refresh()

    def terms(self, signal: int) -> Terms | None:
        if not self.armed[signal]:
            return None
        own, told = self.channels.of(signal), []
        for way, (limit, usual) in enumerate(zip(self.limits[own].tolist(), self.usual[own].tolist(), strict=True)):
            if limit < np.inf:
                bound, typical = wording.amounts([abs(limit), abs(usual)], self.columns[signal])
                told.append(f"{WORDS[way][1]} {bound} (usually {typical} or {WORDS[way][2]})")
        return Terms(f"Alarms if it keeps running {' or '.join(told)}.", is_tight=True)

"""`duration`: a signal has stayed high, low or in one state for much longer than it ever does.

For each window w, an era leaves the highest level that a channel held throughout some w minutes. The limit on that
level, held for a multiple of w, is one check. A defrost is high but brief, so it says nothing about the long windows.
"""

from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from agent.detect import tuning, wording
from agent.detect.arrays import TINY, Sources, tally
from agent.detect.episode import Episode, Lesson, Policy
from agent.detect.levels import BEYOND, INRUSH, LONG, WINDOWS, Survey, near_zero
from agent.detect.limits import History, record_of
from agent.detect.minutes import BLOCK, KEPT, Minutes
from agent.detect.monitors.monitor import Evidence, Setup, Steps, Terms, TimeMonitor
from agent.detect.sentences import duration as sentences
from agent.detect.tuning import DAY_S, MINUTE_S
from agent.detect.verdicts import Finding
from agent.models.columns import Flags, Floats
from agent.models.state import State, schema
from agent.text import duration


class Duration(TimeMonitor):
    name = kind = "duration"
    step_s, block, policy = MINUTE_S, BLOCK, Policy(*tuning.DURATION_OFF_DELAY, "critical")
    saved = schema("history", "runs", "margins")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.minutes = Minutes(len(self.columns))
        self.history = History((len(WINDOWS),), len(self.channels), BLOCK)
        self.runs = np.zeros((len(WINDOWS), len(self.channels)), np.intp)  # minutes above each check's level
        self.margins = np.full(self.runs.shape, np.nan)  # as they were when a new level was accepted or adopted
        self.refresh()

    def refresh(self) -> None:
        """Each check is a level, and the minutes for which a channel may stay above it."""
        self.levels, self.allowed = np.full((2, *self.runs.shape), np.inf)
        self.usual, self.in_use = np.zeros(self.runs.shape), np.full(len(self.channels), np.inf)
        if (self.history.age * MINUTE_S >= tuning.TIMED_DAYS * DAY_S).any():
            self.margins[:, self.history.allowed_eras <= 0] = np.nan
            survey = self._survey()
            self.usual, self.in_use = survey.record.usual, survey.first_use()
            self.levels, self.allowed = survey.checks(self.margins)
        self.armed = self.channels.any((self.levels < np.inf).any(axis=0))

    def _survey(self) -> Survey:
        return Survey(self.history, self.channels, self.minutes, self.settings.sensitivity)

    def measure(self, steps: Steps) -> Evidence:
        x = self.channels.read(steps.values.astype(np.float32).astype(float))
        # Most checks are never approached, so only the others are counted.
        self._near = window, channel = np.nonzero(np.fmax.reduce(x) > self.levels)
        above, runs = x[:, channel] > self.levels[self._near], self.runs[self._near]
        # First use explains what begins with it, and not a run that had already filled its window.
        if (in_use := (x > self.in_use).any(axis=1, keepdims=True)).any():
            filled = tally(above & ~in_use, ~above | in_use, runs) >= WINDOWS[window]
            above &= ~in_use | (tally(filled, ~above, runs // WINDOWS[window]) > 0)
        self._runs = tally(above, ~above, runs)
        ratios, signals = self._runs / self.allowed[self._near], self.channels.signal[channel]
        score = np.zeros(steps.values.shape)
        for signal in set(signals.tolist()):
            score[:, signal] = ratios[:, signals == signal].max(axis=1)
        return Evidence(score, lambda signal: self._size(signal, x, score[:, signal]))

    def _size(self, signal: int, x: Floats, score: Floats) -> Floats:
        """How far past the limit the channel has stayed. A run of ordinary length says nothing yet."""
        episode = self.episodes.open[signal]
        channel, window = self.channels.of(signal).start + episode.way, int(episode.check["window"])
        series = np.concatenate((self._latest(window - 1)[:, channel], x[:, channel]))
        held = sliding_window_view(series, window).min(axis=1)
        now = _size_of(x[:, channel], episode.check | {"least": 0})
        back = np.where(now <= (tuning.CALM if episode.check["least"] else 1), now, np.nan)
        size = np.where(held > episode.check["level"], _size_of(held, episode.check), back)
        if episode.is_muted:
            return np.where(score > 1, np.fmax(size, 1), size)
        if not episode.check["least"]:
            size = np.where(size >= 1, np.fmax(size, self._largest_breach(channel, x[:, channel])), size)
        return np.where(score > 1, np.fmax(size, episode.size), size)

    def _largest_breach(self, channel: int, x: Floats) -> Floats:
        """The quickest check has the widest limit. Those that are passed later show how large the fault really is."""
        largest, series = np.zeros(len(x)), np.concatenate((self._latest(tuning.LATER_WINDOW)[:, channel], x))
        window, near = self._near
        passed = (near == channel) & (self._runs > self.allowed[self._near]).any(axis=0)
        for place in np.flatnonzero(passed & (WINDOWS[window] <= tuning.LATER_WINDOW)).tolist():
            k = window[place]
            held = sliding_window_view(series[1 - len(x) - WINDOWS[k] :], WINDOWS[k]).min(axis=1)
            np.fmax(
                largest, self._sizes(held, channel)[k] * (self._runs[:, place] > self.allowed[k, channel]), out=largest
            )
        return largest * (largest >= tuning.GROSS)

    def _sizes(self, held: Floats, channel: int) -> Floats:
        """(windows, n): how many times its limit each check finds these levels."""
        usual = self.usual[:, channel, None]
        return np.asarray((held - usual) / (self.levels[:, channel, None] - usual + TINY))

    def _latest(self, minutes: int = KEPT) -> Floats:
        return self.channels.read(self.minutes.values[-minutes:].astype(float))

    def take(self, steps: Steps) -> None:
        self.minutes.extend(steps.values, steps.news)
        self.runs[:] = 0
        self.runs[self._near] = self._runs[len(steps.times) - 1]
        for signal, episode in self.episodes.open.items():  # the latest reading that was beyond the level
            x = self._latest(len(steps.times))[:, self.channels.of(signal).start + episode.way]
            beyond = np.append(episode.check["value"], x[x > episode.check["level"]])
            episode.check["value"] = float(beyond[-1])
            episode.check["worst"] = max(episode.check["worst"], float(beyond.max()))

    def learn(self, time: float) -> None:
        if time // MINUTE_S % BLOCK or self.frozen:
            return
        held = self._held()
        self.history.note(held, BLOCK * (held[0] == held[0]))
        self.minutes.end_block()
        # A long run that may yet prove a fault must not lift its own limit.
        is_running = (self.runs >= tuning.SUSPECT * self.allowed)[LONG].any(axis=0)
        in_doubt = self.episodes.flags | self.channels.any(is_running)
        self.history.close(~in_doubt[self.channels.signal], tuning.LONGEST_ERA_S / MINUTE_S)
        self._renew()

    def _held(self) -> Floats:
        """(windows, c): the highest level held throughout a window that ended in the latest block."""
        held, lowest, length = np.empty(self.runs.shape), self._latest().astype(np.float32), 1
        for index, window in enumerate(WINDOWS.tolist()):
            lowest, length = np.minimum(lowest[window - length :], lowest[: length - window]), window
            held[index] = np.fmax.reduce(lowest[-BLOCK:])
        return held

    def _renew(self) -> None:
        """A run that was going on is counted again where its level has moved."""
        before = self.levels
        self.refresh()
        self.runs[before != self.levels] = 0
        moved = _, channel = np.nonzero((before != self.levels) & (self._latest(1)[0] > self.levels))
        self.runs[moved] = (np.minimum.accumulate(self._latest()[::-1, channel]) > self.levels[moved]).sum(axis=0)

    def episode(self, signal: int, time: float) -> Episode:
        own, record = self.channels.of(signal), record_of(self.history.maxima)
        ratios = self.runs[:, own] / self.allowed[:, own]
        window, place = map(int, np.unravel_index(ratios.argmax(), ratios.shape))
        channel, latest = own.start + place, self._latest(WINDOWS[window])[:, own.start + place]
        level, usual = self.levels[window, channel], record.usual[window, channel]
        # Running in place of rest, or the reverse, is never a mere change of level. Running higher than before is.
        zero, before = near_zero(record, self.channels)[channel], max(abs(usual), record.second[window, channel])
        switched = self.channels.is_state[channel] or min(before, abs(latest[-1])) <= zero
        lowest = record.usual[INRUSH, own.stop - 1]  # for a number; it rests at zero if this is near it
        # Nor is going further than the rare, deep dips that made the limit so wide.
        is_extreme = record.second[window, channel] - usual > tuning.HEAVY_TAIL[1] / 2 * record.bulk[window, channel]
        is_extreme &= WINDOWS[window] >= tuning.LONGEST_REST
        swing = record.usual[INRUSH, own].sum() + record.bulk[WINDOWS.searchsorted(tuning.LONGEST_LEVEL), channel]
        is_extreme |= latest.min() - usual > tuning.FAR_SWINGS * swing
        check = {
            "window": WINDOWS[window],
            "level": level,
            "usual": usual,
            "value": latest[-1],
            "worst": np.nanmax(self._latest(min(self.runs[window, channel], KEPT))[:, channel]),
            "least": tuning.GROSS * (switched or is_extreme),
            "longest": BEYOND[(record.top[:, channel] > level).sum()],
            "is_switch": switched and abs(lowest) <= zero,
        }
        check = {key: float(value) for key, value in check.items()}
        since, learned_s = time - MINUTE_S * int(self.runs[window, channel]), self.history.age[channel] * MINUTE_S
        return Episode(since, time, float(learned_s), place, check, float(_size_of(latest.min(), check)))

    def describe(self, signal: int, episode: Episode, time: float) -> Finding:
        latest = self._latest(1)[0, self.channels.of(signal).start + episode.way]
        return sentences.too_long(self.columns[signal], episode, float(latest), time)

    def weigh(self, signal: int, episode: Episode, lesson: Lesson) -> Lesson:
        """A run that ends just after its alarm was no fault, but one of the longer runs."""
        is_near_miss = episode.seen_s - episode.since < tuning.NEAR_MISS * (episode.raised_s - episode.since)
        return "habit" if lesson == "nothing" and is_near_miss and episode.check["least"] else lesson

    def conclude(self, signal: int, episode: Episode, lesson: Lesson) -> None:
        own: Flags = self.channels.signal == signal
        seen = np.fmax(self.history.present, self._held())
        self.history.remember(seen, own)
        if lesson == "nothing" or (episode.is_muted and lesson != "normal"):  # what was accepted is allowed already
            self.history.discard(own)
            self.minutes.values[:, signal] = np.nan
        elif lesson == "habit":
            if self.episodes.rounds[signal] >= tuning.HABIT_ROUNDS:  # a routine is exact, so it widens no margin
                self._keep_margins(own)
            self.history.allow(seen, own)
        elif lesson == "normal":  # where it stands now, it may stay for any time
            if not self._has_drifted(signal, episode):
                self._keep_margins(own)
            self.history.allow(np.fmax(seen, self._latest(int(episode.check["window"])).min(axis=0)), own)
        self._renew()
        self.runs[:, own] = 0

    def accept(self, signal: int, time: float) -> None:
        """A gross change may be a new setpoint, or a thaw that was waved away. Only its lasting tells them apart."""
        episode, own = self.episodes.open[signal], self.channels.signal == signal
        sizes = self._sizes(np.array([episode.check["value"]]), self.channels.of(signal).start + episode.way)
        if not (episode.is_gross or (sizes >= tuning.GROSS).any()):
            super().accept(signal, time)
            return
        seen = self._held()
        highest = max(episode.check["value"], seen[WINDOWS.searchsorted(episode.check["window"]), own][episode.way])
        episode.accepted_s, episode.accepted_size = time, float(_size_of(np.asarray(highest), episode.check))
        self._keep_margins(own)
        self.history.remember(seen, own)
        self.pardon(signal)

    def _has_drifted(self, signal: int, episode: Episode) -> bool:
        """Whether it was setting records before the episode, as a room does in autumn. A new setpoint is a step."""
        eras = self.history.maxima[:, WINDOWS.searchsorted(episode.check["window"]), self.channels.of(signal)]
        return bool((eras[0] > record_of(eras).second)[episode.way])

    def _keep_margins(self, own: Flags) -> None:
        self.margins[:, own] = np.fmin(self.margins, self.levels - record_of(self.history.maxima).usual)[:, own]

    def pardon(self, signal: int) -> None:
        self.history.pardon(self.channels.signal == signal)
        self._renew()

    def terms(self, signal: int) -> Terms:
        column, own = self.columns[signal], self.channels.of(signal)
        if not self.armed[signal]:
            if (left_s := tuning.TIMED_DAYS * DAY_S - self.history.age[own.start] * MINUTE_S) > 0:
                return Terms(f"Arms in about {duration(left_s)}, once a day has come round twice.")
            return Terms("Not armed, because it has hardly ever left one level for more than a minute or two.")
        survey = self._survey()
        record, spans = survey.record, survey.span
        bounds = [
            sentences.Bounds(self.levels[:, c], self.allowed[:, c], record.usual[:, c], record.top[0, c], spans[c])
            for c in range(own.start, own.stop)
        ]
        when, is_tight = sentences.would_take(column, bounds)
        if (episode := self.episodes.open.get(signal)) and episode.is_muted:
            check, sign = episode.check, 1 - 2 * episode.way
            worse = sign * (check["usual"] + tuning.WORSE * episode.accepted_size * (check["level"] - check["usual"]))
            unless = f", unless it passes {wording.amount(worse, column, spans[own.start] / 10)}"
            stays = f"It may stay as it is now{'' if column.categorical else unless}."
            return Terms(f"{stays} Next time it alarms {when}.", is_tight)
        return Terms(f"Alarms {when}.", is_tight)

    @property
    def nbytes(self) -> int:
        return super().nbytes + self.minutes.nbytes + 2 * self.runs.nbytes

    def state(self) -> State:
        return super().state() | {"minutes": self.minutes.state()}

    def restore(self, state: State) -> None:
        self.minutes.restore(state["minutes"])
        super().restore(state)

    def inherit(self, old: Self, sources: Sources) -> None:
        self.minutes.inherit(old.minutes, sources)
        super().inherit(old, sources)


def _size_of(held: Floats, check: dict[str, float]) -> Floats:
    return np.maximum((held - check["usual"]) / (check["level"] - check["usual"] + TINY), check["least"])

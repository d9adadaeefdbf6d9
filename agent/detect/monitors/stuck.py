"""`stuck`: a signal that normally moves has sent the very same value for far longer than it ever did."""

from typing import NamedTuple

import numpy as np

from agent.detect import tuning, wording
from agent.detect.arrays import NOTHING, TINY, filled, tally, when_last
from agent.detect.episode import Episode, Lesson, Policy
from agent.detect.limits import History, record_of
from agent.detect.monitors.monitor import Event, Evidence, RowMonitor, Setup, Steps, Terms
from agent.detect.verdicts import Finding
from agent.models.columns import Flags, Floats, Ints
from agent.models.state import schema
from agent.text import duration

BLOCK, LONG_BLOCK, YOUNG_ROWS = 64, 512, 4096
FULL_SCALE = 99.9, 100.0  # a valve or a hygrometer rests there


class Limits(NamedTuple):
    """All (d,), in repeats."""

    alarm: Floats
    suspicious: Floats
    longest: Floats  # its record


class Stuck(RowMonitor):
    """Only new readings count, not values that are held between them."""

    name = kind = "stuck"
    policy = Policy(1, 1, 0, "major")
    saved = RowMonitor.saved | schema("last", "since", "run", "prior", "history", "counts", "settled", "learned_s")
    saved |= schema("range", "resolution", "mode", "rest", "accepted")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        width = len(self.columns)
        self.last, self.since = np.full((2, width), np.nan)  # the latest reading, and when it first came
        self.run = np.zeros(width, np.intp)  # how often it has been repeated
        self.history = History((), width, BLOCK)
        # The readings, and those that moved, were at the mode and were negative: so far, and as of the last block.
        self.counts, self.settled = np.zeros((2, 4, width))
        self.range = np.full((2, 2, width), np.nan)  # lowest and highest, likewise
        self.mode = np.full(width, np.nan)  # the value that it repeats most
        self.rest = np.full(width, np.nan)  # that, if it is so common as to be its rest
        self.accepted = np.full(width, np.nan)  # a value at which it may stand still
        self.resolution = np.full((2, width), np.inf)  # its smallest step: so far, and as of the last block
        self.prior = np.zeros(width)  # the run before this one, if a single step lay between them
        self._limits: Limits | None = None
        self.learned_s = 0.0  # the age as of the last block
        self.freezing: Flags = NOTHING  # for the rows of the last call: it looks like the start of a fault
        self.refresh()

    def refresh(self) -> None:
        readings, moves, _, negative = self.settled
        self.rest_level = np.where(negative <= tuning.RARELY * readings, tuning.AT_REST * self.range[1, 1], -1)
        vouched, numeric = self.vouched(), [not column.categorical for column in self.columns]
        ready = (
            vouched
            if self.settings.warmup
            else vouched | (readings >= tuning.STUCK_READINGS) & (self._life_s >= tuning.EARLY_S)
        )
        self.armed = ready & self.watched & numeric & (moves >= tuning.FEWEST_MOVES)
        self._is_vouched, self._limits = vouched, None

    @property
    def limits(self) -> Limits:
        """Worked out when first needed in a block, which for a noisy signal is seldom."""
        self._limits = self._limits or self._find_limits()
        return self._limits

    def _find_limits(self) -> Limits:
        if not self.armed.any():
            never = np.full(len(self.columns), np.inf)
            return Limits(never, never, np.zeros(len(self.columns)))
        readings, moves = self.settled[:2]
        record, moving = record_of(self.history.maxima), (moves + 1) / (readings + 2)
        # The more of its time a signal is flat, the less a flat stretch means; and least before it has seen a night.
        young = np.where(
            self._is_vouched, 0, np.minimum(tuning.TIMED_DAYS * tuning.DAY_S / (self._life_s + 1), tuning.STUCK_YOUTH)
        )
        limits = record.limit(tuning.STUCK_MARGIN, (tuning.STUCK_TIMES - 1) * record.second)
        limits *= (1 + young * (1 - moving)) / np.sqrt(moving)
        limits = np.fmax(limits, np.maximum(tuning.SLOW_REPEATS, np.log(tuning.CHANCE) / np.log1p(-moving)))
        limits = np.fmax(limits / self.settings.sensitivity, 2 * self.history.allowed)
        limits, longest = np.where(self.armed, limits, np.inf), np.fmax(record.second, 0)
        return Limits(limits, np.where(limits <= tuning.SUSPICIOUS_LIMIT, np.maximum(longest + 1, 2), np.inf), longest)

    @property
    def _life_s(self) -> Floats:
        return np.maximum(self.learned_s - self.born_s, 0)

    @property
    def _block(self) -> int:
        return BLOCK if self.rows <= YOUNG_ROWS else LONG_BLOCK

    def room(self, times: Floats) -> int:
        block = BLOCK if self.rows < YOUNG_ROWS else LONG_BLOCK
        return min(super().room(times), block - self.rows % block)

    def judge(self, steps: Steps) -> tuple[Floats, list[Event]]:
        self.freezing, self._first_row = np.zeros(steps.values.shape, bool), self.rows
        verdicts = super().judge(steps)
        self._x = self._new = self._steps = self._moved = self._runs = self._repeats = self._prior = NOTHING
        return verdicts

    def measure(self, steps: Steps) -> Evidence:
        known = np.concatenate((self.last[None], steps.values))
        new = known == known
        new[1:] &= steps.news > 0
        known = filled(known, new)
        self._x, self._new = known[1:], new[1:]
        self._steps = np.abs(known[1:] - known[:-1])
        self._moved = self._new & (self._steps != 0)
        repeated = self._new ^ self._moved
        self._has_repeats = any(map(np.count_nonzero, (repeated, self.run, self.prior)))
        if not self._has_repeats:
            self._repeats = np.zeros(repeated.shape)
            return Evidence(self._repeats.copy(), self._size)
        self._runs = tally(repeated, self._moved, self.run)
        self._repeats = self._runs * self._weights(self._x)
        # A coarse sensor on something that is settling stays longer at each step than at the last.
        ended = np.vstack((self.run, self._runs[:-1])) * (self._steps < tuning.ONE_STEP * self.resolution[1])
        moves = np.vstack((self.run >= 0, self._moved))
        self._prior = filled(np.vstack((self.prior, ended)), moves)[1:]
        # By the run's own pace: a sensor that reports on change sends only its heartbeat once it has frozen.
        since = filled(np.vstack((self.since, steps.times[:, None] + 0 * self._runs)), moves)[1:]
        hiccup = self._hiccup(self._runs, steps.times[:, None] - since)
        limits = np.fmax(np.maximum(self.limits.alarm, tuning.SETTLES * self._prior), hiccup)
        return Evidence(self._repeats / limits, self._size)

    def _hiccup(self, readings: Floats | Ints, over_s: Floats) -> Floats:
        """How often a logger may repeat itself at this pace."""
        repeats = np.minimum(tuning.STUCK_S * readings / np.maximum(over_s, TINY), tuning.FEWEST_REPEATS)
        return np.asarray(repeats / self.settings.sensitivity)

    def _size(self, signal: int) -> Floats:
        size: Floats = tuning.GROSS * (self._x[:, signal] == self.episodes.open[signal].check["value"])
        return size

    def _weights(self, x: Floats) -> Floats:
        """Repeats at rest are no evidence. They are little where it may be saturated, or a two-way flow at rest."""
        at_rest: Flags = (np.abs(x) <= self.rest_level) | (x == self.rest) | (x == self.accepted)
        at_rest |= (x >= FULL_SCALE[0]) & (x <= FULL_SCALE[1])
        low, high = self.range[1]
        at_end = (x == low) | (x == high) | (np.abs(x) <= tuning.AT_REST * np.minimum(high, -low))
        return np.where(at_rest, 0, np.where(at_end, 1 / tuning.SATURATED, 1))

    def take(self, steps: Steps) -> None:
        count, at = len(steps.times), self.rows - self._first_row
        x, moved, repeats = self._x[:count], self._moved[:count], self._repeats[:count]
        for signal, episode in self.episodes.open.items():
            episode.check["repeats"] = float(repeats[:, signal].max(initial=episode.check.get("repeats", 0.0)))
        if self._has_repeats:
            self.freezing[at : at + count] = repeats >= self.limits.suspicious
            self.run, self.prior = self._runs[count - 1].copy(), self._prior[count - 1].copy()
        self.last, self.since = x[-1].copy(), when_last(moved, steps.times, self.since)
        if not self.frozen:
            new = self._new[:count] & ~self.episodes.flags
            sorts = new, new & moved, new & (x == self.mode), new & (x < -tuning.AT_REST * self.range[1, 1])
            counts = np.add.reduce(sorts, axis=1)
            self.counts += counts
            smallest = np.fmin.reduce(self._steps[:count], where=moved, initial=np.inf)
            np.fmin(self.resolution[0], smallest, out=self.resolution[0])
            self.history.note(np.maximum.reduce(repeats), counts[0])
            np.fmin(self.range[0, 0], np.fmin.reduce(x), out=self.range[0, 0])
            np.fmax(self.range[0, 1], np.fmax.reduce(x), out=self.range[0, 1])
        super().take(steps)

    def learn(self, time: float) -> None:
        if self.rows % self._block == 0 and not self.frozen:
            readings, _, at_mode, _ = self.counts
            rival = (self.last != self.mode) & (self.run > 0) & (at_mode <= self.run + tuning.RARELY * readings)
            self.mode[rival], at_mode[rival] = self.last[rival], 0
            # A signal makes neither an end nor a rest by sticking there.
            np.copyto(self.range[1], self.range[0], where=self.run < tuning.MOVING_RUN)
            rest = np.where(at_mode > tuning.MODAL * readings, self.mode, np.nan)
            np.copyto(self.rest, rest, where=(self.last != self.mode) | ~self.armed)
            self.settled[:], self.learned_s, self.resolution[1] = self.counts, self.age_s, self.resolution[0]
            # A run that may yet prove a fault must not lift its own limit.
            free = ~self.episodes.flags
            if self._has_repeats:
                free &= (self.run * self._weights(self.last) <= self.limits.longest) | ~self.armed
            self.history.close(free, tuning.LONGEST_ERA_S * readings / (self._life_s + 1))
            self.refresh()
        super().learn(time)

    def accuse(self, signals: list[int], time: float) -> dict[int, Episode]:
        return {
            j: Episode(
                float(self.since[j]),
                time,
                float(self.life_s[j]),
                0,
                {"value": float(self.last[j]), "longest": float(self.limits.longest[j])},
                tuning.GROSS,
            )
            for j in signals
        }

    def describe(self, signal: int, episode: Episode, time: float) -> Finding:
        column, value, longest = self.columns[signal], episode.check["value"], int(episode.check["longest"])
        usual = f"normally changes within {longest + 1} readings" if longest else "normally changes with every reading"
        text = (
            f"{column.name} has read exactly {wording.amount(value, column, abs(value) / 1e5)}"
            f"{wording.lasted(time - episode.since)}, {self.run[signal] + 1} readings in a row; it {usual}."
        )
        return Finding(column.name, [column.name], value, None, f"{column.name} {usual}", text, present=value)

    def pardon(self, signal: int) -> None:
        self.history.pardon(self.only(signal))
        self.refresh()

    def terms(self, signal: int) -> Terms | None:
        column, readings = self.columns[signal], self.settled[0, signal]
        if column.categorical:
            return None
        if not self.armed[signal]:
            needed = f"{tuning.FEWEST_MOVES} changes" + (
                "" if self.settings.warmup else f" in {tuning.STUCK_READINGS} readings"
            )
            return self.warming(signal) or Terms(f"Arms once it has shown {needed} or more.")
        repeats = int(np.maximum(self.limits.alarm, self._hiccup(self.settled[0], self._life_s))[signal]) + 2
        about = duration(repeats * self._life_s[signal] / readings)
        text = f"Alarms if it sends the same value {repeats} times in a row (about {about})"
        if (value := float(self.accepted[signal])) == value:
            text += f", other than {wording.amount(value, column, abs(value) / 1e5)}"
        return Terms(f"{text}, unless it is at rest.")

    def weigh(self, signal: int, episode: Episode, lesson: Lesson) -> Lesson:
        """A frozen sensor comes back with a jump. One that soon takes its smallest step was only turning slowly."""
        is_soon = episode.seen_s - episode.since < tuning.TURNING * (episode.raised_s - episode.since)
        is_gentle = abs(self.last[signal] - episode.check["value"]) < tuning.ONE_STEP * self.resolution[1, signal]
        return "habit" if lesson == "nothing" and is_soon and is_gentle else lesson

    def conclude(self, signal: int, episode: Episode, lesson: Lesson) -> None:
        self.history.remember(np.asarray(episode.check.get("repeats", np.nan)), self.only(signal))
        if lesson == "nothing":
            self.history.discard(self.only(signal))
            self.counts[2, signal] *= self.mode[signal] != episode.check["value"]
        elif lesson != "one era":
            self.history.allow(self.history.present, self.only(signal))
            self.accepted[signal] = episode.check["value"] if lesson == "normal" else self.accepted[signal]
            self.refresh()

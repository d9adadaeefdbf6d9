"""What all monitors share: steps go in, and moves of episodes come out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple, Self

import numpy as np

from agent import config
from agent.detect.arrays import Columnar, Sources, first
from agent.detect.channels import Channels
from agent.detect.clock import Clock
from agent.detect.episode import Episode, Episodes, Lesson, Move, Policy
from agent.detect.peaks import Peaks
from agent.detect.verdicts import Check, Finding, Kind
from agent.models.columns import Column, Flags, Floats
from agent.models.state import State, schema


class Setup(NamedTuple):
    columns: list[Column]
    channels: Channels
    settings: config.Stream
    clock: Clock


class Steps(NamedTuple):
    """Rows, minutes or quarter hours."""

    times: Floats  # (n,) epoch seconds
    ages: Floats  # (n,) the seconds that the stream has been seen for, which no clock step changes
    values: Floats  # (n, d); for quarter hours (n, c), the share of the time that each channel was active
    news: Floats  # the same shape: how many readings came; for quarter hours, how many starts
    doubted: Flags  # (n, d): an earlier monitor has found a fault here

    def part(self, start: int, stop: int) -> "Steps":
        if stop - start == len(self.times):
            return self
        times, ages, values, news, doubted = self
        return Steps(times[start:stop], ages[start:stop], values[start:stop], news[start:stop], doubted[start:stop])


class Evidence(NamedTuple):
    score: Floats  # (n, d), where 1 is the limit
    size: Callable[[int], Floats]  # (n,) for a signal with an open episode


class Terms(NamedTuple):
    text: str
    is_tight: bool = False


class Event(NamedTuple):
    step: int
    signal: int
    move: Move
    episode: Episode
    finding: Finding | None = None  # unless the episode has ended
    is_gross: bool = False  # at this step; the episode itself moves on


class Monitor(Columnar, ABC):
    """Limits change only between blocks of steps, so how the steps are split across calls makes no difference."""

    name: ClassVar[str]  # of its section in a checkpoint
    kind: ClassVar[Kind]
    policy: ClassVar[Policy]

    def __init__(self, setup: Setup) -> None:
        self.columns, self.channels, self.settings, self.clock = setup
        self.watched = np.array([column.watched for column in self.columns])
        self.armed = np.zeros(len(self.columns), bool)  # the signals that the status lists as watched
        self.episodes = Episodes(len(self.columns), self.policy)
        self.score = np.nan  # the latest step's largest
        self.peaks = Peaks(len(self.columns))
        self.frozen = False

    @abstractmethod
    def refresh(self) -> None:
        """Works out the limits, `armed`, and whatever else follows from the saved state."""

    @abstractmethod
    def room(self, times: Floats) -> int:
        """How many of these steps belong to the present block; one at least."""

    @abstractmethod
    def measure(self, steps: Steps) -> Evidence:
        """Only the steps that are then passed to `take` leave a trace."""

    @abstractmethod
    def take(self, steps: Steps) -> None: ...

    @abstractmethod
    def learn(self, time: float) -> None:
        """Called after each `take` and its moves. It has work to do when that has ended a block."""

    @abstractmethod
    def accuse(self, signals: list[int], time: float) -> dict[int, Episode]:
        """These signals are over a limit at the latest step. Returns the episodes to open."""

    @abstractmethod
    def describe(self, signal: int, episode: Episode, time: float) -> Finding:
        """The latest step of an open episode, in words."""

    @abstractmethod
    def conclude(self, signal: int, episode: Episode, lesson: Lesson) -> None: ...

    @abstractmethod
    def pardon(self, signal: int) -> None:
        """As much again as the signal's latest episode reached raises nothing."""

    @abstractmethod
    def terms(self, signal: int) -> Terms | None:
        """What it would take, or why nothing would. None if this monitor is not for such a signal."""

    def weigh(self, signal: int, episode: Episode, lesson: Lesson) -> Lesson:
        """What an episode that has ended by itself teaches, where this monitor knows better than `lesson`."""
        return lesson

    def judge(self, steps: Steps) -> tuple[Floats, list[Event]]:
        """Each step's largest score, which is NaN while nothing is armed, and what happened."""
        scores, start = np.full(len(steps.times), np.nan), 0
        events: list[Event] = []
        while start < len(scores):
            part = steps.part(start, start + self.room(steps.times[start:]))
            score, size = self.measure(part)
            score[part.doubted] = 0
            count, moves = self.episodes.follow(part.times, score, size, not self.frozen)
            for signal, episode in self.episodes.open.items():
                score[:, signal] *= not episode.is_muted
            if self.armed.any() or moves or self.episodes.open:
                scores[start : start + count] = np.fmax.reduce(score[:count], axis=1)
                self.peaks.note(part.times[:count], score[:count], scores[start : start + count])
            self.take(part.part(0, count))
            start, time = start + count, float(part.times[count - 1])
            if moves:
                events += self._apply(moves, start - 1, time)
            self.learn(time)
        self.score = float(scores[-1])
        return scores, events

    def _apply(self, moves: dict[int, Move], step: int, time: float) -> list[Event]:
        events = []
        if over := [signal for signal, move in moves.items() if move == "raised"]:
            for signal, episode in self.accuse(over, time).items():
                self.episodes.begin(signal, episode)
                events.append(self._event(step, signal, "raised", time))
        for signal, move in moves.items():
            if move in ("worse", "ongoing"):
                events.append(self._event(step, signal, move, time))
            elif move == "adopted":
                events.append(Event(step, signal, move, self.episodes.close(signal)))
                self.conclude(signal, events[-1].episode, "normal")
            elif move == "recovered":
                episode, lesson = self.episodes.recover(signal)
                self.conclude(signal, episode, "nothing" if self.frozen else self.weigh(signal, episode, lesson))
                events.append(Event(step, signal, move, episode))
        return events

    def _event(self, step: int, signal: int, move: Move, time: float) -> Event:
        episode = self.episodes.open[signal]
        episode.told_s = time
        finding = self.describe(signal, episode, time)._replace(severity=episode.severity, since=episode.since)
        return Event(step, signal, move, episode, finding, episode.is_gross)

    def accept(self, signal: int, time: float) -> None:
        """Of an open episode."""
        self.conclude(signal, self.episodes.close(signal), "normal")

    def check(self, signal: int, now_s: float) -> Check | None:
        if (terms := self.terms(signal)) is None:
            return None
        if not self.armed[signal]:
            return Check(self.kind, False, None, terms.text)
        score, episode = float(self.peaks.latest[signal]), self.episodes.open.get(signal)
        if episode and not episode.is_muted:
            score = 1.0
        elif score == score:
            score = min(score, 1.0)  # it was over the limit, but another signal or a new mode explained that
        return Check(self.kind, True, score if score == score else None, *terms, self.peaks.highest(signal, now_s))

    def only(self, signal: int) -> Flags:
        flags: Flags = np.arange(len(self.columns)) == signal
        return flags

    def state(self) -> State:
        return super().state() | {"episodes": self.episodes.state(), "score": self.score, "peaks": self.peaks.state()}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.episodes.restore(state["episodes"])
        self.score = state["score"]
        self.peaks.restore(state["peaks"])
        self.refresh()

    def inherit(self, old: Self, sources: Sources) -> None:
        super().inherit(old, self._array_sources(old, sources))
        self.episodes.inherit(old.episodes, sources)
        self.peaks.inherit(old.peaks, sources)
        self.score, self.frozen = old.score, old.frozen
        for signal in [signal for signal in self.episodes.open if not self.channels.counts[signal]]:
            self.episodes.close(signal)
        self.refresh()

    def _array_sources(self, old: Self, sources: Sources) -> Sources:
        return sources


class TimeMonitor(Monitor):
    """A monitor whose steps are minutes or quarter hours. Its arrays have channels on their last axis."""

    step_s: ClassVar[float]
    block: ClassVar[int]  # steps

    @abstractmethod
    def episode(self, signal: int, time: float) -> Episode:
        """Of a signal that is over a limit at the latest step."""

    def accuse(self, signals: list[int], time: float) -> dict[int, Episode]:
        return {signal: self.episode(signal, time) for signal in signals}

    def room(self, times: Floats) -> int:
        return min(first(times // self.step_s % self.block == 0) + 1, len(times))

    def _array_sources(self, old: Self, sources: Sources) -> Sources:
        return self.channels.sources(old.channels, sources)


class RowMonitor(Monitor):
    """A monitor that a set `warmup` arms."""

    saved = schema("rows", "age_s", "born_row", "born_s", "vouched_until_s")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.rows, self.age_s = 0, 0.0
        self.born_row, self.born_s = np.zeros((2, len(self.columns)))  # when each signal joined
        self.vouched_until_s = np.full(len(self.columns), -np.inf)  # it was being watched when it was upgraded
        self._warm_row = 0.0  # at which the next signal's `warmup` ends

    @property
    def life_s(self) -> Floats:
        return self.age_s - self.born_s

    def vouched(self) -> Flags:
        """The signals whose normal behaviour is taken to have been seen, whatever their age. `refresh` must ask."""
        ends = self.born_row + (self.settings.warmup or np.inf)
        self._warm_row = float(ends[ends > self.rows].min(initial=np.inf))
        flags: Flags = ends <= self.rows if self.settings.warmup else self.age_s < self.vouched_until_s
        return flags

    def warming(self, signal: int) -> Terms | None:
        """What a set `warmup` still waits for."""
        rows = self.born_row[signal] + (self.settings.warmup or 0) - self.rows
        return Terms(f"Arms after {rows:.0f} more rows of warm-up.") if self.settings.warmup and rows > 0 else None

    def room(self, times: Floats) -> int:
        return int(min(len(times), self._warm_row - self.rows))

    def take(self, steps: Steps) -> None:
        self.rows, self.age_s = self.rows + len(steps.times), float(steps.ages[-1])

    def learn(self, time: float) -> None:
        if self.rows >= self._warm_row:
            self.refresh()

    def begin_at(self, rows: int, age_s: float) -> None:
        """It is new to a stream of this age."""
        self.rows, self.age_s, self.born_row[:], self.born_s[:] = rows, age_s, rows, age_s
        self.refresh()

    def inherit(self, old: Self, sources: Sources) -> None:
        # A signal that joins early warms up with the others. A late one first waits for the model's next updates.
        if old.rows >= (self.settings.warmup or 0) / 2:
            self.born_row[:], self.born_s[:] = old.rows + min(old.rows // 4, 512), old.age_s
        super().inherit(old, sources)

"""Turns a stream's readings into rows: one a message, or one a period."""

from array import array
from collections import Counter
from math import inf, nan
from typing import NamedTuple

import numpy as np

from agent import config
from agent.align.roster import Roster, Source
from agent.align.signal import Signal
from agent.events import Json, Now, Readings
from agent.models.columns import Column, Flags, Floats
from agent.topics import matches

PROBATION_MESSAGES = 200
IDLE_PERIODS = 100  # rows of nothing but held values, after which rows pause until a reading comes


class Rows(NamedTuple):
    """A run of rows with the same columns."""

    signals: list[Signal]
    columns: list[Column]
    values: Floats  # (n, d)
    fresh: Flags  # (n, d): False for a held or missing value
    times: Floats  # (n,) epoch seconds


class Aligner:
    def __init__(self, settings: config.Stream, max_labels: int, tally: Counter[str]) -> None:
        self.roster = Roster(settings, max_labels)
        self.period_s = settings.period
        self.device_time = settings.device_time
        self.tally = tally
        self.messages = 0
        self.columns: list[Signal] = []  # the signals that have had a value, and so a type
        self.closes_s = inf  # the end of the open period, on the clock that joins
        self.idle_periods = 0
        self._runs: list[Rows] = []
        self._values, self._fresh, self._times = array("d"), bytearray(), array("d")

    def take(self, source: Source, readings: Readings, at: Now, stamp: float | None, retained: bool) -> bool:
        """Take one message; `stamp` is the device's own time. True if it had a new value for any signal."""
        now_s = clock_s = at.mono
        wall_s = at.wall
        if self.device_time:
            clock_s = wall_s = at.wall if stamp is None else stamp
        if self.period_s and not retained:
            self._close_periods(clock_s, wall_s, now_s, self.period_s)
        wiring = self.roster.wiring(source)
        if wiring.open and not wiring.known.issuperset(readings):
            self.roster.recruit(source, readings, retained, self.tally)
            wiring = self.roster.wiring(source)
        if readings.get("", 0) is None:
            self.end_values((source.topic,))

        news = False
        tally, topic = self.tally, source.topic
        for field, signal in wiring.signals:
            if field in readings:
                raw = readings[field]
                signal.last_topic = topic
                if raw is not None and (signal.settling or not signal.in_rows):
                    self._settle(signal, raw)
                if retained:
                    signal.recall(raw, now_s, tally)
                elif signal.read(raw, now_s, clock_s, tally):
                    news = True
        if news:
            if stamp is not None:
                for _, signal in wiring.signals:
                    signal.rhythm.allow_for(at.wall - stamp)
            self._count_message(clock_s, wall_s, now_s)
        return news

    def _count_message(self, clock_s: float, wall_s: float, now_s: float) -> None:
        if not self.period_s:
            self._append(wall_s, now_s)
        elif self.closes_s == inf:
            # Half a period, so that a sensor with the same period reports mid-row and its jitter does no harm.
            self.closes_s = clock_s + self.period_s / 2
        self.idle_periods = 0
        self.messages += 1
        if self.messages == PROBATION_MESSAGES and self.roster.drop_one_offs():
            self._set_columns([signal for signal in self.columns if signal in self.roster.signals])

    def _settle(self, signal: Signal, raw: float | str | bool) -> None:
        if signal.settling and signal.type_changes(raw):
            self._end_run()
            signal.switch_type()
            signal.in_rows = False
        if not signal.in_rows:
            signal.in_rows = True
            self._set_columns([other for other in self.roster.signals if other.in_rows])

    def _set_columns(self, columns: list[Signal]) -> None:
        self._end_run()
        self.columns = columns

    def advance(self, now: Now) -> None:
        """Close the periods that have ended. On device time, only a later reading can tell."""
        if self.period_s and not self.device_time:
            self._close_periods(now.mono, now.wall, now.mono, self.period_s)

    def finish(self, now: Now) -> None:
        if any(signal.fresh for signal in self.columns):
            self._append(now.wall, now.mono)
        self.closes_s = inf

    def _close_periods(self, clock_s: float, wall_s: float, now_s: float, period_s: float) -> None:
        if self.device_time and self.closes_s < inf and not -IDLE_PERIODS < (clock_s - self.closes_s) / period_s < 1:
            # The device's clock jumped or it paused: end this row, and invent none for the time between.
            self.finish(Now(now_s, self.closes_s))
        while clock_s >= self.closes_s:
            ago_s = clock_s - self.closes_s
            self._append(wall_s - ago_s, now_s if self.device_time else self.closes_s)
            self.idle_periods += 1
            self.closes_s = self.closes_s + period_s if self.idle_periods < IDLE_PERIODS else inf

    def _append(self, wall_s: float, now_s: float) -> None:
        values, fresh = [], []
        for signal in self.columns:
            values.append(signal.value if signal.fresh else signal.held(now_s))
            fresh.append(signal.fresh)
            signal.fresh = False
        if True in fresh or any(value == value for value in values):
            self._values.fromlist(values)
            self._fresh.extend(fresh)
            self._times.append(wall_s)

    def _end_run(self) -> None:
        if self._times:
            shape = len(self._times), len(self.columns)
            values, fresh = np.ndarray(shape, float, self._values), np.ndarray(shape, bool, self._fresh)
            self._runs.append(
                Rows(self.columns, [s.column for s in self.columns], values, fresh, np.frombuffer(self._times))
            )
            self._values, self._fresh, self._times = array("d"), bytearray(), array("d")

    def collect(self) -> list[Rows]:
        self._end_run()
        runs, self._runs = self._runs, []
        return runs

    def end_values(self, filters: tuple[str, ...]) -> None:
        """The devices on these topics have gone offline."""
        for signal in self.columns:
            if any(matches(gone, signal.last_topic) for gone in filters):
                signal.value, signal.fresh = nan, False

    def excuse(self, now: Now) -> None:
        """The agent has not been listening: the time until now is nobody's silence, and makes no rows."""
        if not self.device_time and self.closes_s < now.mono:
            self.finish(Now(self.closes_s, now.wall - (now.mono - self.closes_s)))
        for signal in self.columns:
            signal.rhythm.counted_from_s = now.mono
            signal.counter.interrupt()

    def forgive_silence(self, now: Now) -> None:
        for signal in self.columns:
            signal.rhythm.forgive(now.mono)

    def retire_silent(self) -> None:
        for signal in self.columns:
            if signal.rhythm.silent:
                signal.retire()

    def state(self) -> Json:
        return self.roster.state() | {name: getattr(self, name) for name in ("messages", "closes_s", "idle_periods")}

    def restore(self, state: Json, shift_s: float, same_clock: bool) -> dict[str, Signal]:
        """`shift_s` moves the stored instants onto the present monotonic clock."""
        kept = self.roster.restore(state)
        self.columns = [signal for signal in self.roster.signals if signal.in_rows]
        self.messages, self.idle_periods = state["messages"], state["idle_periods"]
        clock_shift_s = 0.0 if self.device_time else shift_s
        self.closes_s = state["closes_s"] + clock_shift_s if same_clock else inf
        for signal in kept.values():
            signal.shift(shift_s)
            signal.counter.at_s += clock_shift_s if same_clock else nan
        return kept

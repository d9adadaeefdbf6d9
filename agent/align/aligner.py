"""Turns a stream's readings into rows: one a message, or one a period.

A row costs as much as it is wide. So where a wide stream's messages each bring few of its signals, those that come
together share a row, as if they had a short period.

Between the rows come samples, which the models never see. They tell the checks that count time what each signal
read at each moment: when it changed within a period, that it has stayed as it was, or that nothing was known.
"""

from array import array
from collections import Counter
from collections.abc import Mapping
from itertools import zip_longest
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np

from agent import config
from agent.align.backlog import Backlog
from agent.align.cadence import CHECK_IN_S, OFFLINE, SHORTEST_HOLD_S
from agent.align.roster import Roster, Source
from agent.align.signal import Signal
from agent.events import Json, Now, Readings
from agent.models.columns import Column, Flags, Floats
from agent.topics import matches

PROBATION_MESSAGES = 200
IDLE_PERIODS = 100  # rows of nothing but held values, after which rows pause until a reading comes
SAMPLE_S = 300.0  # the longest time between two samples of values that are being held
CLOCK_JUMP_S = 60.0
WIDE = 16  # times the signals that one message brings
TOGETHER_S = 0.1


class Rows(NamedTuple):
    """A run of rows and samples with the same columns."""

    signals: list[Signal]
    columns: list[Column]
    values: Floats  # (n, d)
    fresh: Flags  # (n, d): False for a held or missing value
    times: Floats  # (n,) epoch seconds
    is_row: Flags  # (n,): False for a sample


class Aligner:
    def __init__(self, settings: config.Stream, max_labels: int, tally: Counter[str]) -> None:
        self.roster = Roster(settings, max_labels)
        self._counters = [signal for signal in self.roster.signals if signal.settings.rate]
        self.period_s = settings.period
        self.device_time = settings.device_time
        self.tally = tally
        self.messages = 0
        self.columns: list[Signal] = []  # the signals that have had a value, and so a type
        self.closes_s = inf  # the end of the open period or shared row, on the clock that joins
        self.idle_periods = 0
        self.sampled = Now(-inf, -inf)  # when the last row or sample was made, and the time that it bears
        self._sampled_values = [0.0]  # only whether they are known matters
        self.next_look_s = SHORTEST_HOLD_S  # how soon after a message anything can be due
        self._backlog = Backlog()
        self._runs: list[Rows] = []
        self._begin_run()

    def take(
        self,
        source: Source,
        readings: Readings,
        at: Now,
        stamp: float | None,
        retained: bool,
        sent: Mapping[str, str] | None = None,
        places: Mapping[str, str] | None = None,
    ) -> bool:
        """Take one message; `stamp` is the device's own time. True if it had a new value for any signal."""
        now_s = clock_s = at.mono
        wall_s = at.wall
        if self.device_time:
            clock_s = wall_s = at.wall if stamp is None else stamp
        if (self.device_time or clock_s >= self.closes_s) and not retained:
            self._close_rows(clock_s, wall_s, now_s)
        if wall_s - self.sampled.wall > self.next_look_s:
            self._mark_gap(Now(now_s, wall_s))
        wiring = self.roster.wiring(source)
        if wiring.open and not wiring.known.issuperset(readings):
            if self.roster.recruit(source, readings, places or {}, retained, self.tally):
                self._set_columns([signal for signal in self.columns if signal in self.roster.signals])
            wiring = self.roster.wiring(source)
        if self.roster.unread:
            self.roster.note_read(wiring)
        if source.by_exception:
            for _, signal in wiring.signals:
                signal.cadence.by_exception = True
        if readings.get("", 0) is None:
            self._end_values(self._on_topics((source.topic,)), at, offline=False)

        is_part = not (self.period_s or self.device_time) and len(self.columns) > WIDE * len(wiring.signals)
        is_shared = not (self.period_s or retained) and self.closes_s < inf
        if is_shared and any(signal.fresh and field in readings for field, signal in wiring.signals):
            self.finish(at)  # so that no reading is overwritten
        if now_s < self._backlog.until_s and not retained:
            self._part_backlog([signal for field, signal in wiring.signals if field in readings], at)

        news = False
        tally, topic = self.tally, source.topic
        for field, signal in wiring.signals:
            if field in readings:
                raw, text = readings[field], sent.get(field, "") if sent else ""
                signal.last_topic = topic
                if raw is not None and (signal.settling or not signal.in_rows):
                    self._settle(signal, raw)
                if retained:
                    signal.recall(raw, now_s, tally, text)
                elif signal.read(raw, now_s, clock_s, tally, text) and signal.in_rows:
                    news = True
        if news:
            if stamp is not None:
                for _, signal in wiring.signals:
                    # A reading that comes late shows how long its device may keep readings before it uploads them.
                    signal.cadence.allow_for(min(at.wall - stamp, CHECK_IN_S))
            self._count_message(clock_s, Now(now_s, wall_s) if self.device_time else at, is_part)
        return news

    def _part_backlog(self, signals: list[Signal], now: Now) -> None:
        period_s = self.period_s or 0.0
        if self._backlog.overfills(signals, period_s, now.mono):
            if self._backlog.take_row(period_s, now.mono):
                self._append(now)
            else:
                self.tally.update(("dropped", "backlog_dropped"))

    def _count_message(self, clock_s: float, at: Now, is_part: bool) -> None:
        if is_part:
            self.closes_s = min(self.closes_s, clock_s + TOGETHER_S)
        elif not self.period_s:
            self._append(at)
            self.closes_s = inf
        else:
            self._sample(at, self._held(at.mono))
            if self.closes_s == inf:
                # Half a period, so that a sensor with the same period reports mid-row and its jitter does no harm.
                self.closes_s = clock_s + self.period_s / 2
        self.idle_periods = 0
        self.messages += 1
        if self.messages == PROBATION_MESSAGES and self.roster.drop_one_offs():
            self._set_columns([signal for signal in self.columns if signal in self.roster.signals])

    def _settle(self, signal: Signal, raw: float | str | bool) -> None:
        if signal.settling and signal.type_changes(raw):
            self._end_run()
            if signal.cadence.reports:
                self.tally["types_corrected"] += 1
            signal.switch_type()
            signal.in_rows = False
        if not signal.in_rows and signal.settings.role != "limits":
            signal.in_rows = True
            self._set_columns([other for other in self.roster.signals if other.in_rows])

    def _set_columns(self, columns: list[Signal]) -> None:
        self._end_run()
        self.columns = columns
        self.note_cadences()

    def note_cadences(self) -> None:
        holds = (min(signal.cadence.shortest_hold_s, signal.settings.hold or inf) for signal in self.columns)
        self.next_look_s = min(min(holds, default=SHORTEST_HOLD_S), SAMPLE_S)

    @property
    def _is_holding(self) -> bool:
        return self.sampled.mono > -inf and not all(map(isnan, self._sampled_values))

    def advance(self, now: Now) -> float:
        """Close the periods that have ended, and sample what is held. Returns when it next has something to do.

        On device time, only a reading ends a period.
        """
        if now.mono >= self.closes_s and not self.device_time:
            self._close_rows(now.mono, now.wall, now.mono)
        if now.mono >= self.sampled.mono + SAMPLE_S and self._is_holding:
            # A device that uploads late has yet to say what happened meanwhile.
            if self.device_time and now.wall - self.sampled.wall > now.mono - self.sampled.mono + CLOCK_JUMP_S:
                self.sampled = self.sampled._replace(mono=now.mono)
            else:
                self._mark_gap(now)
                self._sample(now, self._held(now.mono))
        closes_s, sample_s = inf if self.device_time else self.closes_s, self.sampled.mono + SAMPLE_S
        return sample_s if sample_s < closes_s and self._is_holding else closes_s

    def finish(self, now: Now) -> None:
        if any(signal.fresh for signal in self.columns):
            self._append(now)
        self.closes_s = inf

    def _close_rows(self, clock_s: float, wall_s: float, now_s: float) -> None:
        period_s = self.period_s or inf
        if self.device_time and self.closes_s < inf and not -IDLE_PERIODS < (clock_s - self.closes_s) / period_s < 1:
            # The device's clock jumped or it paused: end this row, and invent none for the time between.
            self.finish(Now(now_s, self.closes_s))
        while clock_s >= self.closes_s:
            ago_s = clock_s - self.closes_s
            self._append(Now(now_s if self.device_time else self.closes_s, wall_s - ago_s))
            self.idle_periods += 1
            self.closes_s = self.closes_s + period_s if self.idle_periods < IDLE_PERIODS else inf

    def _append(self, at: Now) -> None:
        values, fresh = [], []
        for signal in self.columns:
            values.append(signal.value if signal.fresh else signal.held(at.mono))
            fresh.append(signal.fresh)
            signal.fresh = False
        for signal in self._counters:
            signal.counter.end_row()
        if True in fresh or not all(map(isnan, values)):
            self._values.fromlist(values)
            self._fresh.extend(fresh)
            self._times.append(at.wall)
            self.sampled, self._sampled_values = at, values

    def _held(self, now_s: float) -> list[float]:
        return [signal.held(now_s) for signal in self.columns]

    def _sample(self, at: Now, values: list[float]) -> None:
        self._samples.append(len(self._times))
        self._values.fromlist(values)
        self._fresh.extend(bytes(len(values)))
        self._times.append(at.wall)
        self.sampled, self._sampled_values = at, values

    def _mark_gap(self, now: Now) -> None:
        """Since the last sample nothing is known of a value that has run out, nor of any if the clock has jumped."""
        if self.sampled.mono == -inf:
            return
        gap_s = now.wall - self.sampled.wall
        jumped = not self.device_time and gap_s > now.mono - self.sampled.mono + CLOCK_JUMP_S
        values = [nan] * len(self.columns) if jumped else self._held(self.sampled.mono + gap_s)
        if any(new != new and old == old for new, old in zip_longest(values, self._sampled_values, fillvalue=0.0)):
            self._sample(self.sampled, values)

    def _begin_run(self) -> None:
        self._values, self._fresh, self._times = array("d"), bytearray(), array("d")
        self._samples: list[int] = []

    def _end_run(self) -> None:
        if self._times:
            shape = len(self._times), len(self.columns)
            values, fresh = np.ndarray(shape, float, self._values), np.ndarray(shape, bool, self._fresh)
            is_row = np.ones(len(values), bool)
            if self._samples:
                is_row[self._samples] = False
            columns = [signal.column for signal in self.columns]
            self._runs.append(Rows(self.columns, columns, values, fresh, np.frombuffer(self._times), is_row))
            self._begin_run()

    @property
    def has_rows(self) -> bool:
        return bool(self._runs) or len(self._times) > len(self._samples)

    @property
    def waiting(self) -> float:
        """The rows and samples that have not been collected. After a change of the columns, more than any number."""
        return inf if self._runs else len(self._times)

    def collect(self) -> list[Rows]:
        self._end_run()
        runs, self._runs = self._runs, []
        return runs

    def _on_topics(self, filters: tuple[str, ...]) -> list[Signal]:
        return [signal for signal in self.columns if any(matches(each, signal.last_topic) for each in filters)]

    def take_notice(self, filters: tuple[str, ...], online: bool, now: Now) -> bool:
        """The devices on these topics have come online, or gone offline. True if that is news to this stream."""
        changed = [signal for signal in self._on_topics(filters) if (signal.cadence.cause == OFFLINE) == online]
        if online:
            for signal in changed:
                signal.cadence.come_online(now.mono)
        else:
            self._end_values(changed, now, offline=True)
        return bool(changed)

    def _end_values(self, ended: list[Signal], now: Now, offline: bool) -> None:
        for signal in ended:
            signal.end_value(now.mono, offline)
        if ended and self.sampled.mono > -inf and not self.device_time:
            self._sample(now, self._held(now.mono))

    def subtract_downtime(self, lost_s: float, now: Now, missed: bool) -> None:
        """The time since `lost_s` is nobody's silence, and makes no rows. Messages may have been `missed` in it."""
        if not self.device_time and self.closes_s < now.mono:
            self.finish(Now(self.closes_s, now.wall - (now.mono - self.closes_s)))
        if self.period_s and not self.device_time and now.mono > lost_s:
            self._backlog.expect(self.columns, now.mono - lost_s, now.mono)
        for signal in (each for each in self.roster.signals if each.in_rows or each.cadence.reports):
            signal.cadence.subtract(lost_s, now.mono)
            signal.counter.interrupt()
        if missed and now.mono - lost_s > SAMPLE_S and self.sampled.mono > -inf:
            self._sample(self.sampled, [nan] * len(self.columns))

    def state(self) -> Json:
        own = {"messages": self.messages, "closes_s": self.closes_s, "idle_periods": self.idle_periods}
        return self.roster.state() | own | {"sampled": list(self.sampled)}

    def restore(self, state: Json, shift_s: float, same_clock: bool) -> dict[str, Signal]:
        """`shift_s` moves the stored instants onto the present monotonic clock."""
        kept = self.roster.restore(state)
        self.columns = [signal for signal in self.roster.signals if signal.in_rows]
        self.messages, self.idle_periods = state["messages"], state["idle_periods"]
        self.sampled = Now(state["sampled"][0] + shift_s, state["sampled"][1])
        clock_shift_s = 0.0 if self.device_time else shift_s
        self.closes_s = state["closes_s"] + clock_shift_s if same_clock else inf
        for signal in kept.values():
            signal.shift(shift_s)
            signal.counter.at_s += clock_shift_s if same_clock else nan
        return kept

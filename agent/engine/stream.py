"""One stream, or one device of a fleet: its rows go from its aligner to its detector."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from math import inf
from typing import NamedTuple, cast

import msgspec
import numpy as np

from agent import config
from agent.align import Aligner, Rows
from agent.align.signal import Signal
from agent.detect import Change, Detector, Finding, Verdicts
from agent.detect.clock import local_s
from agent.detect.monitors.limit import Limit
from agent.detect.monitors.silent import Silent, allowed_s
from agent.detect.tuning import MINUTE_S
from agent.detect.verdicts import Kind
from agent.engine.recent import Recent
from agent.events import Json, Now
from agent.models.columns import Column, Flags, Floats

RECENT_ROWS, RECENT_DEVICE_ROWS = 1000, 200
MOST_WAITING_ROWS = 256  # beyond so many, a larger batch saves next to nothing
RESTART_S = 5.0  # a shorter pause between saving and restoring is a reload, in which nothing was missed


class Judged(NamedTuple):
    """A run of rows with the verdict on each."""

    stream: str
    columns: list[Column]
    times: Floats  # (n,)
    values: Floats  # (n, d), as are the next two
    expected: Floats
    spread: Floats
    score: Floats  # (n,), as are the next two
    alarm: Flags
    suspect: list[str]


class Stream:
    def __init__(self, block: str, device: str | None, agent: config.Config, tally: Counter[str]) -> None:
        self.block = block
        self.name = block if device is None else f"{block}:{device}"
        self.id_lengths: tuple[int, ...] = ()  # what tells it from a namesake, once it has been heard
        self.rows_deadline = f"{self.name}/rows"  # the name under which its aligner waits
        self.settings = agent.streams[block]
        self.timezone = agent.timezone
        self.aligner = Aligner(self.settings, agent.limits.categories, tally)
        self.detector: Detector | None = None
        self.signals: list[Signal] = []  # those of the detector's columns
        self.columns: list[Column] = []
        self.recent = Recent(0, 1)
        self.frozen = False
        self.silent = Silent(agent.timezone)
        self.limit = Limit(self.aligner.roster.signals)
        # Until a signal has been found under `topics`, `max_silence` waits for the topic itself.
        topics = self.settings.topics[:1] if self.settings.max_silence else ()
        self._stand_ins = [Signal(topic, config.Signal(topic=topic), self.settings, 0) for topic in topics]
        self.saved_s = -inf  # the epoch time of the checkpoint that it was restored from
        self.heard_s = 0.0  # its last reading, moved on by the time in which the agent was not listening
        self.revision = 0
        self._idle_rows = 0.0  # as of the last rows that were judged
        self.is_clock_doubted = False
        self.hint = ""  # why messages have not made rows
        self.unwatched: set[str] = set()  # restored signals that the present config drops, or has only as context

    @property
    def rows(self) -> int:
        return self.detector.rows if self.detector else 0

    @property
    def age_s(self) -> float:
        return self.detector.age_s if self.detector else 0.0

    @property
    def findings(self) -> dict[str, Finding]:
        return dict(self.detector.findings.items()) if self.detector else {}

    @property
    def armed(self) -> dict[str, list[str]]:
        """For each kind of alarm that could be raised now, the signals that it watches."""
        own = {
            "silent": [signal.name for signal in self.expected if allowed_s(signal) < inf],
            "limit": list(dict.fromkeys(each.signal.name for each in self.limit.thresholds)),
        }
        return (self.detector.armed if self.detector else {}) | {kind: names for kind, names in own.items() if names}

    @property
    def expected(self) -> list[Signal]:
        """The signals that have come, and those that must."""
        signals = self.aligner.roster.signals or self._stand_ins
        return [signal for signal in signals if signal.in_rows or signal.max_silence_s < inf]

    @property
    def has_been_heard(self) -> bool:
        return bool(self.aligner.messages) or any(signal.cadence.reports for signal in self.aligner.roster.signals)

    def is_young(self, signal: Signal) -> bool:
        """Whether it has had too little time for its levels to be judged."""
        return not (self.detector and signal in self.signals and self.detector.is_timed(self.signals.index(signal)))

    @property
    def phase(self) -> str:
        if self.frozen:
            return "frozen"
        if self.detector is None:
            return "waiting"
        return "warmup" if self.detector.progress < 1 else "watching"

    @property
    def can_wait(self) -> bool:
        """Whether judging its waiting rows now would move no alarm."""
        if not self.detector or not 0 < self.aligner.waiting <= self._idle_rows:
            return False
        return self.aligner.sampled.wall // MINUTE_S == self.detector.last_s // MINUTE_S

    def review_silence(self, now: Now, is_clock_doubted: bool) -> tuple[list[Signal], float]:
        """Returns the signals that have just fallen silent, and when it is next due."""
        self.aligner.note_cadences()
        self.is_clock_doubted = self.silent.is_clock_doubted = is_clock_doubted
        lapsed, due_s = self.silent.review(self.expected, now)
        if due_s < inf and any(signal.cadence.is_late(now.mono) for signal in self.aligner.columns):
            self.revision += 1  # so that a restart does not begin the wait again
        return lapsed, due_s

    def review_limits(self, now: Now) -> tuple[list[Finding | None], float]:
        """What has become of the `limit` alarm, and when it is next due."""
        self.limit.take(now)
        changes, self.limit.changes = self.limit.changes, []
        self.revision += len(changes)
        return changes, self.limit.due_s

    def finding(self, kind: str, now: Now) -> Finding | None:
        """The present one of `limit` or `silent`."""
        if kind == "limit":
            return self.limit.finding(now.mono)
        return self.silent.finding(self.expected, now) if self.silent.missing else None

    def subtract_downtime(self, lost_s: float, now: Now, missed: bool) -> None:
        self.aligner.subtract_downtime(lost_s, now, missed)
        self.silent.subtract_downtime(lost_s, now.mono)
        self.limit.subtract_downtime(lost_s, now.mono)
        self.heard_s += max(now.mono - max(lost_s, self.heard_s), 0)

    def correct_past(self, start_s: float, step_s: float) -> None:
        """The clock has been set, which shows that the agent was away for so much longer before `start_s`."""
        for signal in self.aligner.roster.signals:
            signal.cadence.move_past(start_s, -step_s)

    def resume_limit(self, record: Json | None, since: Now) -> None:
        """The alarm's `record` is newer than the stored values, and so outdates some of them."""
        for signal in self.limit.align_with(record, since):
            signal.forget_value()

    def judge(
        self, doubted_until_s: float, on_rows: Callable[[Judged], None] | None, silent: str
    ) -> list[tuple[float, str, Change]]:
        """Run the waiting rows through the detector. Returns each change after its time and the stream's name.

        The clock is in doubt up to that epoch time, and `silent` is the signal that a raised `silent` alarm names.
        """
        changes: list[tuple[float, str, Change]] = []
        for rows in self.aligner.collect():
            if not rows.columns:
                continue
            if self.frozen and (self.detector is None or self.detector.progress < 1):
                continue  # the warm-up pauses, as it must not end with nothing learned
            detector = self._detector_for(rows.signals, rows.columns)
            detector.clock.doubted_until_s = -inf if self.settings.device_time else doubted_until_s
            before = self.findings if on_rows else {}
            verdicts = detector.observe(rows.values, rows.fresh, rows.times, rows.is_row)
            changes += [(change.time, self.name, change) for change in verdicts.changes]
            if len(verdicts.score) < len(rows.times):
                rows = rows._replace(values=rows.values[rows.is_row], times=rows.times[rows.is_row])
            self.recent.add(rows.times, rows.values, verdicts)
            self._idle_rows = min(detector.idle_rows, MOST_WAITING_ROWS)
            # Time that passes with no news is not worth a write to an SD card.
            self.revision += bool(len(rows.times) or verdicts.changes)
            if on_rows and len(rows.times):
                on_rows(self._judged(rows, verdicts, before, silent))
        return changes

    def blank(self, wall_s: float, silent: str) -> Judged:
        """The verdict on a row that had no readings."""
        nothing = np.full((1, len(self.columns)), np.nan)
        rows = Rows(self.signals, self.columns, nothing, nothing > 0, np.array([wall_s]), np.ones(1, bool))
        return self._judged(rows, Verdicts(nothing, nothing, np.full(1, np.nan), []), self.findings, silent)

    def _judged(self, rows: Rows, verdicts: Verdicts, findings: dict[str, Finding], silent: str) -> Judged:
        suspects: list[str] = []
        for change in [*verdicts.changes, None]:
            suspect = next((finding.signal for finding in findings.values()), silent)
            suspects += [suspect] * ((change.row if change else len(rows.times)) - len(suspects))
            if change and change.finding:
                findings[change.kind] = change.finding
            elif change:
                findings.pop(change.kind, None)
        alarm = np.fromiter(map(bool, suspects), bool, len(suspects))
        parts = rows.times, rows.values, verdicts.expected, verdicts.spread, verdicts.score
        return Judged(self.name, rows.columns, *parts, alarm, suspects)

    def _detector_for(self, signals: list[Signal], columns: list[Column]) -> Detector:
        if self.detector is None or signals is not self.signals:
            self._reshape(columns, _sources(self.signals, self.columns, signals, columns))
            self.signals = signals
        assert self.detector
        return self.detector

    def _reshape(self, columns: list[Column], sources: list[int | None]) -> None:
        if self.detector:
            self.detector = self.detector.reshaped(columns, sources, self.settings)
        else:
            self.detector = Detector(columns, self.settings, self.timezone)
        self.columns, self.recent = columns, new_recent(len(columns), self.settings)

    def freeze(self, frozen: bool) -> None:
        self.frozen = frozen
        self.revision += 1
        if self.detector:
            self.detector.freeze(frozen)

    def can_accept(self, kind: str) -> bool:
        """Whether it has such an alarm, or has just had one."""
        if kind == "silent":
            return bool(self.silent.missing)
        return self.detector is not None and self.detector.incidents.has(kind, self.detector.last_s)

    def accept(self, kind: str, now: Now) -> list[str]:
        """Takes what that alarm has seen as normal. Returns what has changed, in sentences."""
        self.revision += 1
        if kind == "silent":
            return list(map(_retirement, self.silent.retire(self.expected, now)))
        checks = self.detector.accept(cast(Kind, kind)) if self.detector else []
        return [f"{name} ({check.kind}): {check.text}" for name, check in checks]

    def carry_on(self, newer: "Stream") -> None:
        """This is an older copy of the stream. Only what it had learned goes back; the present stays."""
        present = {signal.name: signal for signal in newer.aligner.roster.signals}
        for signal in self.aligner.roster.signals:
            if signal.name in present:
                signal.carry_on(present[signal.name])
        self.limit.restore(newer.limit.state(), 0.0)
        self.silent, self.heard_s = newer.silent, newer.heard_s
        self.revision = newer.revision + 1

    def reset(self, now: Now) -> None:
        self.silent.retire(self.expected, now)
        for signal in self.aligner.columns:
            signal.relearn()
        self.detector, self.signals, self.columns = None, [], []
        self.recent = Recent(0, 1)
        self.freeze(False)

    def states(self, now: Now) -> Json:
        """By section."""
        own = {
            "saved_at": list(now),
            "layout": _layout(self.settings),
            "clock": [self.settings.period and float(self.settings.period), self.settings.device_time],
            "timezone": self.timezone,
            "frozen": self.frozen,
            "id_lengths": list(self.id_lengths),
            "idle_s": now.mono - self.heard_s,
            "columns": [asdict(column) for column in self.columns],
        }
        models = self.detector.states() if self.detector else {}
        parts = {"signals": self.aligner.state(), "recent": self.recent.state(), "limit": self.limit.state()}
        return {"stream": own} | parts | models

    def restore(self, states: Json, now: Now) -> list[str]:
        """Carry on from a piece, which an older config may have written. Returns the signals whose models are lost."""
        own = states["stream"]
        saved_at = Now(*own["saved_at"])
        down_s = max(0.0, now.wall - saved_at.wall)
        same_clock = own["clock"] == [self.settings.period, self.settings.device_time]
        self.saved_s, shift_s = saved_at.wall, now.mono - saved_at.mono - down_s
        kept = self.aligner.restore(states["signals"], shift_s, same_clock)
        self.limit.restore(states.get("limit", {}), shift_s)
        watched = {name for name, signal in kept.items() if signal.is_expected}
        self.unwatched = {column["name"] for column in own["columns"]} - watched
        self.frozen, self.heard_s = own["frozen"], now.mono - own["idle_s"]
        self.id_lengths = tuple(own.get("id_lengths", ()))
        if down_s > RESTART_S:
            self.aligner.subtract_downtime(now.mono - down_s, now, missed=True)
            self.limit.subtract_downtime(now.mono - down_s, now.mono)
        signals = self.aligner.columns
        stored = [Column(**column) for column in own["columns"]]
        columns = [signal.column for signal in signals]
        sources = _sources([kept.get(column.name) for column in stored], stored, signals, columns)
        if "detector" in states and any(source is not None for source in sources):
            layout = msgspec.convert(own["layout"], config.Stream)
            unchanged = stored == columns and _layout(layout) == _layout(self.settings)
            settings = msgspec.structs.replace(self.settings, tsk=layout.tsk, fgri=layout.fgri)
            self.detector = Detector(columns if unchanged else stored, settings, self.timezone)
            self.detector.restore(states)
            self.detector.freeze(self.frozen)
            if shift_s := _offset_s(own.get("timezone", self.timezone), now) - _offset_s(self.timezone, now):
                self.detector.change_zone(shift_s)
            self.signals = signals
            if unchanged and sources == list(range(len(columns))):
                self.columns, self.recent = columns, new_recent(len(columns), self.settings)
                self.recent.restore(states["recent"])
            else:
                self._reshape(columns, sources)
        return [column.name for place, column in enumerate(stored) if place not in sources]


def _sources(
    old_signals: Sequence[Signal | None], old_columns: list[Column], signals: list[Signal], columns: list[Column]
) -> list[int | None]:
    """Each signal's old column, or None if it is new or has changed its type."""
    known = {(s, c.categorical): i for i, (s, c) in enumerate(zip(old_signals, old_columns, strict=True))}
    return [known.get((signal, column.categorical)) for signal, column in zip(signals, columns, strict=True)]


def _retirement(signal: Signal) -> str:
    is_required = signal.max_silence_s < inf and signal.tags is None
    return f"{signal.name} is not expected until it reports again{', or `max_silence` has passed anew' * is_required}."


def _offset_s(timezone: str, now: Now) -> float:
    return local_s(now.wall, timezone) - now.wall


def new_recent(width: int, settings: config.Stream) -> Recent:
    return Recent(width, RECENT_DEVICE_ROWS if settings.fleet else RECENT_ROWS)


def _layout(settings: config.Stream) -> Json:
    """The settings that size a detector's arrays."""
    layout: Json = msgspec.json.decode(msgspec.json.encode({"tsk": settings.tsk, "fgri": settings.fgri}))
    return layout

"""One stream's monitors. Each judges in turn, and passes what it has found at fault on to those after it."""

from typing import Any

import numpy as np

from agent import config
from agent.detect import tuning
from agent.detect.activity import QUARTER_S, Activity, Switches
from agent.detect.arrays import NOTHING, Sources, first
from agent.detect.channels import Channels
from agent.detect.clock import Clock
from agent.detect.diary import Diary
from agent.detect.incidents import Incidents, Report
from agent.detect.minutes import BLOCK
from agent.detect.monitors.cycle import Cycle
from agent.detect.monitors.deviation import Deviation
from agent.detect.monitors.duration import Duration
from agent.detect.monitors.load import Load
from agent.detect.monitors.monitor import Event, Monitor, RowMonitor, Setup, Steps
from agent.detect.monitors.pattern import Pattern
from agent.detect.monitors.stuck import Stuck
from agent.detect.monitors.timetable import Timetable
from agent.detect.timeline import Timeline
from agent.detect.tuning import MINUTE_S
from agent.detect.verdicts import Change, Check, Finding, Kind, Verdicts
from agent.models import fgri
from agent.models.columns import Column, Flags, Floats, Ints
from agent.models.state import State

# The plainest evidence comes first. A signal that one monitor has found at fault raises nothing in a later one.
MONITORS = Stuck, Duration, Cycle, Load, Timetable, Deviation, Pattern
LARGEST = 1e30  # beyond it a reading is a fault code, and its square would overflow
LONGEST_STEP_S = 3 * tuning.HOUR_S  # that a stream's age grows by between two samples
LOOK_AHEAD = 4096  # samples, so that the work of finding the end of a block does not grow with the batch
WARMUP_S = tuning.TIMED_DAYS * tuning.DAY_S
# The section that each monitor needs.
BASES = {"deviation": "tsk", "pattern": "fgri", "cycle": "time", "load": "time", "timetable": "time"}


class Batch:
    """The samples of one call, and what the monitors have made of them so far."""

    def __init__(self, times: Floats, ages: Floats, width: int) -> None:
        self.times, self.ages = times, ages
        self.doubted = np.zeros((len(times), width), bool)
        self.score = np.full(len(times), np.nan)
        self.events: list[tuple[int, int, Event]] = []  # by sample, and then by the monitor's place

    def run(self, monitor: Monitor, steps: Steps | None, samples: Ints, span: slice) -> None:
        """Each of the steps became known with one of the `samples`, which lie in the `span`."""
        faulty, before, start = monitor.episodes.flags.copy(), monitor.score, span.start
        if steps is not None:
            scores, events = monitor.judge(steps)
            if len(samples) < span.stop - start or not isinstance(monitor, RowMonitor):
                scores = np.append(before, scores)[samples.searchsorted(np.arange(start, span.stop), "right")]
            np.fmax(self.score[span], scores, out=self.score[span])
            for event in events:
                sample = int(samples[event.step])
                self.doubted[start:sample] |= faulty
                faulty[event.signal], start = event.finding is not None, sample
                self.events.append((sample, MONITORS.index(type(monitor)), event))
        elif before == before:
            np.fmax(self.score[span], before, out=self.score[span])
        if monitor.episodes.open:
            self.doubted[start : span.stop] |= faulty


class Detector:
    """Models and limits change only between blocks, so how samples are split across calls makes no difference."""

    def __init__(self, columns: list[Column], settings: config.Stream, timezone: str) -> None:
        self.columns, self.settings, self.clock = columns, settings, Clock(timezone)
        setup = Setup(columns, Channels(columns), settings, self.clock)
        self.stuck, self.duration, self.deviation, self.pattern = (
            Stuck(setup),
            Duration(setup),
            Deviation(setup),
            Pattern(setup),
        )
        self.timeline, self.switches, self.incidents = Timeline(len(columns)), Switches(columns), Incidents()
        self.diary = Diary(len(columns))
        self._lay_out_switches()
        self.rows, self.age_s, self.last_s = 0, 0.0, np.nan
        self.has_warmed_up = False

    def _lay_out_switches(self) -> None:
        setup = Setup(self.columns, Channels(self.columns, self.switches.flags), self.settings, self.clock)
        self.activity, self.cycle, self.load = Activity(setup.channels), Cycle(setup), Load(setup)
        self.timetable = Timetable(setup, self.switches)

    @property
    def monitors(self) -> tuple[Monitor, ...]:
        return self.stuck, self.duration, self.cycle, self.load, self.timetable, self.deviation, self.pattern

    @property
    def findings(self) -> dict[Kind, Finding]:
        return self.incidents.findings

    @property
    def descriptive(self) -> fgri.FGRI:
        return self.pattern.model

    def predictive_rules(self) -> dict[str, list[dict[str, Any]]]:
        return self.deviation.predictor.rules()

    @property
    def armed(self) -> dict[str, list[str]]:
        """For each kind of alarm that could be raised, the signals that it watches."""
        flags: dict[str, Flags] = {}
        for monitor in self.monitors:
            flags[monitor.kind] = flags.get(monitor.kind, np.False_) | monitor.armed
        return {
            kind: [self.columns[j].name for j in np.flatnonzero(each)] for kind, each in flags.items() if each.any()
        }

    @property
    def progress(self) -> float:
        """Through the warm-up. Without a set one, it ends when a relation or a level can first be judged."""
        if self.has_warmed_up and not self.settings.warmup:
            return 1.0
        return min(self.rows / self.settings.warmup if self.settings.warmup else self.age_s / WARMUP_S, 1.0)

    @property
    def idle_rows(self) -> float:
        """For so many more rows, nothing that is armed now can move an alarm before the present minute ends."""
        if self.pattern.armed.any() or not (rows := self.deviation.idle_rows):
            return 0
        if self.incidents.waiting or any(each.episodes.open for each in (self.stuck, self.deviation, self.pattern)):
            return 0
        rows = min(rows, float((self.stuck.limits.alarm - self.stuck.run).min()))
        return min(rows, self.settings.warmup - self.rows - 1) if self.settings.warmup else rows

    @property
    def nbytes(self) -> int:
        models = self.deviation.predictor.bank.nbytes + self.pattern.model.nbytes + self.diary.nbytes
        return models + sum(monitor.nbytes for monitor in self.monitors)

    def observe(self, values: Floats, fresh: Flags, times: Floats, is_row: Flags | None = None) -> Verdicts:
        """Judges and learns samples (n, d) at `times` in epoch seconds. Returns the verdicts on the rows among them.

        A value that is not `fresh` is being held. A sample that is no row only tells the time.
        """
        values = np.minimum(np.maximum(values, -LARGEST), LARGEST)
        steps_s = np.fmin(np.fmax(times - np.concatenate(((self.last_s,), times[:-1])), 0), LONGEST_STEP_S)
        batch, whole = Batch(times, self.age_s + steps_s.cumsum(), len(self.columns)), slice(0, len(times))
        samples = np.arange(len(times)) if is_row is None else np.flatnonzero(is_row)
        rows = whole if len(samples) == len(times) else samples
        steps = Steps(
            times[rows],
            batch.ages[rows],
            values[rows],
            fresh[rows].astype(float),
            np.zeros((len(samples), len(self.columns)), bool),
        )
        self._follow_labels()

        batch.run(self.stuck, steps if len(samples) else None, samples, whole)
        self._count_time(batch, values, fresh)
        if len(samples):
            # A value that has just frozen is left to `stuck`, which names the fault better.
            batch.run(self.deviation, steps._replace(doubted=batch.doubted[rows] | self.stuck.freezing), samples, whole)
            batch.run(self.pattern, steps._replace(doubted=batch.doubted[rows].copy()), samples, whole)
            expected, band = self.deviation.expected, self.deviation.band
            self.deviation.expected = self.deviation.band = self.stuck.freezing = NOTHING
            band[band > LARGEST] = np.nan
            self.has_warmed_up |= bool(not self.settings.warmup and self.deviation.has_been_armed)
        else:
            expected = band = steps.values
        self.rows, self.age_s, self.last_s = self.rows + len(samples), float(batch.ages[-1]), float(times[-1])
        changes = self._changes(batch, samples) if batch.events or self.incidents.open or self.incidents.waiting else []
        return Verdicts(expected, band, batch.score[rows], changes)

    def _count_time(self, batch: Batch, values: Floats, fresh: Flags) -> None:
        sound, start = np.where(batch.doubted, np.nan, values) if batch.doubted.any() else values, 0
        while start < len(values):
            ahead = slice(start, start + LOOK_AHEAD)
            trace = self.timeline.extend(batch.times[ahead], sound[ahead], fresh[ahead], BLOCK * MINUTE_S)
            span, steps, samples = slice(start, start + len(trace.times) - 1), None, np.zeros(0, np.intp)
            if trace.passes(MINUTE_S):
                edges, samples, minutes, readings = trace.minutes()
                steps = Steps(edges, edges, minutes, readings, np.zeros(minutes.shape, bool))
            batch.run(self.duration, steps, start + samples, span)
            if len(self.activity.channels):
                edges, samples, shares, starts, levels = self.activity.quarters(trace, self.switches)
                for monitor, series in (self.cycle, shares), (self.load, levels), (self.timetable, shares):
                    steps = Steps(edges, edges, series, starts, batch.doubted[start + samples]) if len(edges) else None
                    is_blind = monitor is self.timetable and batch.times[start] <= self.clock.doubted_until_s
                    batch.run(monitor, None if is_blind else steps, start + samples, span)
            if trace.passes(BLOCK * MINUTE_S) and not self.duration.frozen:
                is_sound = ~batch.doubted[span.stop - 1]
                self.diary.note(self.timeline.time_s, self.duration.minutes.values, self.cycle, is_sound)
                minutes = self.duration.minutes.values[-tuning.SWITCHING_MINUTES :].astype(float)
                if (moved := self.switches.calibrate(minutes, self.duration.minutes.step, is_sound)).any():
                    self._count_anew(moved)
                self._follow_switches()
            start = span.stop

    def _count_anew(self, signals: Flags) -> None:
        """Starts and shares that were counted under another threshold say nothing about those to come."""
        old, self.cycle = self.cycle, Cycle(Setup(self.columns, self.cycle.channels, self.settings, self.clock))
        self.cycle.inherit(old, [None if is_new else j for j, is_new in enumerate(signals.tolist())])

    def _follow_labels(self) -> None:
        """A state has a channel for each label, and labels come at any time."""
        if self.duration.channels.counts != self.duration.channels.wanted():
            old, self.duration = (
                self.duration,
                Duration(Setup(self.columns, Channels(self.columns), self.settings, self.clock)),
            )
            self.duration.inherit(old, range(len(self.columns)))
            self._follow_switches()

    def _follow_switches(self) -> None:
        if self.activity.channels.counts != self.activity.channels.wanted(self.switches.flags):
            self._inherit_switches(self, range(len(self.columns)))

    def _inherit_switches(self, old: "Detector", sources: Sources) -> None:
        activity, cycle, load, timetable = old.activity, old.cycle, old.load, old.timetable
        self._lay_out_switches()
        self.activity.inherit(activity, self.activity.channels.sources(activity.channels, sources))
        self.cycle.inherit(cycle, sources)
        self.load.inherit(load, sources)
        self.timetable.inherit(timetable, sources)

    def _changes(self, batch: Batch, rows: Ints) -> list[Change]:
        """The monitors' events in order of time, as changes of the alarms."""
        incidents = self.incidents
        changes: list[Change] = []

        def note(kind: Kind | None, sample: int, reason: str = "") -> None:
            if kind:
                finding = incidents.findings.get(kind)
                if finding and changes and changes[-1][1:3] == (batch.times[sample], kind) and changes[-1].finding:
                    reason = changes.pop().reason and reason  # signals that fail together are named together
                changes.append(
                    Change(int(rows.searchsorted(sample)), float(batch.times[sample]), kind, finding, reason)
                )

        def release(before: int) -> None:
            if incidents.waiting and (sample := first(batch.times[:before] >= incidents.due_s)) < before:
                for waiting in incidents.waiting:
                    note(incidents.report(waiting, float(batch.times[sample])), sample)

        for kind in [kind for kind, incident in incidents.open.items() if not incident.episodes]:
            del incidents.open[kind]
            note(kind, 0, "recovered")
        for sample, place, event in sorted(batch.events, key=lambda found: found[:2]):
            release(sample)
            monitor, time = MONITORS[place], float(batch.times[sample])
            key = [monitor.name, self.columns[event.signal].name]
            if event.finding and event.move == "ongoing":
                note(incidents.follow(key, event.finding), sample, event.move)
            elif event.finding and (event.is_gross or not incidents.is_adopted(key, time)):
                report = Report(monitor.kind, key, event.finding, event.episode.way, event.is_gross)
                note(incidents.report(report, time), sample)
            elif not event.finding:
                note(incidents.end(key, time, event.episode, event.move == "recovered"), sample, event.move)
        release(len(batch.times))
        return changes

    def accept(self, kind: Kind) -> list[tuple[str, Check]]:
        """Takes what that alarm has seen as normal. Returns each signal concerned, with the check as it now is."""
        monitors, places = {each.name: each for each in self.monitors}, {c.name: j for j, c in enumerate(self.columns)}
        keys = [
            (monitors[name], places[signal])
            for name, signal in self.incidents.take(kind, self.last_s)
            if signal in places
        ]
        for monitor, signal in keys:
            self.diary.accepted_s[signal] = self.last_s
            if signal not in monitor.episodes.open:
                monitor.pardon(signal)
            elif not self.incidents.host([monitor.name, self.columns[signal].name]):
                monitor.accept(signal, self.last_s)
        checks = ((self.columns[signal].name, monitor.check(signal, self.last_s)) for monitor, signal in keys)
        return [(name, check) for name, check in checks if check]

    def is_timed(self, signal: int) -> bool:
        """Whether it has been seen for long enough to be judged in time."""
        own = self.duration.channels.of(signal)
        return bool((self.duration.history.age[own] * MINUTE_S >= WARMUP_S).any())

    def checks(self, signal: int, now_s: float) -> list[Check]:
        found = (monitor.check(signal, now_s) for monitor in self.monitors) if self.columns[signal].watched else ()
        return [check for check in found if check]

    def change_zone(self, shift_s: float) -> None:
        """The plant keeps its hours, but they now read `shift_s` earlier. TSK goes on with the old ones."""
        self.deviation.predictor.shift_s += shift_s
        self.timetable.shift(round(shift_s / QUARTER_S))
        self.pattern.forget_clock()

    def freeze(self, frozen: bool) -> None:
        for monitor in self.monitors:
            monitor.frozen = frozen

    def reshaped(self, columns: list[Column], sources: Sources, settings: config.Stream) -> "Detector":
        """A detector of other signals or settings. This one is used up."""
        self._follow_labels()
        new = Detector(columns, settings, self.clock.timezone)
        for part in "timeline", "switches", "diary", "stuck", "duration", "deviation", "pattern":
            getattr(new, part).inherit(getattr(self, part), sources)
        new._inherit_switches(self, sources)
        new.rows, new.age_s, new.last_s, new.has_warmed_up = self.rows, self.age_s, self.last_s, self.has_warmed_up
        new.incidents = self.incidents
        new._keep_incidents({self.columns[was].name: j for j, was in enumerate(sources) if was is not None})
        return new

    def _keep_incidents(self, places: dict[str, int]) -> None:
        """Follows each signal to its present place. An alarm ends with its suspect; the others can raise a new one."""
        monitors = {monitor.name: monitor for monitor in self.monitors}

        def renamed(key: list[str]) -> list[str] | None:
            is_open = key[1] in places and places[key[1]] in monitors[key[0]].episodes.open
            return [key[0], self.columns[places[key[1]]].name] if is_open else None

        for incident in self.incidents.open.values():
            suspect = places.get(incident.finding.signal)
            if suspect is None or not self.columns[suspect].watched:
                for name, signal in filter(renamed, incident.episodes):
                    monitors[name].episodes.close(places[signal])
            incident.episodes = list(filter(None, map(renamed, incident.episodes)))
            incident.members += [key for key in incident.episodes if key not in incident.members]
            incident.prime = renamed(incident.prime) or incident.prime
        waiting = ((each, renamed(each.key)) for each in self.incidents.waiting)
        self.incidents.waiting = [each._replace(key=key) for each, key in waiting if key]

    def states(self) -> State:
        """By section."""
        self._follow_labels()
        own = {"rows": self.rows, "age_s": self.age_s, "last_s": self.last_s, "has_warmed_up": self.has_warmed_up}
        time = {"timeline": self.timeline.state(), "switches": self.switches.state(), "activity": self.activity.state()}
        models = {
            "tsk": self.deviation.predictor.state(),
            "fgri": self.pattern.model.state(),
            "diary": self.diary.state(),
        }
        monitors = {monitor.name: monitor.state() for monitor in self.monitors}
        return {"detector": own | {"incidents": self.incidents.state()}, "time": time} | models | monitors

    def restore(self, states: State) -> None:
        """Into a new detector. A model or monitor whose section is absent warms up alone."""
        own = states["detector"]
        self.rows, self.age_s, self.last_s, self.has_warmed_up = (
            own[key] for key in ("rows", "age_s", "last_s", "has_warmed_up")
        )
        self.incidents.restore(own["incidents"])
        if time := states.get("time"):
            self.timeline.restore(time["timeline"])
            self.switches.restore(time["switches"])
            self._lay_out_switches()
            self.activity.restore(time["activity"])
        if "diary" in states:
            self.diary.restore(states["diary"])
        if "tsk" in states:
            self.deviation.predictor.restore(states["tsk"])
        if "fgri" in states:
            self.pattern.restore_model(states["fgri"])
        for monitor in self.monitors:
            if monitor.name in states and BASES.get(monitor.name, "detector") in states:
                monitor.restore(states[monitor.name])
            elif isinstance(monitor, RowMonitor):
                monitor.begin_at(self.rows, self.age_s)
        self._keep_incidents({column.name: j for j, column in enumerate(self.columns)})

"""Weeks in the life of simulated equipment that wanders, switches and spikes, read at any pace."""

from dataclasses import dataclass, field
from math import exp, inf
from typing import NamedTuple

import numpy as np

from agent import config
from agent.detect import Detector
from agent.models.columns import Column
from tests.detect.plants import MONDAY_S, accept

MINUTE, HOUR, DAY = 60, 3600, 86400


class Fault(NamedTuple):
    name: str
    start_s: float
    length_s: float
    size: float = 1.0

    @property
    def end_s(self):
        return self.start_s + self.length_s

    def covers(self, t):
        return (t >= self.start_s) & (t < self.end_s)


def during(faults, name, t):
    """The size of the faults of this name at each time."""
    return sum((fault.size * fault.covers(t) for fault in faults if fault.name == name), 0.0 * t)


def wander(rng, t, period_s):
    knots = np.arange(0, 80 * DAY, period_s)
    return np.interp(t, knots, rng.normal(size=len(knots)))


def uses(rng, t, a_day, minutes):
    """Whether something that people use in the daytime is in use."""
    starts = np.sort(rng.integers(0, 80, 80 * a_day) * DAY + rng.uniform(7, 22, 80 * a_day) * HOUR)
    ends = np.maximum.accumulate(starts + MINUTE * rng.uniform(*minutes, len(starts)))
    return t < np.append(0, ends)[starts.searchsorted(t, "right")]


def freezer(rng, t, faults):
    """A thermostat, with a defrost each night. Faults: dead, nonstop (it has lost its gas) and short-cycling."""
    now, degrees, running, defrost_s, knots = 0.0, -19.0, False, 3.0 * HOUR, []
    while now <= t[-1] + HOUR:
        knots.append((now, degrees, running))
        fault = next((fault.name for fault in faults if fault.covers(now)), None)
        if fault in ("dead", "nonstop"):
            knots[-1] = now, degrees, fault == "nonstop"
            now, degrees = now + 10 * MINUTE, degrees + (10 * (fault == "dead") - 8 - degrees) * (1 - exp(-1 / 18))
        elif now >= defrost_s and not running:
            now, degrees, running, defrost_s = now + 20 * MINUTE, -11.0, True, (now // DAY + 1) * DAY + 3 * HOUR
        else:
            target = (-21 if running else -18) + rng.normal(0, 0.1)
            minutes = (6 if running else 10) * min(abs(target - degrees), 3) + 1.5 * max(degrees + 18, 0)
            minutes *= rng.uniform(0.9, 1.1) / (6 if fault == "short-cycling" else 1)
            now, degrees, running = now + MINUTE * max(minutes, 1), target, not running
    times, degrees, running = np.array(knots).T
    watts = running[times.searchsorted(t, "right") - 1] * (85 + 2 * wander(rng, t, 10 * MINUTE)) + 1
    return [Column("freezer", "°C"), Column("power", "W")], [np.interp(t, times, degrees).round(1), watts.round()]


def room(rng, t, faults):
    """A heated room with a probe and its twin. Fault: hot."""
    air = 21 + 0.8 * np.sin(t * 2 * np.pi / DAY) + 0.3 * wander(rng, t, 5 * HOUR) + 9 * during(faults, "hot", t)
    probes = [(air + 0.04 * wander(rng, t, 2 * MINUTE)).round(2) for _ in range(2)]
    return [Column("air", "°C"), Column("twin", "°C")], probes


def water(rng, t, faults):
    """A meter that is at rest but for taps and showers. Fault: leak."""
    flow = (uses(rng, t, 20, (0.5, 4)) | uses(rng, t, 2, (5, 12))) * (8 + wander(rng, t, MINUTE).clip(-2, 2))
    flow += during(faults, "leak", t) * (1.5 + 0.05 * wander(rng, t, MINUTE))
    return [Column("flow", "l/min")], [flow.round(2)]


def gate(rng, t, faults):
    """Fault: open."""
    is_open = uses(rng, t, 8, (1, 6)) | (during(faults, "open", t) > 0)
    return [Column("gate", labels=["shut", "open"])], [is_open * 1.0]


def kitchen(rng, t, faults):
    """A plug with a kettle on it. Fault: unplugged, which keeps it from being used."""
    is_on = uses(rng, t, 3, (2, 4)) & (during(faults, "unplugged", t) == 0)
    volts = 231 + 2 * wander(rng, t, HOUR) + 0.3 * wander(rng, t, 20) - 3 * is_on
    watts = is_on * volts**2 / 26
    return [Column("power", "W"), Column("current", "A")], [watts.round(), (watts / volts).round(3)]


def fan(rng, t, faults):
    """A timer runs it from 07:00 to 18:00 on weekdays. Faults: off, and on."""
    is_on = (t % DAY >= 7 * HOUR) & (t % DAY < 18 * HOUR) & (t // DAY % 7 < 5)
    is_on = is_on & (during(faults, "off", t) == 0) | (during(faults, "on", t) > 0)
    return [Column("fan", "W")], [(is_on * (400 + 8 * wander(rng, t, 3 * MINUTE))).round()]


def pump(rng, t, faults):
    """Flow and pressure follow a speed that wanders. Faults: clogged, and frozen (the pressure sensor)."""
    speed = 1500 + 150 * wander(rng, t, 20 * MINUTE).clip(-2, 2)
    noise = [wander(rng, t, 30) for _ in range(3)]
    flow = speed / 30 * (1 - 0.4 * during(faults, "clogged", t)) + 0.2 * noise[0]
    pressure = np.where(during(faults, "frozen", t) > 0, 2.201, (speed / 1000) ** 2 + 0.02 * noise[1])
    columns = [Column("speed", "rpm"), Column("flow", "l/min"), Column("pressure", "bar")]
    return columns, [(speed + 5 * noise[2]).round(), flow.round(2), pressure.round(3)]


def shifts(rng, t, faults):
    """A pump that runs from 06:00 to 18:00. Fault: clogged."""
    columns, series = pump(rng, t, faults)
    return columns, [each * (t % DAY // (6 * HOUR) % 3 > 0) for each in series]


def meter(rng, t, faults):
    """A total that only ever rises, and a battery that slowly runs down."""
    total = np.cumsum(np.diff(t, prepend=0) / HOUR * (0.1 + 2 * uses(rng, t, 6, (10, 60))))
    return [Column("energy", "kWh"), Column("battery", "%")], [total.round(1), (100 - t / (3 * DAY)).round()]


@dataclass
class Alarm:
    """Its times count from the start of the plant's life."""

    kind: str
    raised_s: float
    findings: list = field(default_factory=list)
    cleared_s: float = inf
    reason: str = ""

    @property
    def text(self):
        return self.findings[0].text


class Watch:
    """A plant's life, and a detector that is shown it bit by bit. A `pace_s` of None reports only changes."""

    def __init__(self, plant, days, faults=(), seed=0, pace_s=MINUTE, signals=slice(None), **settings):
        self.t = np.arange(0, days * DAY, pace_s or 5.0)
        columns, series = plant(np.random.default_rng(seed), self.t, faults)
        self.columns, self.values = columns[signals], np.column_stack(series[signals])
        self.fresh = np.ones(self.values.shape, bool)
        if pace_s is None:
            self.fresh[1:] = self.values[1:] != self.values[:-1]
            kept = self.fresh.any(axis=1) | (self.t % (5 * MINUTE) == 0)  # the engine samples a quiet stream too
            self.t, self.values, self.fresh = self.t[kept], self.values[kept], self.fresh[kept]
        self.detector = Detector(self.columns, config.Stream(**settings), "UTC")
        self.alarms, self._done = [], 0

    def until(self, time_s=inf):
        """All the alarms so far."""
        part, self._done = slice(self._done, self.t.searchsorted(time_s)), self.t.searchsorted(time_s)
        fresh = self.fresh[part]
        for change in self.detector.observe(self.values[part], fresh, MONDAY_S + self.t[part], fresh.any(1)).changes:
            alarm = next((a for a in self.alarms if a.kind == change.kind and a.cleared_s == inf), None)
            if not alarm:
                self.alarms.append(alarm := Alarm(change.kind, change.time - MONDAY_S))
            if change.finding:
                alarm.findings.append(change.finding)
            else:
                alarm.cleared_s, alarm.reason = change.time - MONDAY_S, change.reason
        return self.alarms

    def accept(self):
        accept(self.detector)
        for alarm in self.alarms:
            alarm.cleared_s = min(alarm.cleared_s, self.t[self._done - 1])


def watch(*arguments, **settings):
    return Watch(*arguments, **settings).until()

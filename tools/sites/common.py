"""What the simulated sites share: calendar, weather, fault plan, simple physics and MQTT senders.

A site is a module with GROUPS and simulate(seed, faults, days, only). Time is counted in steps of 10 seconds from
midnight of day 0, a Monday, and the site's clock is UTC until the clocks change. A series holds one value for each
step. Every random stream has its own name, so a group's messages do not depend on which other groups are simulated, and
the healthy and the faulty run of a seed differ only by the faults.
"""

import json
import math
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

STEP_S = 10
MINUTE, HOUR, DAY = 6, 360, 8640  # in steps
FIRST_FAULT_DAY, LAST_FAULT_DAY = 22, 54

Series = NDArray[Any]
Values = Series | float  # a series or a constant
Mask = Series | bool
Steps = NDArray[np.int64]
Range = tuple[float, float]  # to draw from
Message = tuple[float, str, str, bool]  # epoch seconds, topic, payload, retain
Excuse = tuple[str, float, float, str]  # group, start, end, why: an alarm here is not a false one


@dataclass(frozen=True)
class Kind:
    """A fault before it is given a time."""

    group: str
    what: str
    hour: Range  # the time of day at which it begins
    length_h: Range
    deadline_h: float  # about 1.5 times what a well-chosen rule needs: a threshold, a duration and perhaps the clock
    grace_h: float  # how long after the end the readings are still abnormal
    steady: bool = True  # the readings show it the whole time, so an alarm should stay raised until the end
    weekdays: tuple[int, ...] = (0, 1, 2, 3, 4, 5, 6)  # on which it may begin; 0 is Monday
    repeats: str = ""  # the fault that it follows by five days or more
    also: tuple[str, ...] = ()  # other groups that it disturbs


@dataclass(frozen=True)
class Fault:
    name: str
    group: str
    words: tuple[str, ...]  # an alarm is about this device if one of these occurs in its stream or signal names
    start: float  # epoch seconds; when it first shows, if that waits for the device to run
    end: float
    deadline_s: float
    grace_s: float
    also: tuple[str, ...]
    steady: bool
    what: str


@dataclass
class Site:
    messages: list[Message]  # sorted by time
    start: float
    faults: list[Fault]
    excused: list[Excuse]


def at(day: float, hour: float = 0) -> int:
    return int(day * DAY + hour * HOUR)


def whole(x: Values) -> Series:
    return np.rint(x).astype(int)


def lag(series: Values, seconds: float) -> Series:
    """Follow a series with a first-order delay. The past is summed in doubling strides."""
    x, keep, stride = np.asarray(series, float), math.exp(-STEP_S / seconds), 1
    y = (x - x[0]) * (1 - keep)
    while keep > 1e-9:
        y[stride:] += keep * y[:-stride]
        stride, keep = 2 * stride, keep * keep
    return np.asarray(x[0] + y)


def total(per_hour: Values, reset: Mask = False) -> Series:
    """The running sum of a rate, which starts again wherever `reset` is true."""
    summed = np.cumsum(per_hour) / HOUR
    return np.asarray(summed - summed[np.maximum.accumulate(np.arange(len(summed)) * reset)])


def regulate(
    on_at: Values, off_at: Values, push: Values, drift: Values, leak: Values = 0, floor: float = -273
) -> tuple[Series, Series]:
    """A two-point controller on dx/dt = push·on + drift − leak·x, with t in hours. Returns x and on."""
    columns = [x.tolist() for x in np.broadcast_arrays(on_at, off_at, push, drift, leak)]
    x, on, values, calls = columns[1][0], False, [], []
    for start, stop, pushed, drifted, leaked in zip(*columns, strict=True):
        on = (x - (stop if on else start)) * (stop - start) < 0
        x = max(floor, x + (pushed * on + drifted - leaked * x) / HOUR)
        values.append(x)
        calls.append(on)
    return np.array(values), np.array(calls)


def on_change(heartbeat_s: int, *watched: tuple[Series, float]) -> Steps:
    """The steps at which a device reports: when one of (series, threshold) has moved that far, or on its heartbeat."""
    steps, beat, pairs = [0], heartbeat_s // STEP_S, [(x.astype(float), by) for x, by in watched]
    while (last := steps[-1]) < len(pairs[0][0]):
        moved = np.flatnonzero(sum(abs(x[last : last + beat] - x[last]) >= by for x, by in pairs))
        steps.append(last + (int(moved[0]) if len(moved) else beat))
    return np.array(steps[:-1])


def _are_clear(kind: Kind, span: tuple[int, int], other: Kind, other_span: tuple[int, int]) -> bool:
    """Faults that touch the same group leave two calm days between them."""
    return (
        {kind.group, *kind.also}.isdisjoint({other.group, *other.also})
        or span[1] + at(2, kind.grace_h) <= other_span[0]
        or other_span[1] + at(2, other.grace_h) <= span[0]
    )


class World:
    """One run of one site. Each device reads the calendar, the weather and its faults here, and adds its messages."""

    def __init__(
        self,
        seed: int,
        days: int,
        first_day: str,
        celsius: Range,
        season: Range = (0.2, 0.2),
        clock_change: tuple[int, int] = (0, 0),
    ) -> None:
        """`celsius` is the mean outdoor temperature and `season` the sun's mean height, on day 0 and on day 56.

        The height is a sine, and 0 at an equinox. `clock_change` is a day, and the hours that the clocks gain at 02:00.
        """
        if seed < 0 or not 1 <= days <= 112:
            raise ValueError("expected a seed of 0 or more, and 1 to 112 days")
        self.seed, self.days, self.n = seed, days, days * DAY
        self.start = float(np.datetime64(first_day, "s").astype(int))
        self.step = np.arange(self.n)
        self.clocks_change_at, self.clocks_gain = at(clock_change[0], 2), clock_change[1] * HOUR
        self.local = self.step + self.clocks_gain * (self.step >= self.clocks_change_at)
        self.day, self.hour = self.local // DAY, self.local % DAY / HOUR
        self.broker_down: Mask = False
        self.messages: list[Message] = []
        self.excused: list[Excuse] = []
        self.plan: dict[str, tuple[int, int]] = {}
        self.shown: dict[str, int] = {}

        cloud = np.clip(0.5 + 0.33 * self.wander("fronts", 20), 0, 1)
        clear = 1 / (1 + np.exp(4 * (self.wander("clouds", 0.3) + 5 * (cloud - 0.5)).clip(-9, 9)))
        solar_hour, mean_height = self.step % DAY / HOUR, np.interp(self.step, (0, 56 * DAY), season)
        height = np.maximum(mean_height + 0.6 * np.cos(2 * np.pi * (solar_hour - 12.5) / 24), 0)
        swing = (6.5 - 4.5 * lag(cloud, 9000)) * np.cos(2 * np.pi * (solar_hour - 15) / 24)
        self.sun = height * (230 + 800 * clear)  # W/m²
        self.rain = np.maximum(self.wander("showers", 2) + 6 * (cloud - 0.9), 0)  # mm/h
        self.outdoor = np.interp(self.step, (0, 56 * DAY), celsius) + 2.5 * self.wander("air", 50) + swing
        self.mains = 231 + 1.6 * self.wander("grid", 2) + self.noise("mains", 0.5)

    # Chance

    def rng(self, name: str) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def pick(self, name: str, low: float, high: float) -> float:
        return float(self.rng(name + " setting").uniform(low, high))

    def daily(self, name: str, low: float, high: float) -> Series:
        """A value that is drawn afresh each midnight."""
        return self.rng(name + " daily").uniform(low, high, self.day[-1] + 1)[self.day]

    def noise(self, name: str, sd: float) -> Series:
        return self.rng(name + " noise").normal(0, sd, self.n)

    def wander(self, name: str, hours: float) -> Series:
        """A slow random drift with unit variance that forgets its past in so many hours."""
        stride = 5 * MINUTE
        kicks, memory = self.rng(name + " drift").normal(size=self.n // stride + 1), hours * HOUR / stride
        drift = lag(np.r_[0, kicks], memory * STEP_S) * math.sqrt(2 * memory)
        return np.interp(self.step, np.arange(len(drift)) * stride, drift)

    def between(self, hour: Values, until: Values) -> Series:
        return (self.hour >= hour) & (self.hour < until)

    def pulses(self, name: str, starts: Iterable[int], minutes: Range, height: Range = (1, 1)) -> Series:
        """The sum of one pulse for each start."""
        r, x = self.rng(name + " pulses"), np.zeros(self.n)
        for i in starts:
            x[i : i + max(1, int(r.uniform(*minutes) * MINUTE))] += r.uniform(*height)
        return x

    def now_and_then(self, name: str, per_hour: Values, minutes: Range) -> Series:
        """True during events that begin at random, at a rate that may be a series."""
        starts = np.flatnonzero(self.rng(name + " events").random(self.n) * HOUR < per_hour)
        return self.pulses(name, starts, minutes) > 0

    # Faults

    def plan_faults(self, kinds: Mapping[str, Kind], holiday: int = -1) -> None:
        """Give each fault its time. None begins within a day of the holiday, when its device may be idle."""
        r, names = self.rng("faults"), list(kinds)
        plan: dict[str, tuple[int, int]] = {}
        while len(plan) < len(names):
            kind = kinds[name := names[len(plan)]]
            day = int(r.integers(FIRST_FAULT_DAY, LAST_FAULT_DAY + 1))
            start = at(day, r.uniform(*kind.hour))
            start -= self.clocks_gain * (start >= self.clocks_change_at)
            span = start, start + at(0, r.uniform(*kind.length_h))
            if (
                day % 7 in kind.weekdays
                and abs(day - holiday) > 1
                and span[1] <= at(LAST_FAULT_DAY + 1)
                and (not kind.repeats or start >= plan[kind.repeats][1] + at(5))
                and all(_are_clear(kind, span, kinds[other], plan[other]) for other in plan)
            ):
                plan[name] = span
            elif r.random() < 0.005:  # there may be no room left: begin again
                plan = {}
        self.plan = plan

    def fault(self, name: str, shows: Mask = True) -> Series:
        """True while the fault lasts. It begins at the first step of its planned time at which `shows` is true."""
        start, end = self.plan.get(name, (0, 0))
        lasts = (self.step >= start) & (self.step < end)
        self.shown[name] = int(next(iter(np.flatnonzero(lasts & shows)), self.n))
        return lasts & (self.step >= self.shown[name])

    def creep(self, name: str, days: float) -> Series:
        """Rises from 0 to 1 in so many days of a fault, and is 0 again after the repair."""
        lasts = self.fault(name)
        return np.asarray(lasts * np.minimum(np.cumsum(lasts) / at(days), 1))

    def freeze(self, name: str, values: Series) -> Series:
        lasts = self.fault(name)
        return np.where(lasts, values[lasts.argmax()], values)

    def excuse(self, group: str, start: int, end: int, why: str) -> None:
        """Between these steps a healthy device does what nothing before could have foretold."""
        self.excused.append((group, self.epoch(start), self.epoch(end), why))

    # Senders

    def epoch(self, step: int) -> float:
        return self.start + step * STEP_S

    @cached_property
    def clock(self) -> Series:
        """Local time in ISO 8601, without a zone."""
        return np.datetime_as_string((self.start + self.local * STEP_S).astype("datetime64[s]"))

    def every(self, name: str, period_s: int, *switches: Series) -> Steps:
        """An even beat, and the steps at which one of the switches changes."""
        period = period_s // STEP_S
        beat = np.arange(self.rng(name + " beat").integers(period), self.n, period)
        return np.unique(np.concatenate([beat, *(np.flatnonzero(x[1:] != x[:-1]) + 1 for x in switches)]))

    def send(self, steps: Steps, topic: str, payload: Any, gone: Mask = False, loss: float = 0.002) -> None:
        """The payload is a series or a constant, sent bare, or a nested dict of them, sent as JSON."""
        heard = (self.rng(topic + " loss").random(self.n) > loss) & np.logical_not(gone | self.broker_down)
        steps, delay_s = steps[heard[steps]], self.pick(topic + " delay", 1, 2)
        encode = json.JSONEncoder(separators=(",", ":")).encode if isinstance(payload, dict) else str
        pairs = zip(steps.tolist(), self._values(steps, payload), strict=True)
        self.messages += [(self.epoch(i) + delay_s, topic, encode(value), False) for i, value in pairs]

    def _values(self, steps: Steps, payload: Any) -> list[Any]:
        if not isinstance(payload, dict):
            return list(np.broadcast_to(payload, self.n)[steps].tolist())
        columns = [self._values(steps, field) for field in payload.values()]
        return [dict(zip(payload, row, strict=True)) for row in zip(*columns, strict=True)]

    def send_bare(self, steps: Steps, prefix: str, fields: Mapping[str, Any], gone: Mask = False) -> None:
        for name, values in fields.items():
            self.send(steps, f"{prefix}/{name}", values, gone)

    def connect(self, topic: str, online: str = "online", offline: str = "offline", off: Mask = False) -> Series:
        """Send a Wi-Fi device's notices, and return when it is gone: while off, and briefly about twice a month."""
        gone = self.now_and_then(topic, 1 / 360, (0.5, 2)) | off
        for count, i in enumerate(np.flatnonzero(np.diff(gone, prepend=True)).tolist()):
            self.messages.append((self.epoch(i), topic, offline if gone[i] else online, count == 0))
        return gone

    def zigbee(self, name: str, steps: Steps, fields: Mapping[str, Any]) -> None:
        """A battery device behind Zigbee2MQTT."""
        topic = f"zigbee2mqtt/{name}"
        link = whole(self.pick(name + " link", 60, 150) + self.noise(name + " link", 9))
        battery = whole(self.pick(name + " cell", 80, 100) - self.day / 12)
        self.messages.append((self.start, topic + "/availability", '{"state":"online"}', True))
        self.send(steps, topic, {**fields, "battery": battery, "linkquality": link}, loss=0.01)

    def tasmota(self, name: str, watts: Series, factor: float, probes: Mapping[str, Any] | None = None) -> None:
        """A Tasmota power meter, which reports every five minutes and when its load switches."""
        volts = self.mains - watts / 1500
        energy = {
            "Total": np.round(self.pick(name + " total", 200, 900) + total(watts / 1000), 3),
            "Today": np.round(total(watts / 1000, reset=self.hour == 0), 3),
            "Power": whole(watts),
            "Factor": np.where(watts > 0, factor, 0),
            "Voltage": whole(volts),
            "Current": np.round(watts / volts / factor, 3),
        }
        gone = self.connect(f"tele/{name}/LWT", "Online", "Offline")
        payload = {"Time": self.clock, "ENERGY": energy, **(probes or {})}
        self.send(self.every(name, 300, watts > 50), f"tele/{name}/SENSOR", payload, gone)

    def shelly(self, name: str, watts: Series, period_s: int) -> None:
        """A Shelly Plus PM, which also reports when its load switches."""
        status = {
            "id": 0,
            "apower": np.round(watts, 1),
            "voltage": np.round(self.mains - watts / 900, 1),
            "current": np.round(watts / self.mains / 0.84, 3),
            "aenergy": {"total": np.round(52000 + total(watts), 3)},
        }
        gone = self.connect(f"{name}/online", "true", "false")
        self.send(self.every(name, period_s, watts > 50), f"{name}/status/pm1:0", status, gone)

    def run(self, devices: Iterable[Callable[[Any], None]], kinds: Mapping[str, Kind], only: set[str] | None) -> Site:
        """Simulate the groups in `only`, or all. A device function's name is its group, and occurs in its topics."""
        groups = {device.__name__: device for device in devices}
        if not (chosen := set(groups) if only is None else only) <= set(groups):
            raise ValueError(f"expected groups among {', '.join(groups)}")
        for group in sorted(chosen):
            groups[group](self)
        faults = []
        for name, (planned, end) in self.plan.items():
            kind, start = kinds[name], self.shown.get(name, planned)
            if kind.group not in chosen:  # its effect on another group is neither a fault to find nor a false alarm
                span = self.epoch(planned), self.epoch(end + at(0, kind.grace_h))
                self.excused += [(group, *span, f"disturbed by {name}") for group in kind.also if group in chosen]
            elif start + at(0, kind.deadline_h) < self.n:
                times = self.epoch(start), self.epoch(min(end, self.n)), kind.deadline_h * 3600, kind.grace_h * 3600
                faults.append(Fault(name, kind.group, (kind.group,), *times, kind.also, kind.steady, kind.what))
        self.messages.sort(key=lambda message: message[0])
        return Site(self.messages, self.start, sorted(faults, key=lambda fault: fault.start), self.excused)

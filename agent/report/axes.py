"""Scales, and round places to mark on them."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from agent.models.columns import Floats
from agent.models.wording import digits_for, number

DAY_S = 86400
STEPS_S = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
STEPS_DAYS = (1, 2, 4, 7, 14)
STEPS_MONTHS = (1, 2, 3, 6, 12, 24, 60, 120, 600)
MOST_TICKS = 7


class Tick(NamedTuple):
    percent: float
    label: str


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def around(cls, low: float, high: float, margin: float = 0.0) -> "Scale":
        room = (high - low) * margin if high - low > 1e-12 * abs(high) else max(abs(high) * 0.05, 0.5)
        return cls(low - room, high + room)

    def shares(self, values: Floats) -> Floats:
        return np.clip((values - self.low) / (self.high - self.low), 0, 1)

    def percent(self, value: float) -> float:
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    def text(self, value: float) -> str:
        return number(value, digits_for(value, (self.high - self.low) / 50))


def value_ticks(scale: Scale) -> list[Tick]:
    span = scale.high - scale.low
    power = 10 ** math.floor(math.log10(span / 4))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if span / (power * factor) <= 4.5)
    return [Tick(scale.percent(value), scale.text(value)) for value in _multiples(scale, step)]


def time_ticks(scale: Scale, timed: bool) -> list[Tick]:
    """`timed` is False where the scale counts rows."""
    if not timed:
        return value_ticks(scale)
    span_s = scale.high - scale.low
    steps_s = (*STEPS_S, *(days * DAY_S for days in STEPS_DAYS))
    if step_s := next((step_s for step_s in steps_s if span_s / step_s < MOST_TICKS), None):
        clock = "%H:%M" if step_s >= 60 else "%H:%M:%S"
        times = _multiples(scale, step_s)
        return [Tick(scale.percent(time), moment(time, clock if time % DAY_S else "%d %b")) for time in times]
    step = next((months for months in STEPS_MONTHS if span_s / (months * 30 * DAY_S) < MOST_TICKS), STEPS_MONTHS[-1])
    first, last = (int(np.datetime64(int(end), "s").astype("M8[M]").astype(int)) for end in (scale.low, scale.high))
    months = np.arange(first // step + 1, last // step + 1) * step
    starts = months.astype("M8[M]").astype("M8[s]").astype(float).tolist()
    return [Tick(scale.percent(time), moment(time, "%b %Y" if step < 12 else "%Y")) for time in starts]


def moment(epoch_s: float, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromtimestamp(epoch_s, UTC).strftime(pattern)


def _multiples(scale: Scale, step: float) -> list[float]:
    return [step * count for count in range(math.ceil(scale.low / step), math.floor(scale.high / step) + 1)]

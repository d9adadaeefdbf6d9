"""Scales, round places to mark on them, and times in words."""

import math
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import NamedTuple

from agent.models.wording import digits_for, number
from agent.text import duration


class Tick(NamedTuple):
    percent: float
    label: str


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def around(cls, low: float, high: float, margin: float = 0.0) -> "Scale":
        room = (high - low) * margin if high - low > max(1e-12 * abs(high), 1e-200) else max(abs(high) * 0.05, 0.5)
        return cls(low - room, high + room)

    def percent(self, value: float) -> float:
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0), 1), 2)

    def text(self, value: float) -> str:
        return number(value, digits_for(value, (self.high - self.low) / 50))


def value_ticks(scale: Scale) -> list[Tick]:
    span = scale.high - scale.low
    power = 10 ** math.floor(math.log10(span / 4))
    step = next(power * factor for factor in (1, 2, 2.5, 5, 10) if span / (power * factor) <= 4.5)
    counts = range(math.ceil(scale.low / step), math.floor(scale.high / step) + 1)
    return [Tick(scale.percent(step * count), scale.text(step * count)) for count in counts]


@dataclass(frozen=True)
class Calendar:
    """How times are told: in a zone, or, with none, as the numbers of rows that had no times."""

    zone: tzinfo | None

    def when(self, time_s: float) -> str:
        if self.zone is None:
            return f"row {time_s:,.0f}"
        return f"{datetime.fromtimestamp(time_s, self.zone):%a %Y-%m-%d %H:%M:%S}"

    def lasting(self, seconds: float) -> str:
        seconds = max(seconds, 0)
        return duration(seconds) if self.zone else f"{seconds:,.0f} rows"

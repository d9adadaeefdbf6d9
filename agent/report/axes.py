"""Scales, and round places to mark on them."""

import math
from dataclasses import astuple, dataclass
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

import numpy as np

from agent.models.columns import Floats
from agent.models.wording import digits_for, number
from agent.text import duration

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
        room = (high - low) * margin if high - low > max(1e-12 * abs(high), 1e-200) else max(abs(high) * 0.05, 0.5)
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


@dataclass(frozen=True)
class Calendar:
    """How times are told: in a zone, or, with none, as the numbers of rows that had no times."""

    zone: tzinfo | None

    def when(self, time_s: float) -> str:
        return f"{datetime.fromtimestamp(time_s, self.zone):%Y-%m-%d %H:%M:%S}" if self.zone else f"row {time_s:,.0f}"

    def lasting(self, seconds: float) -> str:
        return duration(seconds) if self.zone else f"{seconds:,.0f} rows"

    def ticks(self, scale: Scale) -> list[Tick]:
        if self.zone is None:
            return value_ticks(scale)
        # Round times are those on the zone's clocks, so they are found as if those clocks showed UTC.
        ends = (datetime.fromtimestamp(end, self.zone).replace(tzinfo=UTC).timestamp() for end in astuple(scale))
        marks = ((datetime.fromtimestamp(at, UTC), pattern) for at, pattern in _round_times(Scale(*ends)))
        return [Tick(scale.percent(at.replace(tzinfo=self.zone).timestamp()), f"{at:{form}}") for at, form in marks]


def _round_times(scale: Scale) -> list[tuple[float, str]]:
    """A few round times, each with the pattern for its label."""
    span_s = scale.high - scale.low
    steps_s = (*STEPS_S, *(days * DAY_S for days in STEPS_DAYS))
    if step_s := next((step_s for step_s in steps_s if span_s / step_s < MOST_TICKS), None):
        clock = "%H:%M" if step_s >= 60 else "%H:%M:%S"
        return [(time, clock if time % DAY_S else "%d %b") for time in _multiples(scale, step_s)]
    step = next((months for months in STEPS_MONTHS if span_s / (months * 30 * DAY_S) < MOST_TICKS), STEPS_MONTHS[-1])
    first, last = (int(np.datetime64(int(end), "s").astype("M8[M]").astype(int)) for end in astuple(scale))
    months = np.arange(first // step + 1, last // step + 1) * step
    starts = months.astype("M8[M]").astype("M8[s]").astype(float).tolist()
    return [(time, "%b %Y" if step < 12 else "%Y") for time in starts]


def _multiples(scale: Scale, step: float) -> list[float]:
    return [step * count for count in range(math.ceil(scale.low / step), math.floor(scale.high / step) + 1)]

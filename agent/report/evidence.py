"""What a close-up draws and says: the figures of the check that fired, set against the readings."""

from collections.abc import Sequence
from math import isclose
from typing import Any, NamedTuple

import numpy as np

from agent.detect.tuning import DAY_S
from agent.detect.wording import word
from agent.events import Json
from agent.models.columns import Floats
from agent.models.wording import digits_for, number
from agent.report.close_ups import AlarmView
from agent.report.series import VALUE, Series
from agent.text import duration

NARROW = 0.04  # of a chart's height: a breach that is this slight gets a magnified chart too
MAX_DIGITS = 7


class Evidence(NamedTuple):
    """`marks` are for the page's script.

    "level" is a limit that holds throughout, "edge" one that held at the raising, and "jump" one on the steps
    between readings. "beside" names a second view of the suspect. "limit" and "usual" are their figures in words.
    """

    breach: str  # what the stretch before the raising is
    names: tuple[str, ...]  # of the record's observed, expected, limit and worst
    texts: list[str]
    marks: Json

    @property
    def figures(self) -> list[tuple[str, str]]:
        return [(name, text) for name, text in zip(self.names, self.texts, strict=True) if text]


class Case:
    """An alarm with its suspect's readings, if those are kept, and how long its breach lasted in words."""

    def __init__(self, alarm: AlarmView, series: Series | None, earlier_days: int, lasted: str) -> None:
        self._alarm, self._series, self._earlier_days, self._lasted = alarm, series, earlier_days, lasted
        record = alarm.episode.first
        self._values: list[Any] = [*map(record.get, ("observed", "expected", "limit")), alarm.episode.last.get("worst")]
        self._observed, _, self._limit, _ = self._values
        self._unit = alarm.stream.units.get(record.get("signal") or "", "")
        self._texts = _amounts(self._values, self._unit)

    def evidence(self) -> Evidence:
        kinds = {
            "deviation": self._deviation,
            "duration": self._level,
            "limit": self._level,
            "cycle": self._cycle,
            "stuck": self._stuck,
            "silent": self._silence,
            "outage": self._silence,
        }
        return kinds.get(self._alarm.kind, self._pattern)()

    def _readings(self, from_s: float) -> Floats:
        values = self._series.between(from_s, self._alarm.raised_s)[:, VALUE] if self._series else np.empty(0)
        return np.asarray(values[~np.isnan(values)])

    def _deviation(self) -> Evidence:
        readings, breach = self._readings(self._alarm.since_s), f"{self._lasted} from the first sign to the alarm"
        is_quoted = len(readings) > 0 and isclose(readings[-1], self._observed, rel_tol=1e-6)
        if len(readings) and not is_quoted and not readings.min() <= self._observed <= readings.max():
            # A figure outside the readings' range is the size of their jumps, so the alarm is for added noise.
            marks = {"beside": "jumps", "jump": self._limit, "limit": self._texts[2]}
            return Evidence(breach, ("jumps by", "usual", "limit", "worst"), self._texts, marks)
        marks = {"beside": "difference", "edge": self._limit if is_quoted else None, "limit": self._texts[2]}
        return Evidence(breach, ("read", "expected", "limit", "worst"), self._texts, marks)

    def _level(self) -> Evidence:
        names = "read", "usual", "limit", "worst"
        if self._limit is None:
            return Evidence(f"{self._texts[0]} throughout", names, self._texts, {})
        marks = {"level": self._limit, "usual": self._texts[1], "limit": self._texts[2]}
        breach, before = self._readings(self._alarm.since_s), self._readings(self._alarm.moment.window.low)
        margin = float(np.median(np.abs(breach - self._limit))) if len(breach) else 0
        if margin and margin < NARROW * np.ptp(np.quantile(before, [0.02, 0.98], method="nearest")):
            marks |= {"beside": "magnified", "margin": margin}
        return Evidence("beyond the limit", names, self._texts, marks)

    def _cycle(self) -> Evidence:
        if max(self._observed, self._limit or 0) > 1:  # a limit on starts is always above one, and a share never
            texts = _amounts(self._values, "")
            return Evidence(f"{texts[0]} starts in {self._lasted}", ("starts", "usual", "limit", "worst"), texts, {})
        texts = ["" if share is None else f"{share:.0%}" for share in self._values]
        # Hundreds of runs blur into one block, but their mean still shows how much of the time they took.
        marks, series, alarm = {}, self._series, self._alarm
        if series and not series.labels:
            shifts_s = 0, self._earlier_days * DAY_S
            means = [series.mean(alarm.since_s - shift_s, alarm.raised_s - shift_s) for shift_s in shifts_s]
            marks = {
                "means": [{"value": m, "text": t} for m, t in zip(means, _amounts(means, self._unit), strict=True)]
            }
        names = "share of the time", "usual", "limit", "worst"
        return Evidence(f"{texts[0]} of the time in {self._lasted}", names, texts, marks)

    def _stuck(self) -> Evidence:
        return Evidence(f"unchanged for {self._lasted}", ("read", "usual", "limit", "worst"), self._texts, {})

    def _silence(self) -> Evidence:
        texts = [duration(seconds) if seconds else "" for seconds in self._values]
        names = "missing for", "usual gap", "limit", "longest"
        return Evidence(f"readings missing for {self._lasted}", names, texts, {})

    def _pattern(self) -> Evidence:
        names = "was", "expected", "limit", "worst"
        return Evidence(f"against its pattern for {self._lasted}", names, self._texts, {})


def _amounts(values: Sequence[float | str | bool | None], unit: str) -> list[str]:
    """With the digits that it takes to tell the first from the others."""
    numbers = [float(value) for value in values if isinstance(value, int | float) and not isinstance(value, bool)]
    finest = min((abs(each - numbers[0]) for each in numbers if each != numbers[0]), default=0) / 2

    def amount(value: float | str | bool | None) -> str:
        if value is None or isinstance(value, str | bool):
            return "" if value is None else word(value)
        return f"{number(value, min(digits_for(value, finest or abs(value) / 1e4), MAX_DIGITS))} {unit}".strip()

    return list(map(amount, values))

"""What a close-up draws and says: the figures of the check that fired, set against the readings."""

from math import isclose
from typing import NamedTuple

import numpy as np

from agent.events import Json
from agent.models.wording import digits_for, number
from agent.report.axes import Calendar
from agent.report.close_ups import AlarmView
from agent.report.series import VALUE, Series, label_text
from agent.text import duration

LEVEL_KINDS = ("duration", "limit")  # their limit is one level throughout


class Evidence(NamedTuple):
    breach: str  # what the shaded stretch before the raising is
    figures: list[tuple[str, str]]  # each a name and a value
    marks: Json  # for the script: "level" or "edge" is a limit, and "beside" names a second view of the suspect


def evidence(alarm: AlarmView, series: Series | None, calendar: Calendar) -> Evidence:
    record, kind = alarm.episode.first, alarm.kind
    observed, limit = record.get("observed"), record.get("limit")
    lasted = calendar.lasting(alarm.raised_s - alarm.since_s)
    values = observed, record.get("expected"), limit, alarm.episode.last.get("worst")
    unit = alarm.stream.units.get(record.get("signal"), "")
    texts = _amounts(values, unit)
    names, marks = ("read", "usual", "limit", "worst"), dict[str, object]()
    if kind in ("silent", "outage"):
        names, breach = ("quiet for", "usual gap", "limit", "longest"), f"no usable reading for {lasted}"
        texts = [duration(value) if isinstance(value, int | float) and value else "" for value in values]
    elif kind == "cycle":
        is_share = max(observed, limit or 0) <= 1  # a limit on starts is always above one
        texts = [f"{value:.0%}" if text else "" for value, text in zip(values, texts, strict=True)] if is_share else texts
        texts = texts if is_share else _amounts(values, "")
        names = ("share of the time" if is_share else "starts", *names[1:])
        breach = f"{texts[0]} {'of the time' if is_share else 'starts'} in {lasted}"
    elif kind == "deviation":
        readings = series.between(alarm.since_s, alarm.raised_s)[:, VALUE] if series else np.empty(0)
        breach, marks = f"{lasted} from the first sign to the alarm", {"beside": "difference"}
        if len(readings) and isclose(readings[-1], observed, rel_tol=1e-6):
            names, marks = ("read", "expected", *names[2:]), marks | {"edge": limit}
        elif len(readings) and not np.fmin.reduce(readings) <= observed <= np.fmax.reduce(readings):
            # Added noise is the one deviation whose figure is no reading.
            names, marks = ("jumps by", *names[1:]), {"beside": "jumps", "jump": limit}
        else:
            names = "read", "expected", *names[2:]
    elif kind == "stuck":
        breach = f"unchanged for {lasted}"
    elif kind in LEVEL_KINDS:
        breach = f"{texts[0] if limit is None else 'beyond the limit'} for {lasted}"
        marks = {"level": limit, "usual": texts[1]}
    else:
        names, breach = ("was", "expected", *names[2:]), f"against its pattern for {lasted}"
    figures = [(name, text) for name, text in zip(names, texts, strict=True) if text]
    return Evidence(breach, figures, marks | {"limit": texts[2]})


def _amounts(values: tuple[object, ...], unit: str) -> list[str]:
    """With the digits that it takes to tell the first from the others."""
    numbers = [float(value) for value in values if isinstance(value, int | float) and not isinstance(value, bool)]
    finest = min((abs(each - numbers[0]) for each in numbers if each != numbers[0]), default=0) / 2

    def amount(value: object) -> str:
        if isinstance(value, bool) or not isinstance(value, int | float):
            return "" if value is None else label_text(value)
        return f"{number(value, min(digits_for(value, finest or abs(value) / 1e4), 7))} {unit}".strip()

    return list(map(amount, values))

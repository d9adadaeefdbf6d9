"""The time of day and of the week, as inputs."""

from datetime import datetime
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from agent.models.columns import Column, Flags, Floats

DAY_S = 86400
STEP_S = 300  # zones change their offset only at multiples of this
COLUMNS = [
    Column("hour"),
    Column("sin(time of day)"),
    Column("cos(time of day)"),
    Column("weekend", labels=[False, True]),
]
PLAIN = [True, False, False, True]
PLAIN_COLUMNS = [column for column, plain in zip(COLUMNS, PLAIN, strict=True) if plain]
# Until a cycle has come round twice, the clock would only stand in for a trend.
NEEDED_S = np.array([2, 2, 2, 14]) * DAY_S


def read(times: Floats, timezone: str) -> Floats:
    """(n, 4) for times in epoch seconds, or (1, 4) if that serves them all."""
    steps = times // STEP_S
    if (steps == steps[0]).all():
        return _reading(float(steps[0]), timezone)[None]
    distinct, which = np.unique(steps, return_inverse=True)
    return np.array([_reading(step, timezone) for step in distinct.tolist()])[which]


def usable(span_s: float) -> Flags:
    passed: Flags = span_s >= NEEDED_S
    return passed


@lru_cache(maxsize=8)
def _reading(step: float, timezone: str) -> Floats:
    local = datetime.fromtimestamp(min(max(step * STEP_S, 0), 2**36), ZoneInfo(timezone))
    hour = local.hour + local.minute / 60
    return np.array([hour, np.sin(hour * np.pi / 12), np.cos(hour * np.pi / 12), local.weekday() >= 5])


def local_s(wall_s: float, timezone: str) -> float:
    """Epoch seconds, moved on by the zone's offset."""
    offset = datetime.fromtimestamp(min(max(wall_s, 0), 2**36), ZoneInfo(timezone)).utcoffset()
    return wall_s + (offset.total_seconds() if offset else 0)


def is_weekend(local_time_s: Any) -> Any:
    """Of a time, or of an array of them."""
    return (local_time_s // DAY_S + 3) % 7 >= 5  # 1970 began on a Thursday


def read_plain(times: Floats, ages: Floats, timezone: str) -> Floats:
    """(n, 2): the hour and the weekend, each missing until its cycle has come round twice."""
    return np.where(ages[:, None] >= NEEDED_S[PLAIN], read(times, timezone)[:, PLAIN], np.nan)

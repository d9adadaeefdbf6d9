"""Values and times, in words that stand alone on a phone."""

from agent.detect.tuning import WEEK_S
from agent.models.columns import Column
from agent.models.wording import digits_for, number
from agent.text import duration


def amount(value: float, column: Column, resolution: float = 0) -> str:
    return f"{number(value, digits_for(value, resolution))} {column.unit}".rstrip()


def label(column: Column, index: float) -> str:
    value = (column.labels or [])[int(index)]
    return str(value).lower() if isinstance(value, bool) else value


def span(seconds: float) -> str:
    """As `duration`, but in weeks once there are several."""
    return f"{seconds / WEEK_S:.0f} weeks" if seconds >= 3 * WEEK_S else duration(seconds)


def clock_time(seconds: float) -> str:
    return f"{seconds // 3600 % 24:02.0f}:{seconds // 60 % 60:02.0f}"


def running(column: Column, place: float) -> str:
    """What a switch's channel stands for."""
    return label(column, place) if column.categorical else ("running", "at rest")[int(place)]

"""Values and times, in words that stand alone on a phone."""

from math import floor, inf, log10

from agent.detect.tuning import WEEK_S
from agent.models.columns import Column
from agent.models.wording import digits_for, number
from agent.text import duration


def amount(value: float, column: Column, resolution: float = 0) -> str:
    return f"{number(value, digits_for(value, resolution))} {column.unit}".rstrip()


def amounts(values: list[float], column: Column, resolution: float = 0) -> list[str]:
    """Values that are compared end at the same decimal place, so 0.0000714 beside 18.3 is 0."""
    largest = max(map(abs, values))
    decimals = digits_for(largest, resolution) - 1 - floor(log10(largest)) if largest else 0
    return [amount(round(value, decimals), column, 10.0**-decimals) for value in values]


def constant(value: float, band: float, column: Column, resolution: float) -> str:
    """An expected value that follows from no other signal, with how far a reading may be from it."""
    if not 0 < band < inf:
        return amount(value, column, resolution)
    return f"{number(value, digits_for(value, min(resolution, band)))} ± {number(band, 2)} {column.unit}".rstrip()


def word(value: str | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else value


def label(column: Column, index: float) -> str:
    return word((column.labels or [])[int(index)])


def lasted(seconds: float) -> str:
    return f" for {duration(seconds)}" if seconds >= 1 else ""


def span(seconds: float) -> str:
    """As `duration`, but in weeks once there are several."""
    return f"{seconds / WEEK_S:.0f} weeks" if seconds >= 3 * WEEK_S else duration(seconds)


def past(learned_s: float, is_repeat: bool) -> str:
    """What a claim about a signal's history holds for. Times in alarm are not learned."""
    return f"in {span(learned_s)}{', earlier alarms aside,' * is_repeat}"


def series(parts: list[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def either(options: list[str]) -> str:
    return series(options, "or")


def clock_time(seconds: float) -> str:
    return f"{seconds // 3600 % 24:02.0f}:{seconds // 60 % 60:02.0f}"


def running(column: Column, place: float) -> str:
    """What a switch's channel stands for."""
    return label(column, place) if column.categorical else ("running", "at rest")[int(place)]

"""What `deviation` says."""

import numpy as np

from agent.detect import wording
from agent.detect.residual.statistics import LONG, SHORT, WINDOWS
from agent.detect.tuning import GROSS
from agent.models.columns import Column, Floats
from agent.text import duration, listing

TELLING = 1.2, 100.0  # times the band: nearer, the two numbers would seem to agree; further, the signal was flat


def deviates(column: Column, lasted: str, value: float, expected: float, worst: float, band: float) -> str:
    off = abs(value - expected)
    reads, should, peak, within = wording.amounts([value, expected, worst, band], column, off / 10)
    verb, side = "has been" if lasted else "is", "high" if value > expected else "low"
    text = f"{column.name} {verb} too {side}{lasted}: it reads {reads} where {should} is expected."
    if TELLING[0] * band < off < TELLING[1] * band and float(within.split()[0]):
        text += f" It is normally within {within} of that."
    if abs(worst - expected) > 1.5 * off:
        text += f" At its worst it read {peak}."
    return text


def erratic(column: Column, lasted: str, step: float, usual: float) -> tuple[str, str]:
    """The text and the rule."""
    jumps, moves = wording.amounts([step, usual], column)
    normally = f"moves by about {moves}" if float(moves.split()[0]) else "hardly moves"
    text = f"{column.name} has been erratic{lasted}: it jumps by about {jumps} between readings"
    return f"{text}, where it usually {normally}.", f"{column.name} {normally} between readings"


def would_be_erratic(column: Column, limit: float) -> str:
    step, rows = _roughly(limit, column), 3 * WINDOWS[LONG]
    return f"No other signal explains it, so it alarms only if it jumps by about {step} for {rows} readings in a row."


def would_jump(column: Column, limit: float) -> str:
    step = _roughly(limit, column)
    return f"Alarms if it alone jumps by about {step}. A slow drift passes until it has varied more, or for a week."


def would_take(column: Column, limits: Floats, row_s: float, delay_s: float, inputs: list[str]) -> str:
    """From the limits on the residual, by window. A statistic is the least of three windows in a row."""
    slower = LONG if limits[LONG] < 0.8 * limits[SHORT] else SHORT
    checks = {
        limits[slower]: 3 * WINDOWS[slower] * row_s + delay_s,
        limits[SHORT] * (GROSS if delay_s else 1): 3 * WINDOWS[SHORT] * row_s,
    }
    told = [
        f"{_roughly(limit, column)} for {duration(wait_s)}"
        for limit, wait_s in reversed(checks.items())
        if limit < np.inf
    ]
    source = f"what {listing(inputs, 3)} would imply" if inputs else "its usual value"
    return f"Alarms if it is off by {wording.either(told)} from {source}." if told else "Arms with the next rows."


def _roughly(limit: float, column: Column) -> str:
    return wording.amount(float(f"{limit:.2g}"), column)

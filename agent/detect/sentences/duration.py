"""What `duration` says."""

from typing import NamedTuple

import numpy as np

from agent.detect import tuning, wording
from agent.detect.episode import Episode
from agent.detect.tuning import MINUTE_S
from agent.detect.verdicts import Finding
from agent.models.columns import Column, Flags, Floats
from agent.text import duration

MIDDLE_MINUTES = 75  # people ask first about an hour or so
MOST_STATES = 6
FULL = 100.0  # per cent
MOMENT_MINUTES = 2  # the shortest window


class Bounds(NamedTuple):
    """One channel's checks, by window."""

    levels: Floats  # infinite where there is no check
    minutes: Floats
    usual: Floats
    top: float  # the most that it has held for a moment
    span: float  # its usual range


def too_long(column: Column, episode: Episode, latest: float, time: float) -> Finding:
    """`latest` is the present value of the episode's channel."""
    name, check, lasted_s = column.name, episode.check, time - episode.since
    # One longer run in the history may have been a fault.
    is_record = check["longest"] * MINUTE_S < lasted_s
    longest = duration(MINUTE_S * (check["longest"] if is_record else check["window"]))
    there = "so" if column.categorical or check["is_switch"] else "there"
    past = f"{'never' if is_record else 'seldom'} stayed {there} for more than {longest}"
    if check["longest"] <= MOMENT_MINUTES:
        past = f"was never {there} for more than a moment"
    past = f"{wording.past(episode.learned_s, episode.is_repeat)} it {past}."
    if column.labels is not None:
        state, observed = wording.label(column, episode.way), column.labels[episode.way]
        text, rule = (
            f"{name} has been {state} for {duration(lasted_s)}; {past}",
            f"{name} is {state} for {longest} at most",
        )
        return Finding(name, [name], observed, None, rule, text, present=observed)

    sign, margin = 1 - 2 * episode.way, check["level"] - check["usual"]
    numbers = check["value"], check["usual"], check["worst"], latest if latest == latest else check["value"]
    level, (value, typical, worst, present) = sign * check["level"], (sign * float(f"{x:.7g}") for x in numbers)
    bound, usual = wording.amounts([level, typical], column, margin / 50)
    reads, peak = wording.amounts([present, worst], column, max(margin / 50, abs(present - level) / 10))
    beyond = f"{('above', 'below')[episode.way]} {bound}"
    if check["is_switch"]:
        beyond = f"{wording.running(column, episode.way)} ({beyond})"
    text = f"{name} has been {beyond} for {duration(lasted_s)} and reads {reads}; {past}"
    if sign * (worst - present) > max(margin, abs(present - level)) / 2:
        text += f" At its worst it read {peak}."
    within = duration(MINUTE_S * check["window"])
    rule = f"{name} usually comes back {('down', 'up')[episode.way]} to {usual} within {within}"
    return Finding(name, [name], value, typical, rule, text, limit=level, present=present, worst=worst)


def would_take(column: Column, channels: list[Bounds]) -> tuple[str, bool]:
    """When it alarms, by a few of a signal's many checks, and whether a plain fault would be enough for one."""
    if column.labels is not None:
        names = [*map(wording.word, column.labels), "in a new state"]
        waits = [(name, each.minutes[each.levels < np.inf]) for name, each in zip(names, channels, strict=False)]
        told = [f"{name} for {duration(MINUTE_S * minutes.min())}" for name, minutes in waits if len(minutes)]
        return f"if {wording.either(told[:MOST_STATES])}", True
    high, low = channels
    # What rests at zero, as a power does, cannot go below it.
    if -tuning.AT_REST * high.top <= -low.top <= tuning.AT_REST * high.top:
        low = low._replace(levels=np.where(low.levels < 0, low.levels, np.inf))
    if column.unit == "%" and high.top <= FULL and low.top <= 0:
        high = high._replace(levels=np.where(high.levels < FULL, high.levels, np.inf))
        low = low._replace(levels=np.where(low.levels < 0, low.levels, np.inf))
    sides = [(side, sign, each) for side, sign, each in (("above", 1, high), ("below", -1, low)) if _chosen(each)]
    told = [f"if {side} {_levels(column, sign, each)}" for side, sign, each in sides]
    is_tight = bool(sides) and all(
        (_is_near(each) & (each.minutes <= tuning.TIGHT_MINUTES)).any() for _, _, each in sides
    )
    return "; or ".join(told) or "at no level that it can reach", is_tight


def _levels(column: Column, sign: int, bounds: Bounds) -> str:
    chosen = _chosen(bounds)
    levels = (wording.amount(sign * level, column, bounds.span / 10) for level in bounds.levels[chosen])
    waits = (duration(MINUTE_S * minutes) for minutes in bounds.minutes[chosen])
    return wording.either([f"{level} for {wait}" for level, wait in zip(levels, waits, strict=True)])


def _chosen(bounds: Bounds) -> list[int]:
    """The quickest check, a middle one, and the quickest that comes close to the lowest level."""
    levels, minutes = bounds.levels, bounds.minutes
    if not len(armed := np.flatnonzero(levels < np.inf)):
        return []
    if (is_near := _is_near(bounds)).any():  # the others allow for what no sensor would read
        armed = np.flatnonzero(is_near)
    step = tuning.LEVEL_MARGIN * bounds.span / 2
    soon = armed[minutes[armed] <= max(MIDDLE_MINUTES, minutes[armed].min())]
    groups = armed, soon[levels[soon] <= levels[soon].min() + step], armed[levels[armed] <= levels[armed].min() + step]
    chosen: list[int] = []
    for group in groups:
        k = int(min(group, key=lambda k: (minutes[k], levels[k])))
        if not chosen or levels[k] < levels[chosen[-1]] - step:
            chosen.append(k)
    return chosen


def _is_near(bounds: Bounds) -> Flags:
    return bounds.levels - bounds.usual <= tuning.TIGHT_SPANS * bounds.span

"""Compares habits, as plain data: which have appeared, faded or changed by enough to tell their owner."""

import re
from collections.abc import Hashable
from math import inf
from typing import Any

from agent.events import Json

CHANGES = "adopted", "change"  # the kinds that report a change, and not what is usual
# These come and go with a single event. They are shown, but are no reason to publish a new summary.
DETAIL_KINDS = "quiet", "daily", "presence", "alike"
DETAIL_FIELDS = "peak", "peak_s", "peaks_per_day", "level", "mean", "run_s", "rest_s"
TOLERANCE, LEVEL_TOLERANCE = 0.15, 0.25  # as shares of the figure, and of the habit's range
# A week's figures move by about one tolerance from day to day by chance, as with one wash more. A real change of that
# size has a test of its own, and is reported as a `change`.
BEYOND_CHANCE = 3.0  # tolerances
LEVELS = "low", "high", "peak", "mean"
NOT_COMPARED = "text", "days", "now", "was"  # these follow from others, or slide day by day
TIMETABLE_MINUTES, OTHER_MINUTES = 10, 60  # by which a time of day may move
CLOCK = re.compile("[0-9]{2}:[0-9]{2}")


def parted(habits: list[Json]) -> tuple[list[Json], list[Json]]:
    """What is usual, and what has changed."""
    return [h for h in habits if h["kind"] not in CHANGES], [h for h in habits if h["kind"] in CHANGES]


def compared(earlier: list[Json], later: list[Json]) -> Json:
    """The texts of the habits that `appeared`, `faded` or `changed` notably, and how many are `unchanged`."""
    old, new = ({_identity(habit): habit for habit in each} for each in (earlier, later))
    pairs = [(old[key], habit) for key, habit in new.items() if key in old]
    changed = [
        {"was": was["text"], "now": now["text"]}
        for was, now in pairs
        if was["text"] != now["text"] and differ(was, now)
    ]
    return {
        "appeared": [habit["text"] for key, habit in new.items() if key not in old],
        "faded": [habit["text"] for key, habit in old.items() if key not in new],
        "changed": changed,
        "unchanged": len(pairs) - len(changed),
    }


def is_news(earlier: list[Json], later: list[Json]) -> bool:
    """Whether a summary is due at once: a habit or a change is new, a habit has gone, or a figure has moved far.

    A small move counts too once it rests on twice as many days, so that a rough first figure does not stay.
    """
    old, new = (
        {_identity(habit): _without_details(habit) for habit in each if habit["kind"] not in DETAIL_KINDS}
        for each in (earlier, later)
    )
    if new.keys() - old.keys() or any(old[key]["kind"] not in CHANGES for key in old.keys() - new.keys()):
        return True
    return any(
        now.get("days", 0) >= 2 * was.get("days", inf) or differ(was, now, BEYOND_CHANCE)
        for key, now in new.items()
        if (was := old[key])["text"] != now["text"]
    )


def _without_details(habit: Json) -> Json:
    return {key: value for key, value in habit.items() if key not in DETAIL_FIELDS}


def _identity(habit: Json) -> Hashable:
    """What identifies a habit within its stream."""
    return habit["signal"], habit["kind"], repr(habit.get("state"))


def differ(old: Json, new: Json, tolerances: float = 1) -> bool:
    """Whether two habits of one kind differ, if their figures may be so many `tolerances` apart."""
    slack = TIMETABLE_MINUTES if new["kind"] == "timetable" else OTHER_MINUTES

    def is_same(key: str, was: Any, now: Any) -> bool:
        if isinstance(was, dict) and isinstance(now, dict):
            return all(is_same(each, was.get(each), now.get(each)) for each in (was | now).keys() - NOT_COMPARED)
        if isinstance(was, list) and isinstance(now, list):
            return len(was) == len(now) and all(is_same(key, *pair) for pair in zip(was, now, strict=True))
        if isinstance(was, float) and isinstance(now, float) and key not in ("value", "values"):
            levels = [new[each] for each in LEVELS if each in new and (each != "peak" or key == "peak")]
            if key in LEVELS and len(levels) > 1:
                return bool(abs(now - was) <= tolerances * LEVEL_TOLERANCE * (max(levels) - min(levels)))
            return abs(now - was) <= tolerances * TOLERANCE * max(abs(was), abs(now))
        if key in ("from", "to") and all(isinstance(each, str) and CLOCK.fullmatch(each) for each in (was, now)):
            minutes = 60 * (int(now[:2]) - int(was[:2])) + int(now[3:]) - int(was[3:])
            return min(minutes % 1440, -minutes % 1440) <= slack
        return bool(was == now)

    return not is_same("", old, new)

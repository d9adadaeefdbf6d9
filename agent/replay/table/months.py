"""A header of months, such as `Jan, Feb, Mar` or `01/2024, 02/2024, 03/2024`."""

import re
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from agent.replay.table.dates import MONTH

MIN_MONTHS = 3  # in a row, because `marker` or `setpoint` also begins like one
YEAR = re.compile(r"(?<![\d.,])(?:19[7-9]|20\d)\d(?![\d.,])")
_NAMED = re.compile(r"(?:(\d{4})[-/. ]*)?([^\W\d]{3,10})[-/.,' ]*(\d{4}|\d\d)?")
_NUMBERED = re.compile(r"(?P<year>\d{4})[-/M](?P<month>\d\d?)|(?P<first>\d\d?)[-/.](?P<last>\d{4})")


def months_across(header: Sequence[str]) -> dict[int, int]:
    """By column, months since the year 0. Without a year they count from the first one's January."""
    found = {index: month for index, name in enumerate(header) if (month := _month(name)) is not None}
    for step in 1, -1:
        starts = [((month - step * count) % 12, index) for count, (index, month) in enumerate(found.items())]
        runs = [[index for _, index in run] for _, run in groupby(starts, itemgetter(0))]
        if len(run := max(runs, key=len, default=[])) >= MIN_MONTHS:
            if min(found[index] for index in run) >= 12:
                return {index: month for index, month in found.items() if month >= 12}
            return {index: found[run[0]] % 12 + step * count for count, index in enumerate(run)}
    return {}


def _month(name: str) -> int | None:
    if found := _NUMBERED.fullmatch(name):
        year, month = int(found["year"] or found["last"]), int(found["month"] or found["first"])
    elif (found := _NAMED.fullmatch(name)) and (word := MONTH.match(found[2])):
        year, month = int(found[1] or found[3] or 0), word.lastindex or 0
    else:
        return None
    return 12 * (year + 2000 * (0 < year < 100)) + month - 1 if 1 <= month <= 12 else None

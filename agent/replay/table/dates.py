"""Days: written in numbers, in an order that only the whole column shows, or with the month's name."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import pairwise, product
from statistics import fmean, median

from agent.replay.table.options import DateOrder

EPOCH = datetime(1970, 1, 1)
NUMERIC_DATE = re.compile(r"(\d{4}|\d\d?)([-/.年]) ?(\d\d?)(?:\2|月) ?(\d{4}|\d\d?)(?:[.日]|(?![\d:]))")
ORDERS: tuple[DateOrder, ...] = "dmy", "mdy", "ymd"
# How each month begins in English, German, Dutch, French, Spanish, Italian, Portuguese and the Nordic languages.
MONTHS = (
    *("jan|jän|ene|gen", "feb|f[ée]v", "mar|mär|mr[tz]|maa", "apr|avr|abr", "ma[yijg]|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|ao[ûu]|ago", "se[pt]", "o[cktu]t", "nov", "de[cz]|déc|dic|des"),
)
MONTH = re.compile(rf"(?<![^\W\d])(?:({')|('.join(MONTHS)}))", re.IGNORECASE)
# A day and a year, with the month before, between or after them, and a few words such as a weekday or "at".
_NAMED_DATE = re.compile(
    r"(?:[^\W\d]{2,10}[., ]+){0,2}\d{1,4}(?:[^\W\d]|[-/., ]){1,20}\d{1,4}[., ]*(?:[^\W\d]{1,3}\s*){0,2}"
)
EVEN_STEPS = 4  # the mean step of an even sequence is at most this many usual ones, which allows for weekends
CLEARLY_UNEVEN = 3  # an order is ruled out if its steps are this many times as uneven


@lru_cache(maxsize=256)
def numeric_day(text: str, order: DateOrder) -> datetime:
    if not (date := NUMERIC_DATE.search(text)):
        raise ValueError(text)
    parts = dict(zip("ymd" if len(date[1]) == 4 else order, map(int, date.group(1, 3, 4)), strict=True))
    century = 0 if parts["y"] > 99 else 1900 if parts["y"] >= 70 else 2000
    return datetime(century + parts["y"], parts["m"], parts["d"])


@lru_cache(maxsize=256)
def named_day(text: str) -> datetime | None:
    """The day in text such as "Mon, 6 Jan 2020", if the text gives all of it."""
    text = text.partition("(")[0].strip()
    months = list(MONTH.finditer(text)) if _NAMED_DATE.fullmatch(text) else []
    try:
        first, last = re.findall(r"\d+", text)
        return numeric_day(f"{first}-{months[-1].lastindex}-{last}", "dmy")  # a Tuesday, too, may be "mar."
    except (ValueError, IndexError):
        return None


def possible_orders(dates: Sequence[str]) -> dict[DateOrder, list[int]]:
    """The orders in which the most of these dates exist, each with the days that they then are."""
    days: dict[DateOrder, list[int]] = {order: [] for order in ORDERS}
    for order, date in product(ORDERS, dates):
        with suppress(ValueError):
            days[order].append(numeric_day(date, order).toordinal())
    return {order: found for order, found in days.items() if len(found) == max(map(len, days.values()))}


def likely_orders(days: dict[DateOrder, list[int]], several_a_day: bool) -> list[DateOrder]:
    """Of the possible orders, the one that gives an even sequence, or else all that remain in doubt."""
    steps = {order: [abs(b - a) for a, b in pairwise(found) if a != b] for order, found in days.items()}
    if not all(steps.values()):
        return list(days)
    steps = {order: each for order, each in steps.items() if min(each) < 365} or steps  # nobody logs once a year
    unevenness = {order: fmean(each) / (1 if several_a_day else median(each)) for order, each in steps.items()}
    least = min(unevenness.values())
    return [order for order, uneven in unevenness.items() if least > EVEN_STEPS or uneven < CLEARLY_UNEVEN * least]

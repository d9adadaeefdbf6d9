"""Time zones, as cells and headers name them."""

import re
from collections.abc import Iterable, Sequence
from datetime import timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfoNotFoundError

from agent.errors import UsageError
from agent.text import time_zone

_OFFSET = r"([-+−])\s?(\d\d?)(?::?(\d\d))?(?!\d)"
_PLACE = r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)/[\w/+-]+"
_ABBREVIATION = r"(?-i:[A-Z]{2,4}T|MES?Z)\b"
ZONE = (
    rf"(?:(?:UTC|GMT)\s?)?{_OFFSET}(?:\s*{_ABBREVIATION}|\s*UTC|\[{_PLACE}\])?|(?:Z|UTC|GMT)\b|{_ABBREVIATION}|{_PLACE}"
)
# Only those with one meaning: CST is the time of Chicago and of Shanghai, and IST that of India, Ireland and Israel.
HOURS = {"WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3, "JST": 9}
HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "HST": -10}
HOURS |= {"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "UTC": 0, "GMT": 0, "Z": 0}
# Above a whole column, these stand for winter and summer time alike.
ALL_YEAR = {"CET": "Europe/Berlin", "MEZ": "Europe/Berlin", "EET": "Europe/Athens", "WET": "Europe/Lisbon"}
_LABELS = (
    rf"({_PLACE})",
    rf"(?:UTC|GMT|[(\[]|(?i:zone|offset)\W{{0,4}})\s?({_OFFSET})",
    rf"(?<![A-Za-z])({'|'.join(HOURS.keys() - {'Z'})}|utc)(?![A-Za-z]|_offset)",
)
_ABOUT_ZONE = re.compile(rf"(?i:time.?zone|zeitzone|\btimes\b|utc.offset)|^\D*(UTC|GMT)\s?[-+−]|{_PLACE}")
_SPELLED_OUT = re.compile(r"(?:Eastern|Central|Mountain|Pacific) (?:European )?(?:Standard |Daylight |Summer )?Time")
UNKNOWN_LABEL = re.compile(r"[(\[]([A-Z]{2,4}T)[)\]]|[a-z][ _]([A-Z]{2,3}T)\b")


def zone_given(name: str) -> tzinfo:
    try:
        return time_zone(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"{name!r} is not a time zone; write it like Europe/Berlin") from None


@lru_cache(maxsize=16)
def zone_named(text: str) -> tzinfo | None:
    """None for a name that is not known, or has several meanings."""
    if re.fullmatch(_PLACE, text):
        try:
            return zone_given(text)
        except UsageError:
            return None
    if found := re.search(_OFFSET, text):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(offset if found[1] == "+" else -offset) if offset < timedelta(days=1) else None
    return timezone(timedelta(hours=HOURS[text.upper()])) if text.upper() in HOURS else None


def zone_above(labels: Sequence[str], titles: Iterable[str]) -> tzinfo | None:
    """The zone in the time column's header, or else in a title that is about the zone."""
    for texts in labels, [title for title in titles if _ABOUT_ZONE.search(title)]:
        text = _SPELLED_OUT.sub(lambda found: "".join(word[0] for word in found[0].split()), " | ".join(texts))
        for pattern in _LABELS:
            if (found := re.search(pattern, text)) and (zone := zone_named(ALL_YEAR.get(found[1], found[1]))):
                return zone
    return None

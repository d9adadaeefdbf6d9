"""Cells to epoch seconds, in the many ways that dates and times are spelled."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal

from agent.replay.files import LATEST_S
from agent.replay.table.options import DateOrder

NUMERIC_DATE = re.compile(r"(\d{4}|\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?(?![\d:])")
MONTH_NAME = re.compile(r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
_REST = r"(?:[.,:](?P<fraction>\d+))?)?"
_HALF_AND_ZONE = (
    r"\s*(?:(?P<half>[ap])\.?m\b\.?)?"
    r"\s*(?P<zone>(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?(?!\d)|(?:Z|UTC|GMT)\b)?(?:\s*(?-i:[A-Z]{2,4}T)\b)?"
)
CLOCK = re.compile(
    rf"T?(?<!\d)(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<second>\d\d?){_REST}{_HALF_AND_ZONE}", re.IGNORECASE
)
# Once the date is out of the way, "18.00.00" and a bare "18" are times of day too.
LOOSE_CLOCK = re.compile(
    rf"(?P<hour>\d\d?)(?:[:.h-](?P<minute>\d\d?)(?:[:.-](?P<second>\d\d?){_REST})?{_HALF_AND_ZONE}", re.IGNORECASE
)
SPREADSHEET_DAYS = range(25_569, 73_051)  # 1970 to 2100, counted from the end of 1899
EPOCH = datetime(1970, 1, 1)

Spelling = DateOrder | Literal["seconds", "days"]


def has_date(cell: str) -> bool:
    cell = cell.strip()
    if found := NUMERIC_DATE.match(cell):
        first, _, middle, last = found.groups()
        plausible = 1 <= int(middle) <= 31 and int(first) > 0 and (len(first) == 4 or len(last) > 1)
        return plausible and (found.end() == len(cell) or cell[found.end()] in " T_,")
    if re.match(r"\d{8}T\d{4}", cell):
        return True
    return len(cell) < 80 and bool(MONTH_NAME.search(cell)) and _named_day(CLOCK.sub(" ", cell)) is not None


def is_clock(cell: str) -> bool:
    cell = cell.strip()
    found = CLOCK.fullmatch(cell) or re.fullmatch(r"(?P<hour>\d\d?)\.[0-5]\d\.[0-5]\d", cell)
    return found is not None and int(found["hour"]) <= 24


def date_order(cells: Iterable[str]) -> DateOrder | None:
    """The order of the dates' parts, as soon as a cell proves it; None if no cell does."""
    opening = None
    order: DateOrder | None = None
    for cell in cells:
        found = NUMERIC_DATE.match(cell.strip())
        if found is None:
            if has_date(cell):
                return "ymd"  # the month is named, so any order does
            continue
        first, separator, middle, last = parts = found.groups()
        opening = opening or parts
        # 24-01-06 could start or end with its year. The year is the part that stays as the days go by.
        short = len(last) == 2 and int(last) <= 31
        if len(first) == 4 or int(first) > 31 or (short and parts != opening and parts[:3] == opening[:3]):
            return "ymd"
        if int(middle) > 12:
            order = "mdy"
        elif int(first) > 12 or separator == ".":  # nobody writes the month first with dots
            order = "dmy"
        if order and not (short and parts == opening):
            break
    return order


class Times:
    """Reads the time column of one file."""

    def __init__(self, spelling: Spelling, zone: tzinfo) -> None:
        self._spelling, self._zone = spelling, zone
        self._numbers = spelling in ("seconds", "days")
        self._day = lru_cache(maxsize=64)(self._read_day)
        self._latest_s = 0.0

    def seconds(self, cells: Sequence[str]) -> Sequence[float | None]:
        """Epoch seconds for each cell, or None for one that holds no time."""
        if not self._numbers and cells and (quick := self._plain_iso(cells)):
            return quick
        return [self._seconds(cell.strip()) for cell in cells]

    def _plain_iso(self, cells: Sequence[str]) -> list[float] | None:
        try:
            moments = list(map(datetime.fromisoformat, cells))
            if moments[0].tzinfo is None and self._zone is UTC:
                seconds = [(moment - EPOCH).total_seconds() for moment in moments]
            else:
                seconds = [moment.timestamp() if moment.tzinfo else self._local(moment) for moment in moments]
        except (ValueError, TypeError, OverflowError):
            return None
        return seconds if min(seconds) >= 0 and max(seconds) < LATEST_S else None

    def _seconds(self, cell: str) -> float | None:
        try:
            seconds = self._from_number(cell) if self._numbers else self._from_text(cell)
        except (ValueError, OverflowError):
            return None
        return seconds if 0 <= seconds < LATEST_S else None

    def _local(self, moment: datetime) -> float:
        seconds = moment.replace(tzinfo=self._zone).timestamp()
        if seconds < self._latest_s:  # when summer time ends, an hour comes twice
            seconds = max(seconds, moment.replace(tzinfo=self._zone, fold=1).timestamp())
        self._latest_s = seconds
        return seconds

    def _from_number(self, cell: str) -> float:
        if re.fullmatch(r"(19|20)\d\d[01]\d[0-3]\d(\d{4}|\d{6})?", cell):
            return self._local(datetime.fromisoformat(f"{cell[:8]}T{cell[8:] or '00'}"))
        number = float(cell.replace(",", "."))
        if self._spelling == "days":
            return self._local(EPOCH + timedelta(seconds=round((number - SPREADSHEET_DAYS.start) * 86400, 1)))
        return number / next((per_s for per_s in (1, 1e3, 1e6) if number < LATEST_S * per_s), 1e9)

    def _from_text(self, cell: str) -> float:
        if date := NUMERIC_DATE.match(cell):
            day, rest = self._day(date[0]), cell[date.end() :].lstrip(" T_,-")
            clock = LOOSE_CLOCK.fullmatch(rest or "0")
        elif clock := CLOCK.search(cell):
            rest = cell[: clock.start()] + " " + cell[clock.end() :]
            day = EPOCH + timedelta(days=1) if rest.isspace() else self._day(rest)
        elif re.match(r"\d{8}T", cell):
            moment = datetime.fromisoformat(cell)
            return moment.timestamp() if moment.tzinfo else self._local(moment)
        else:
            day, clock = self._day(cell), LOOSE_CLOCK.fullmatch("0")
        if day is None or clock is None:
            raise ValueError(cell)
        moment = day + _time_of_day(clock)
        return moment.replace(tzinfo=_offset(clock["zone"])).timestamp() if clock["zone"] else self._local(moment)

    def _read_day(self, text: str) -> datetime | None:
        date = NUMERIC_DATE.search(text)
        if date is None:
            return _named_day(text)
        order = "ymd" if len(date[1]) == 4 else self._spelling
        parts = dict(zip(order, map(int, date.group(1, 3, 4)), strict=True))
        century = 0 if parts["y"] > 99 else 1900 if parts["y"] >= 70 else 2000
        return datetime(century + parts["y"], parts["m"], parts["d"])


@lru_cache(maxsize=256)
def _named_day(text: str) -> datetime | None:
    """The day in text such as "Mon, 6 Jan 2020", if the text gives all of it."""
    if not MONTH_NAME.search(text) or len(re.findall(r"\d+", text)) < 2:
        return None
    from dateutil import parser  # slow to import, and few files need it

    try:
        return parser.parse(re.sub(r"\(.*\)|\bat\b", " ", text), default=EPOCH, dayfirst=True, ignoretz=True)
    except (ValueError, OverflowError):
        return None


def _time_of_day(clock: re.Match[str]) -> timedelta:
    hour, minute, second = int(clock["hour"]), int(clock["minute"] or 0), int(clock["second"] or 0)
    if hour > 24 or minute > 59 or second > 60:
        raise ValueError(clock[0])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] in "pP" else 0)
    return timedelta(seconds=3600 * hour + 60 * minute + second + float(f"0.{clock['fraction'] or 0}"))


@lru_cache(maxsize=16)
def _offset(zone: str) -> tzinfo:
    found = re.search(r"([-+])(\d\d?):?(\d\d)?$", zone)
    if found is None:
        return UTC
    return timezone(int(found[1] + "1") * timedelta(hours=int(found[2]), minutes=int(found[3] or 0)))

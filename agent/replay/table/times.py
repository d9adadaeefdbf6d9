"""Cells to epoch seconds, in the many ways that dates and times are spelled."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

from agent.replay.files import LATEST_S
from agent.replay.table.dates import EPOCH, NUMERIC_DATE, named_day, numeric_day
from agent.replay.table.options import DateOrder
from agent.replay.table.zones import ZONE, zone_named

TIME_WORD = re.compile(r"time|date|zeit|datum|tijd|fecha|hora|heure|stamp|epoch|时间|日期|日時", re.IGNORECASE)
_HALF_BEFORE = r"(?P<before>上午|下午|午前|午後|오전|오후)?\s*"
_SECONDS = r"(?P<second>\d\d?)(?:[.,:](?P<fraction>\d+))?"
_HALF_AND_ZONE = rf"(?:\s*(?P<half>[ap])(?:\.?\s?m\.?)?(?![a-z]))?(?:\s*(?:Uhr|h)\b)?(?:\s*(?P<zone>{ZONE}))?"
CLOCK = re.compile(
    rf"{_HALF_BEFORE}(?<!\d)(?P<hour>\d\d?)[:h](?P<minute>\d\d?)(?::{_SECONDS})?{_HALF_AND_ZONE}", re.IGNORECASE
)
# Once the date is out of the way, "18.00.00", "180000" and a bare "18" are times of day too.
LOOSE_CLOCK = re.compile(
    rf"{_HALF_BEFORE}(?P<hour>\d\d?)(?:(?P<mark>:|[.h-]?(?=\d\d))(?P<minute>\d\d?)(?:(?:(?P=mark)|:){_SECONDS})?)?"
    + _HALF_AND_ZONE,
    re.IGNORECASE,
)
_UNTIL = re.compile(r"\s*(?:[-–~/]|to|bis)\s*(?=\d)")
SPREADSHEET_DAYS = range(25_569, 73_051)  # 1970 to 2100, counted from the end of 1899
DAY_S = 86400
MAX_TIME_CHARS = 100
FIRST_DAY = EPOCH + timedelta(days=1)  # for times of day alone; a day in, so that no zone takes them below zero


class Spelling(NamedTuple):
    order: DateOrder = "ymd"
    unit_s: float | None = None  # of times that are numbers: a spreadsheet's day, or a unit since 1970 or the start
    intervals: bool = False  # such as 06:00-07:00
    undated: bool = False  # times of day alone


def has_date(cell: str) -> bool:
    cell = cell[:MAX_TIME_CHARS].strip()
    if found := NUMERIC_DATE.match(cell):
        first, _, middle, last = found.groups()
        plausible = 1 <= int(middle) <= 31 and int(first) > 0 and (len(first) == 4 or len(last) > 1)
        return plausible and bool(re.fullmatch(r"(?:[-\sT_,]|(?<=日))[^,;|\t]*(?:,\d+)?|", cell[found.end() :]))
    if re.match(r"\d{8}[T _]\d\d:?\d\d", cell):
        return True
    rest = CLOCK.sub(" ", interval(cell)[0]).strip()
    return bool(NUMERIC_DATE.fullmatch(rest)) or named_day(rest) is not None


def is_clock(cell: str) -> bool:
    cell = interval(cell[:MAX_TIME_CHARS].strip())[0]
    found = CLOCK.fullmatch(cell) or re.fullmatch(r"(?P<hour>\d\d?)\.[0-5]\d\.[0-5]\d", cell)
    return found is not None and int(found["hour"]) <= 24


def interval(cell: str) -> tuple[str, str]:
    """The start and the end of text such as `06:00-07:00`, whose end is written as its start ends. Else the text."""
    for until in _UNTIL.finditer(cell):
        start, end = cell[: until.start()], cell[until.end() :]
        if _shape(f" {start}").endswith(_shape(f" {end}")):
            return start, end
    return cell, ""


def are_intervals(cells: Sequence[str]) -> bool:
    """In `06:00-07:00` the end could be an offset, but a zone has only two of those."""
    parts = {interval(cell[:MAX_TIME_CHARS].strip()) for cell in cells[:200]}
    starts, ends = {start for start, _ in parts}, {end for _, end in parts}
    return len(starts) == len(parts) and len(ends) >= max(min(3, len(parts)), 2)


def _shape(text: str) -> str:
    return re.sub(r"\d+", "0", re.sub(r"(?i)\s*[ap]m", "", text)).replace("T", " ")


class TimeParser:
    """Reads the times of one file, from the top down."""

    def __init__(self, spelling: Spelling, zone: tzinfo, unknown_zones: set[str]) -> None:
        self._spelling, self._zone, self._unknown_zones = spelling, zone, unknown_zones
        self._latest_s = self._days_on_s = 0.0

    def seconds(self, cells: Sequence[str]) -> Sequence[float | None]:
        """Epoch seconds for each cell, or None for one that holds no time."""
        if self._spelling.intervals:
            cells = [interval(cell[:MAX_TIME_CHARS].strip())[0] for cell in cells]
        if not self._spelling.unit_s and cells and (quick := self._plain_iso(cells)):
            return quick
        return [self._seconds(cell[:MAX_TIME_CHARS].strip()) for cell in cells]

    def _plain_iso(self, cells: Sequence[str]) -> list[float] | None:
        if "." in cells[0][:16]:  # Python takes 18.30 for a fraction of a second past 18:00
            return None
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
            seconds = self._from_number(cell, unit_s) if (unit_s := self._spelling.unit_s) else self._from_text(cell)
        except (ValueError, OverflowError):
            return None
        return seconds if 0 <= seconds < LATEST_S else None

    def _local(self, moment: datetime) -> float:
        if self._zone is UTC and not self._spelling.undated:
            return (moment - EPOCH).total_seconds()
        seconds = moment.replace(tzinfo=self._zone).timestamp()
        if seconds < self._latest_s:  # when summer time ends, an hour comes twice
            seconds = max(seconds, moment.replace(tzinfo=self._zone, fold=1).timestamp())
        if self._spelling.undated and seconds < self._latest_s - DAY_S / 2:
            self._days_on_s += DAY_S
        self._latest_s = seconds
        return seconds + self._days_on_s

    def _from_number(self, cell: str, unit_s: float) -> float:
        number = float(cell.replace(",", "."))
        if unit_s == DAY_S:
            return self._local(EPOCH + timedelta(seconds=round((number - SPREADSHEET_DAYS.start) * DAY_S, 1)))
        return number * unit_s if unit_s >= 1 else number / round(1 / unit_s)

    def _from_text(self, cell: str) -> float:
        day: datetime | None
        if date := NUMERIC_DATE.match(cell):
            day, rest = numeric_day(date[0], self._spelling.order), cell[date.end() :].lstrip(" T_,-")
            clock = LOOSE_CLOCK.fullmatch(rest or "0")
        elif compact := re.match(r"(\d{8})[T _]?(.*)", cell):
            day, clock = datetime.fromisoformat(compact[1]), LOOSE_CLOCK.fullmatch(compact[2] or "0")
        elif clock := CLOCK.search(cell):
            rest = f"{cell[: clock.start()]} {cell[clock.end() :]}".strip()
            day = numeric_day(rest, self._spelling.order) if NUMERIC_DATE.search(rest) else named_day(rest)
            day = FIRST_DAY if self._spelling.undated and not rest else day
        else:
            day, clock = named_day(cell), LOOSE_CLOCK.fullmatch("0")
        if day is None or clock is None:
            raise ValueError(cell)
        moment = day + _time_of_day(clock)
        if clock["zone"]:
            if zone := zone_named(clock["zone"]):
                return moment.replace(tzinfo=zone).timestamp()
            if len(self._unknown_zones) < 5:
                self._unknown_zones.add(clock["zone"])
        return self._local(moment)


def _time_of_day(clock: re.Match[str]) -> timedelta:
    hour, minute, second = (int(digits or 0) for digits in clock.group("hour", "minute", "second"))
    if hour > 24 or minute > 59 or second > 60:
        raise ValueError(clock[0])
    if half := clock["half"] or clock["before"]:
        hour = hour % 12 + 12 * (half in ("p", "P", "下午", "午後", "오후"))
    return timedelta(0, 3600 * hour + 60 * minute + second + float(f"0.{clock['fraction'] or 0}"))

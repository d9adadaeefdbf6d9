"""Which columns of a sheet tell the time, and how their cells are put together."""

import re
from collections.abc import Callable, Sequence
from datetime import date, timedelta

from agent.decode import stamps
from agent.decode.fields import snake_case
from agent.decode.values import is_missing
from agent.replay.files import LATEST_S
from agent.replay.table.dates import EPOCH, NUMERIC_DATE
from agent.replay.table.layout import kind_of
from agent.replay.table.times import DAY_S, SPREADSHEET_DAYS, TIME_WORD, has_date, is_clock
from agent.replay.table.zones import zone_named

COLUMN_UNITS_S = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "sec": 1, "seconds": 1}
COLUMN_UNITS_S |= {"min": 60, "minutes": 60, "h": 3600}
TIME_NAME = re.compile(
    r"_?((unix|epoch|utc|local|elapsed)[ _]?)?(time|time[ _]?stamp|date|date[ _/]?time|ts|tst|t|epoch|unix|zeit|datum)"
    rf"([ _]?[(\[]?(?P<unit>{'|'.join(COLUMN_UNITS_S)}|utc|unix|epoch)[)\]]?)?|created_at|",
    re.IGNORECASE,
)
STAMP_NAME = re.compile(rf"(?<![a-z])({TIME_WORD.pattern}|ts|unix|clock|start|created|updated|changed|yyyymmdd|day)")
CLOCK_NAME = re.compile(r"(?<![a-z])(time|hour|hr|hh|(uhr)?zeit|stunde|tijd|uur|hora|heure|ora|clock)")
DATE_PARTS = "year|yr|yy(yy)?|jahr", "month|mo|mm|monat", "day|dy|dd|tag"
HOUR, FINER_PARTS = "hour|hr|hh|stunde", ("minute|min|mn|mm", "seconds?")
COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(([01]\d|2[0-4])([0-5]\d){0,2})?")
MIDNIGHT = re.compile(r"[ T](00?:00(:00(\.0+)?)?|12:00(:00)? AM)$")  # which a spreadsheet adds to a date
DATE_NAME = re.compile(r"(?<![a-z])(date|datum|fecha|yymmdd|ddmmyy|mmddyy)", re.IGNORECASE)
_LIKE_A_CLOCK = re.compile(r".*\d:\d\d|\d{1,4}[^\d.,]{1,3}\d|\d\d?\.\d\d\s*[-–]")
_PART_OF_DAY = re.compile(r"0[.,](\d|25|75|\d{3,})")  # a spreadsheet's clock; 0.30 is half past midnight
DAY_OF_YEAR = "doy|day_of_year|j(ulian_?)?day"

Columns = Sequence[Sequence[str]]


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    present = [cell.strip() for cell in cells[:50] if not is_missing(cell)]
    return 2 * sum(map(bool, map(test, present))) > len(present)


def time_columns(header: Sequence[str], columns: Columns) -> list[int]:
    """The columns that together tell the time, judged by their first cells. An empty one is never chosen."""
    names = {index: snake_case(name) for index, name in enumerate(header) if columns[index]}
    order = sorted(names, key=lambda index: not TIME_NAME.fullmatch(header[index]))  # one that is called so comes first
    clocks = [index for index in order if mostly(is_clock, columns[index])]
    dates = [index for index in order if _holds_dates(header[index], columns[index], index == 0)]
    # One that never changes, such as the start of a query, comes last.
    dates.sort(key=lambda index: not TIME_NAME.fullmatch(header[index]) and len(set(columns[index])) == 1)
    # 10.03.04 can pass for a time of day, and 18.10.20 for a date: of two such columns the date is the first.
    chosen = ([index for index in dates if index not in clocks] or dates)[:1] or _date_parts(names)
    if not chosen:
        counted = [index for index in order if _counts_time(header[index], columns[index], index)]
        # A column that is called a time but cannot be read is chosen too, so that the run stops with an error.
        unreadable = [index for index in order if _is_unreadable_time(header[index], columns[index])]
        epochs = [index for index in counted if holds_stamps(header[index], columns[index])]
        return (epochs or unreadable or counted or clocks)[:1]
    days = TimeJoiner(header, columns, chosen).text(columns)
    if mostly(_is_bare_date, days):
        # If days repeat, another column has to hold the time of day, whether or not that can be read.
        others = [index for index in order if index not in chosen and len(set(days)) < len(days)]
        whole = [index for index in others if index in dates and mostly(lambda cell: ":" in cell, columns[index])]
        if whole and not mostly(_is_bare_date, columns[whole[0]]):
            return whole[:1]
        clocks += [index for index in others if CLOCK_NAME.search(names[index])]
        clocks += [index for index in others if mostly(_LIKE_A_CLOCK.match, columns[index]) and index not in dates]
        chosen += [index for index in clocks if index not in chosen][:1]
        if len(chosen) > 1 and re.fullmatch(HOUR, names[chosen[-1]]):
            finer = _parts(FINER_PARTS, names)
            is_hourly = 1.5 * len(set(zip(days, columns[chosen[-1]], strict=True))) > len(days)
            chosen += [] if finer and names[finer[0]] == "min" and is_hourly else finer  # that is a minimum
    halves = [index for index in order if mostly(lambda cell: cell.upper() in ("AM", "PM"), columns[index])]
    return chosen + halves[:1] + [index for index in order if _holds_zones(names[index], columns[index])][:1]


def holds_stamps(name: str, cells: Sequence[str]) -> bool:
    """Whether a column is called a time, and holds epoch times."""
    return bool(STAMP_NAME.search(snake_case(name))) and min(numbers_in(cells), default=0) >= stamps.EARLIEST_S


class TimeJoiner:
    """Writes the time columns as one text: the date from one, two or three of them, and then the time of day."""

    def __init__(self, header: Sequence[str], top: Columns, chosen: Sequence[int]) -> None:
        is_year = len(chosen) > 1 and mostly(lambda cell: cell.isdigit() and len(cell) <= 4, top[chosen[0]])
        count = 1 if not is_year else 2 if re.fullmatch(DAY_OF_YEAR, snake_case(header[chosen[1]])) else 3
        self._day, self._clock = chosen[:count], chosen[count:]
        self._digits = _clock_digits(top[self._clock[0]]) if self._clock else 0
        lone = top[chosen[0]] if len(chosen) == 1 and CLOCK_NAME.search(snake_case(header[chosen[0]])) else ()
        self._is_clock = len(lone) > 4 and {_clock_digits(lone)} == set(map(len, lone)) != {2}  # HHMM, and no seconds
        self._is_bare = bool(chosen) and mostly(_is_bare_date, top[chosen[0]])
        self._is_whole = len(chosen) == 1 and not _holds_short_dates(header[chosen[0]], top[chosen[0]])

    def text(self, columns: Columns) -> Sequence[str]:
        if self._is_clock:
            return [":".join(re.findall("..", cell.strip())) for cell in columns[self._day[0]]]
        if self._is_whole:
            return columns[self._day[0]]
        days = list(zip(*(columns[index] for index in self._day), strict=True))
        written = {parts: _day_text(*map(str.strip, parts)) for parts in set(days)}
        if self._is_bare:
            written = {parts: MIDNIGHT.sub("", day) for parts, day in written.items()}
        text = list(map(written.__getitem__, days))
        for place, index in enumerate(self._clock):
            cells = map(str.strip, columns[index] if place else map(self._clock_text, columns[index]))
            pairs = zip(text, cells, strict=True)
            text = [f"{so_far}{':' if place and cell.isdigit() else ' '}{cell}" for so_far, cell in pairs]
        return text

    def _clock_text(self, cell: str) -> str:
        if self._digits is None:
            return f"{cell}?"
        if self._digits and cell:
            return cell.strip().zfill(self._digits)
        if _PART_OF_DAY.fullmatch(cell):
            return str(timedelta(seconds=round(float(cell.replace(",", ".")) * DAY_S)))
        return cell or "?"  # which is not midnight


def _day_text(first: str, *rest: str) -> str:
    if len(rest) == 1 and f"{first}{rest[0]}".isdecimal() and 1970 <= int(first[:5] or 0) < 9000:
        return str(date(int(first), 1, 1) + timedelta(int(rest[0][:3] or 0) - 1))
    if len(first) == 5 and first.isdecimal():
        return str(EPOCH.date() + timedelta(int(first) - SPREADSHEET_DAYS.start))
    if len(first) == 6 and first.isdecimal():
        return f"{first[:2]}-{first[2:4]}-{first[4:]}"
    return "-".join((first, *rest)) if rest else first or "?"


def _parts(patterns: Sequence[str], names: dict[int, str]) -> list[int]:
    """A column for each pattern, up to the first that has none."""
    parts: list[int] = []
    for pattern in patterns:
        if not (found := [i for i, name in names.items() if re.fullmatch(pattern, name) and i not in parts]):
            break
        parts.append(found[0])
    return parts


def _date_parts(names: dict[int, str]) -> list[int]:
    parts = _parts((*DATE_PARTS, HOUR, *FINER_PARTS), names)
    by_day_of_year = _parts((DATE_PARTS[0], DAY_OF_YEAR), names)
    return parts if len(parts) >= 3 else by_day_of_year if len(by_day_of_year) == 2 else []


def _holds_dates(name: str, cells: Sequence[str], is_first: bool) -> bool:
    is_compact = are_compact_dates(cells) and (STAMP_NAME.search(snake_case(name)) or is_first)
    return bool(is_compact) or mostly(has_date, cells) or _holds_short_dates(name, cells)


def _holds_short_dates(name: str, cells: Sequence[str]) -> bool:
    """A spreadsheet's whole days, or dates such as 250520."""
    is_short = mostly(lambda cell: cell.isdecimal() and (len(cell) == 6 or int(cell[:9]) in SPREADSHEET_DAYS), cells)
    return is_short and bool(DATE_NAME.search(name)) and all(cell.isalnum() for cell in cells[:50] if cell)


def _is_bare_date(cell: str) -> bool:
    cell = MIDNIGHT.sub("", cell)
    day = NUMERIC_DATE.match(cell)
    return day.end() == len(cell) if day else len(cell) == 8 if cell.isdigit() else has_date(cell) and ":" not in cell


def are_compact_dates(cells: Sequence[str]) -> bool:
    present = [cell.strip() for cell in cells if cell.strip().isdigit()]
    return 2 * len(present) > len(cells) and all(map(COMPACT_DATE.fullmatch, present))


def _holds_zones(name: str, cells: Sequence[str]) -> bool:
    return bool(re.match(r"tz|(time_?)?zone$|utc_?offset", name)) and mostly(zone_named, cells)


def _is_unreadable_time(name: str, cells: Sequence[str]) -> bool:
    if len(name) <= 2 or not TIME_NAME.fullmatch(name):
        return bool(TIME_WORD.search(name)) and mostly(re.compile(r"(\d+\D+){4}\d").match, cells)
    if numbers := numbers_in(cells):
        return bool(DATE_NAME.search(name)) and unit_of_times(name, numbers) != DAY_S
    return mostly(lambda cell: kind_of(cell) != "time" and re.search(r"\d", cell), cells)


def _clock_digits(cells: Sequence[str]) -> int | None:
    """How wide clocks such as 6, 610 and 61000 are with their zeros: HH, HHMM or HHMMSS.

    Zero for cells that are not whole numbers, and None for numbers that are no clock.
    """
    if not mostly(str.isdigit, cells):
        return 0
    digits = {cell.strip() for cell in cells if cell.strip().isdigit()}
    for width in 2, 4, 6:
        if all(len(cell) <= width and COMPACT_DATE.fullmatch(f"20000101{cell:0>{width}}") for cell in digits):
            return width
    return None


def _counts_time(name: str, cells: Sequence[str], index: int) -> bool:
    """Whether a column holds epoch times, a spreadsheet's days, or the time since the start."""
    if not (numbers := numbers_in(cells)):
        return False
    is_called = bool(TIME_NAME.fullmatch(name))
    ordered = numbers in (sorted(numbers), sorted(numbers, reverse=True)) and len(set(numbers)) > len(numbers) / 2
    if min(numbers) >= stamps.EARLIEST_S:
        return is_called or holds_stamps(name, cells) or (ordered and index == 0 and bool(stamps.epoch(numbers[0])))
    if unit_of_times(name, numbers) == DAY_S:
        return bool(STAMP_NAME.search(snake_case(name))) and (ordered or is_called)
    # A lone T is more often a temperature, and a column without a name counts rows.
    return ordered and is_called and len(name) > 2 and not DATE_NAME.search(name)


def unit_of_times(name: str, numbers: Sequence[float]) -> float:
    middle = sorted(numbers)[len(numbers) // 2]
    if middle >= stamps.EARLIEST_S:
        return next((unit_s for unit_s in (1, 1e-3, 1e-6) if middle * unit_s < LATEST_S), 1e-9)
    if (found := TIME_NAME.fullmatch(name)) and (found["unit"] or "").lower() in COLUMN_UNITS_S:
        return COLUMN_UNITS_S[found["unit"].lower()]
    dated = DATE_NAME.search(name) or any(number % 1 for number in numbers)
    return DAY_S if dated and all(int(number) in SPREADSHEET_DAYS for number in numbers) else 1


def numbers_in(cells: Sequence[str]) -> list[float]:
    """The cells as numbers, if nearly all are."""
    plain = [cell for cell in cells if re.fullmatch(r"\d{1,20}([.,]\d*)?([eE]\+?\d\d?)?", cell.strip())]
    return [float(cell.replace(",", ".")) for cell in plain] if len(plain) >= 0.75 * len(cells) else []

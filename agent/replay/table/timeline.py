"""Which columns of a sheet tell the time, and the time of each row."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, tzinfo
from itertools import compress
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from agent.errors import UsageError
from agent.replay.table.options import Options
from agent.replay.table.sheet import Cells, Sheet, Tally
from agent.replay.table.times import NUMERIC_DATE, SPREADSHEET_DAYS, Spelling, Times, date_order, has_date, is_clock
from agent.replay.table.values import is_missing

TIME_NAME = re.compile(
    r"_?((unix|epoch|utc)[ _]?)?(time|timestamp|time[ _]stamp|date|date[ _/]?time|ts|tst|t|epoch|unix|zeit|datum)"
    r"([ _]?[(\[]?(s|ms|us|ns|utc|unix|epoch)[)\]]?)?|created_at|",
    re.IGNORECASE,
)
DATE_PARTS = ("year", "month", "day", "hour", "minute", "second")
SINCE_2001_S = 1e9


def mostly(test: Callable[[str], bool], cells: Sequence[str]) -> bool:
    present = [cell for cell in cells[:50] if not is_missing(cell)]
    return 2 * sum(map(test, present)) > len(present)


class Timeline:
    """`columns` is empty for a sheet without times, whose rows then come one period apart."""

    def __init__(self, sheet: Sheet, top: Cells, columns: list[int], options: Options) -> None:
        self._sheet, self._options = sheet, options
        self.columns = columns
        self._spelling = self._find_spelling(top) if self.columns else "ymd"
        self._zone = _zone(options.timezone)
        if self.columns and not any(time is not None for time in self.of(top)):
            raise UsageError(
                f"{sheet.path}, line {top.lines[0]}: cannot read {self._text(top)[0][:80]!r} as a time. "
                "Name the time column with --time, or the order of day and month with --date-order"
            )

    def of(self, cells: Cells) -> Sequence[float | None]:
        return Times(self._spelling, self._zone).seconds(self._text(cells))

    def batches(self, flaws: Tally, step_s: float = 1.0) -> Iterator[tuple[list[float], Cells]]:
        """The sheet's rows that have a time, with that time."""
        times, count = Times(self._spelling, self._zone), 0
        for cells in self._sheet.batches(flaws):
            if not self.columns:
                yield [step_s * row for row in range(count, count + len(cells.lines))], cells
                count += len(cells.lines)
                continue
            seconds = times.seconds(self._text(cells))
            if None in seconds:
                timed = [time is not None for time in seconds]
                for line in compress(cells.lines, (not known for known in timed)):
                    flaws.add("no time that can be read, so skipped", line)
                columns: list[Sequence[str]] = [list(compress(column, timed)) for column in cells.columns]
                cells = Cells(columns, list(compress(cells.lines, timed)), cells.done)
            if cells.lines:
                yield [time for time in seconds if time is not None], cells

    def _text(self, cells: Cells) -> Sequence[str]:
        parts = [cells.columns[index] for index in self.columns]
        if len(parts) == 1:
            return parts[0]
        if len(parts) == 2:  # a spreadsheet may add a midnight to the date
            return [f"{day.removesuffix(' 00:00:00')} {clock}" for day, clock in zip(*parts, strict=True)]
        return [f"{'-'.join(row[:3])} {':'.join(row[3:])}" for row in zip(*parts, strict=True)]

    def _find_spelling(self, top: Cells) -> Spelling:
        text = self._text(top)
        if numbers := _numbers(text):
            name = self._sheet.header[self.columns[0]].lower()
            dated = "dat" in name or any(number % 1 for number in numbers)
            return "days" if dated and all(int(number) in SPREADSHEET_DAYS for number in numbers) else "seconds"
        dated_rows = [index for index, cell in enumerate(text) if NUMERIC_DATE.match(cell.strip())]
        if self._options.date_order or not dated_rows:
            return self._options.date_order or "ymd"
        if order := date_order(cell for cells in self._sheet.batches() for cell in self._text(cells)):
            return order
        raise UsageError(
            f"{self._sheet.path}, line {top.lines[dated_rows[0]]}: day and month cannot be told apart in "
            f"{text[dated_rows[0]][:80]!r}, or in any later row. Add --date-order dmy (day first) or --date-order mdy"
        )


def time_columns(header: Sequence[str], columns: Sequence[Sequence[str]]) -> list[int]:
    """The columns that together tell the time, judged by their first cells. An empty one is never chosen."""
    names = [name.lower() if cells else "" for name, cells in zip(header, columns, strict=True)]
    # A column that is called a time comes before one that only holds times.
    order = sorted(range(len(header)), key=lambda index: not TIME_NAME.fullmatch(header[index]))
    clocks = [index for index in order if mostly(is_clock, columns[index])]
    dates = [index for index in order if mostly(has_date, columns[index])]
    if dates:
        # 10.03.04 can pass for a time of day, and 18.10.20 for a date: of two such columns the date is the first.
        day = next((index for index in dates if index not in clocks), dates[0])
        bare_day = mostly(lambda cell: ":" not in cell.removesuffix(" 00:00:00"), columns[day])
        hours = [index for index, name in enumerate(names) if name == "hour"]
        return [day, *[index for index in clocks + hours if index != day and bare_day][:1]]
    parts = [names.index(part) for part in DATE_PARTS if part in names]
    if set(DATE_PARTS[:3]) <= set(names):
        return parts
    counted = [index for index in order if _counts_time(header[index], columns[index])]
    return (counted or clocks)[:1]


def _counts_time(name: str, cells: Sequence[str]) -> bool:
    """Whether a column holds epoch times, a spreadsheet's days, or seconds since the start."""
    numbers = _numbers(cells) if TIME_NAME.fullmatch(name) else []
    if not numbers or min(numbers) >= SINCE_2001_S:
        return bool(numbers)
    # A lone T is more often a temperature, and a column without a name counts rows.
    ordered = numbers in (sorted(numbers), sorted(numbers, reverse=True)) and len(set(numbers)) > len(numbers) / 2
    return ordered and len(name) > 2 and min(numbers) >= 0


def _numbers(cells: Sequence[str]) -> list[float]:
    """The cells as numbers, if nearly all are."""
    plain = [cell for cell in cells if re.fullmatch(r"\d{1,20}([.,]\d*)?([eE]\+?\d\d?)?", cell.strip())]
    return [float(cell.replace(",", ".")) for cell in plain] if len(plain) >= 0.75 * len(cells) else []


def _zone(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"{name!r} is not a time zone; write it like Europe/Berlin") from None

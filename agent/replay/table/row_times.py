"""The time of each row: how the file spells its times, and in which zone."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, tzinfo
from itertools import compress, pairwise
from typing import cast

from agent.decode.stamps import EARLIEST_S
from agent.errors import UsageError
from agent.replay.files import listed
from agent.replay.table.dates import NUMERIC_DATE, likely_orders, possible_orders
from agent.replay.table.layout import DATE_FORMAT
from agent.replay.table.options import DateOrder, Options
from agent.replay.table.sheet import Cells, Flaws, Sheet
from agent.replay.table.time_columns import DATE_NAME, TimeJoiner, are_compact_dates, mostly, numbers_in, unit_of_times
from agent.replay.table.times import DAY_S, Spelling, TimeParser, are_intervals, has_date, is_clock
from agent.replay.table.zones import UNKNOWN_LABEL, zone_above, zone_given

DAYS_TO_TELL = 40  # more than a month has, so that one of them is past the 12th
DATE_CHARS = 13  # of a cell that starts with its date: looking at only these is quicker
# Outside these, a number is rather a date such as 2506170900, or counts from another year. A Pi's clock may be unset.
EPOCH_YEARS = range(2001, max(datetime.now().year + 2, 2040))
UNREADABLE_SHARE = 0.2  # of a batch's times: more than damaged lines would explain


class RowTimes:
    """`columns` is empty for a sheet without times, whose rows then come one period apart."""

    def __init__(self, sheet: Sheet, columns: list[int], options: Options) -> None:
        self._sheet, self._options, self.columns = sheet, options, columns
        self._unknown_zones: set[str] = set()
        rows = sheet.header, *sheet.layout.subheads
        self._labels = [row[index] for row in rows for index in columns if index < len(row)]
        self.zone = self._find_zone() if columns else zone_given(options.timezone)
        self._joiner = TimeJoiner(sheet.header, sheet.top.columns, columns)
        self._title_date = ""
        self._spelling = self._find_spelling() if columns else Spelling()
        times, self.top = next(self.batches(Flaws()))
        steps = [later - earlier for earlier, later in pairwise(times)]
        self.runs_backward = sum(step < 0 for step in steps) > sum(step > 0 for step in steps)
        self.repeats = 1 - len(set(times)) / len(times)  # the share of the first rows
        clocks = {datetime.fromtimestamp(time_s, self.zone).time() for time_s in times}
        self.lacks_clock = clocks == {time.min}
        falls_back = any(-12 * 3600 < step <= -11 * 3600 for step in steps)  # from 12:50 to 01:00
        if columns and falls_back and all(1 <= clock.hour <= 12 for clock in clocks) and not options.time:
            raise UsageError(
                f"{sheet.path} has a 12-hour clock without AM and PM. Export it with a 24-hour clock, "
                "or name the time columns with --time to take them as they are"
            )

    def batches(self, flaws: Flaws, step_s: float = 1.0) -> Iterator[tuple[list[float], Cells]]:
        """The sheet's rows that have a time, with that time."""
        times, count = TimeParser(self._spelling, self.zone, self._unknown_zones), 0
        for cells in self._sheet.batches(flaws):
            if not self.columns:
                yield [step_s * row for row in range(count, count + len(cells.lines))], cells
            elif None not in (seconds := times.seconds(self._text(cells))):
                yield cast(list[float], seconds), cells
            elif (kept := self._timed_rows(cells, [each is not None for each in seconds], flaws, not count)).lines:
                yield [each for each in seconds if each is not None], kept
            count += len(cells.lines)

    def notes(self) -> list[str]:
        unknown = f"the zone {listed(sorted(self._unknown_zones))} was taken for {self.zone}; --timezone names another"
        return [unknown] * bool(self._unknown_zones)

    def _timed_rows(self, cells: Cells, timed: list[bool], flaws: Flaws, is_top: bool) -> Cells:
        """Footers and a few damaged lines are skipped. Times in a form that is not understood stop the run."""
        text, untimed = self._text(cells), [row for row, known in enumerate(timed) if not known]
        misread = [
            row
            for row in untimed
            if re.search(r"\d", text[row])
            and any(column[row] for index, column in enumerate(cells.columns) if index not in self.columns)
        ]
        if len(misread) > max(2, UNREADABLE_SHARE * len(timed)) or (is_top and not any(timed)):
            row = (misread or untimed)[0]
            raise UsageError(
                f"{self._sheet.path}, line {cells.lines[row]}: cannot read {text[row][:80]!r} as a time. "
                "Name the time columns with --time or the order of day and month with --date-order, or --ignore it"
            )
        for row in untimed:
            flaws.add("no time that can be read, so skipped", cells.lines[row])
        columns: list[Sequence[str]] = [list(compress(column, timed)) for column in cells.columns]
        return Cells(columns, list(compress(cells.lines, timed)), cells.done)

    def _text(self, cells: Cells) -> Sequence[str]:
        text = self._joiner.text(cells.columns)
        return [f"{self._title_date} {clock}" for clock in text] if self._title_date else text

    def _find_zone(self) -> tzinfo:
        given = zone_given(self._options.timezone)
        if stated := zone_above(self._labels, map(" ".join, self._sheet.layout.titles)):
            self._sheet.notes.append(f"the file says that its times are in {stated}")
        elif given is UTC and (unknown := UNKNOWN_LABEL.search(" ".join(self._labels))):
            raise UsageError(
                f"{self._sheet.path} has its times in {unknown[1] or unknown[2]}, which is not the name of one zone. "
                "Say which it is, as in --timezone America/Chicago"
            )
        return stated or given

    def _find_spelling(self) -> Spelling:
        text = self._text(self._sheet.top)
        if (numbers := numbers_in(text)) and not are_compact_dates(text):
            name = self._sheet.header[self.columns[0]]
            unit_s = unit_of_times(name, numbers)
            year = 1970 + int(max(numbers) * unit_s / (365.25 * DAY_S))
            if min(numbers) >= EARLIEST_S and year not in EPOCH_YEARS and not self._options.time:
                raise UsageError(
                    f"{self._sheet.path} has times such as {text[0][:80]!r}, which as epoch times are in {year}. "
                    "Export them as dates or, if that year is right, name their column with --time"
                )
            is_dated = unit_s == DAY_S or max(numbers) >= EARLIEST_S
            return Spelling(unit_s=unit_s if is_dated or not DATE_NAME.search(name) else None)  # no date is in 1970
        undated = len(self.columns) == 1 and mostly(is_clock, text) and not mostly(has_date, text)
        if undated:
            titles = (NUMERIC_DATE.search(cell) for row in self._sheet.layout.titles for cell in row)
            self._title_date = next((found[0] for found in titles if found), "")
            self._sheet.notes.append(f"the times have no date, so they start on {self._title_date or '2 January 1970'}")
        return Spelling(self._options.date_order or self._date_order(), None, are_intervals(text), undated)

    def _date_order(self) -> DateOrder:
        text = self._text(self._sheet.top)
        dated = dict.fromkeys(found[0] for found in map(NUMERIC_DATE.search, text) if found)
        if not (first := NUMERIC_DATE.search(next(iter(dated), ""))) or len(first[1]) == 4:
            return "ymd"
        days = possible_orders(dates := self._first_dates())
        stated = [found.expand(r"\1\2\3").lower() for found in map(DATE_FORMAT.search, self._labels) if found]
        if said := [order for order in days if order in stated]:
            return said[0]
        orders = likely_orders(days, several_a_day=len(set(text)) > 1.5 * len(dated))
        # Where the rows leave a doubt, custom counts: only with dashes is the year first, and with dots the day is,
        # unless that would put the rows a month apart on some odd day.
        is_monthly = len(dates) > 1 and {int(re.split(r"\D", date)[0]) for date in dates} == {int(first[1])} != {1}
        unusual = ["ymd"] * (first[2] != "-") + ["mdy"] * (first[2] == "." and not is_monthly)
        usual = [order for order in orders if order not in unusual] or orders
        if len({tuple(days[order]) for order in usual}) > 1:
            row = next(row for row, cell in enumerate(text) if first[0] in cell)
            raise UsageError(
                f"{self._sheet.path}, line {self._sheet.top.lines[row]}: day and month cannot be told apart in "
                f"{text[row][:80]!r}, or by any later row. Add --date-order {' or '.join(usual)}"
            )
        if len(orders) > len(usual):
            self._sheet.notes.append(f"{first[0]!r} was read as {usual[0]}; --date-order says otherwise")
        return usual[0]

    def _first_dates(self) -> list[str]:
        """The different dates from the top, as many as it takes to tell their order."""
        dates: dict[str, None] = {}
        for cells in self._sheet.batches():
            text = self._text(cells)
            starts = dict.fromkeys([cell[:DATE_CHARS] for cell in text] if NUMERIC_DATE.match(text[0]) else text)
            known = len(dates)
            dates |= {found[0]: None for found in map(NUMERIC_DATE.search, starts) if found}
            if len(dates) > known and (len(dates) >= DAYS_TO_TELL or len(possible_orders(list(dates))) == 1):
                break
        return list(dates)

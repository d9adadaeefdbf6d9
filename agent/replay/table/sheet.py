"""A delimited text file as named columns of text, read in batches."""

import csv
import re
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from itertools import islice, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from agent.errors import RunError, UsageError
from agent.replay.files import bounded_lines, open_text, share_read
from agent.replay.table.forms import rows_within
from agent.replay.table.layout import MAX_COLUMNS, Row, filled, find_layout, is_comment, kind_of, split
from agent.replay.table.months import YEAR, months_across
from agent.replay.table.options import Options
from agent.replay.table.times import TIME_WORD, has_date

TOP_LINES = 300  # the header is looked for among these
MAX_CELL_CHARS = 200  # of a name or a category
BATCH_ROWS = 2048
BATCH_CELLS = 64 * 1024
SENSOR_ROWS = 10  # in a batch, since each sensor in it costs about as much as a few rows
PARTS_OF_A_DAY = 24, 48, 96  # as utilities meter it
PART_NAME = re.compile(r"(h|h[reh]|hour( ending)?|stunde|uur|h?ora|heure|p|period|interval|q|kwh)?[ _]?\d\d?h?", re.I)
ACROSS = "the times run across, so each cell was taken as a row"

Subtable = tuple[list[int], list[int]]  # one of several side by side: its time columns, and its others


class Cells(NamedTuple):
    columns: list[Sequence[str]]
    lines: Sequence[int]  # where each row is in the file
    done: float  # the share of the file read so far


class Flaws(dict[str, tuple[int, int]]):
    """For each kind of flaw, the first line that had it and how many more did."""

    def add(self, flaw: str, line: int) -> None:
        first, more = self.get(flaw, (line, -1))
        self[flaw] = first, more + 1

    def notes(self) -> list[str]:
        return [f"line {line}{f' and {more:,} more' * bool(more)}: {flaw}" for flaw, (line, more) in self.items()]


class Sheet:
    """A workbook, JSON lines and times that run across or side by side are first written out as plain CSV."""

    def __init__(self, path: Path, options: Options) -> None:
        self.path = self._text_path = path
        self._encoding = options.encoding
        self.notes: list[str] = []
        self.sensors = 0  # of a long table, as far as they are known
        if rows := rows_within(path, options, self.notes):
            self._rewrite(rows)
        self._find_header()
        if times := self._times_across(options.wide):
            self._reshape(self._unpivoted(times, lambda _: times), ACROSS)
        elif months := not (options.time or options.wide) and months_across(self.header):
            self._reshape(self._by_month(months), ACROSS)
        elif tables := not (options.time or options.wide) and self._tables_side_by_side():
            self._reshape(self._stacked(tables), "each time column was taken for the columns that follow it")
        self.columns = _unique_names(self.header)

    def _rewrite(self, rows: Iterable[Row]) -> None:
        try:
            folder = TemporaryDirectory()
            weakref.finalize(self, folder.cleanup)
            with Path(folder.name, self.path.name).open("w", encoding="utf-8", errors="replace", newline="") as file:
                csv.writer(file, delimiter="\t").writerows(rows)
        except OSError as error:
            raise RunError(f"cannot keep the rows in the temporary folder: {error}; TMPDIR names another") from None
        self._text_path, self._encoding = Path(file.name), "utf-8"

    def _reshape(self, rows: Iterable[Row], note: str) -> None:
        titles = self.layout.titles  # which may hold the date or the zone
        self._rewrite(rows)
        self._find_header()
        self.layout.titles[:] = titles
        self.notes.append(note)

    def _find_header(self) -> None:
        with open_text(self._text_path, self._encoding) as file:
            lines = list(islice(bounded_lines(file), TOP_LINES))
        if any("\0" in line for line in lines[:3]):
            raise UsageError(f"{self.path} is not plain text. Save it as CSV in UTF-8, or name its --encoding")
        if (layout := find_layout(lines)) is None:
            raise UsageError(f"{self.path} has no rows")
        if len(layout.header) > MAX_COLUMNS:
            raise UsageError(f"{self.path} has {len(layout.header):,} columns, and the limit is {MAX_COLUMNS:,}")
        self.layout, self.header, self.delimiter = layout, layout.header, layout.delimiter
        self._names = set(filled(self.header))
        if (top := next(self.batches(), None)) is None:
            raise UsageError(f"{self.path} has no rows below its header")
        self.top = top

    @cached_property
    def constant(self) -> set[int]:
        """The columns that hold one word, or nothing, from top to bottom. It is cached, as it reads the whole file."""
        firsts = {i: cells[0] for i, cells in enumerate(self.top.columns) if kind_of(cells[0]) in ("text", None)}
        for cells in self.batches():
            firsts = {i: first for i, first in firsts.items() if self.header[i] and set(cells.columns[i]) == {first}}
            if not firsts:
                break
        return set(firsts)

    def _times_across(self, is_wide: bool) -> dict[int, str]:
        """The header's times, by column. Beside a lone date, 24 or 48 numbered columns are the parts of that day."""
        if self.layout.across:
            return {index: name for index, name in enumerate(self.header) if kind_of(name) == "time"}
        numbered = [index for index, name in enumerate(self.header) if PART_NAME.fullmatch(name)]
        firsts = [cells[0] for index, cells in enumerate(self.top.columns) if index not in numbered]
        is_daily = any(map(has_date, firsts)) and ":" not in "".join(firsts) and len(numbered) in PARTS_OF_A_DAY
        if is_wide or not is_daily or sum(bool(TIME_WORD.search(name)) for name in self.header) > 1:
            return {}
        numbered.sort(key=lambda index: int(re.sub(r"\D", "", self.header[index])))
        return {index: str(timedelta(1) * part / len(numbered)) for part, index in enumerate(numbered)}

    def _by_month(self, months: dict[int, int]) -> Iterator[Row]:
        """The year is in the header, in a column or in a title."""
        others = ((index, cells) for index, cells in enumerate(self.top.columns) if index not in months)
        column = [index for index, cells in others if 2 * sum(map(bool, map(YEAR.fullmatch, cells))) > len(cells)][:1]
        title = YEAR.search(" ".join(map(" ".join, [*self.layout.titles, self.header])))
        has_years = min(months.values()) >= 12
        if not (has_years or column or title):
            raise UsageError(
                f"{self.path} has months across its header, but no year. Add one, as in `Jan 2024`, "
                "or take each column as one signal with --wide"
            )

        def times(row: Sequence[str]) -> dict[int, str]:
            year = "0" if has_years else row[column[0]] if column else title[0] if title else ""
            dated = months if year.isdecimal() else {}  # a row of totals has none
            return {index: f"{int(year) + month // 12}-{month % 12 + 1:02}-01" for index, month in dated.items()}

        return self._unpivoted([*months, *column], times)

    def _unpivoted(self, timed: Collection[int], times: Callable[[Sequence[str]], dict[int, str]]) -> Iterator[Row]:
        """A row for each cell under a time, with the words, the id and the date of its row. Totals are left behind."""
        firsts = {index: cells[0] for index, cells in enumerate(self.top.columns) if index not in timed}
        labels = [i for i, cell in firsts.items() if kind_of(cell) in ("text", "time") or (not i and cell.isdigit())]
        names = [self.header[index] for index in labels]
        if labels and kind_of(firsts[labels[0]]) != "time" and (not names[0] or TIME_WORD.search(names[0])):
            names[0] = "name"  # the corner cell labels the header row
        yield [*names, "time", "value"]
        for cells in self.batches():
            for row in zip(*cells.columns, strict=True):
                words = [row[index] for index in labels]
                yield from ([*words, time, row[index]] for index, time in times(row).items() if row[index])

    def _tables_side_by_side(self) -> list[Subtable]:
        """The tables that stand side by side: evenly spaced date columns with like names but different times."""
        columns = self.top.columns
        dated = [index for index, cells in enumerate(columns) if has_date(cells[0])]
        starts = range(dated[0], len(columns), dated[1] - dated[0]) if len(dated) > 1 else range(0)
        # `Time` and `Time.1` are alike, and so are `Flow Time` before `Flow Value` and `Head Time` before `Head Value`.
        stems = [TIME_WORD.sub("", self.header[index]).strip(" ._-()0123456789") for index in dated]
        owned = (stem and stem in "".join(self.header[i + 1 : i + 3]) for i, stem in zip(dated, stems, strict=True))
        if list(starts) != dated or not (len(set(stems)) == 1 or all(owned)):
            return []
        tables = [range(start, min(start + starts.step, len(columns))) for start in starts]
        kinds = [kind_of(cells[0]) for cells in columns]
        parts = [([i for i in each if kinds[i] == "time"], [i for i in each if kinds[i] != "time"]) for each in tables]
        are_unlike = len({tuple(tuple(columns[index]) for index in times) for times, _ in parts}) > 1
        return parts if are_unlike and all(any(kinds[i] != "text" for i in values) for _, values in parts) else []

    def _stacked(self, tables: Sequence[Subtable]) -> Iterator[Row]:
        names = list(_unique_names(self.header))
        yield [self.header[tables[0][0][0]] or "time", "name", "value"]
        for cells in self.batches():
            for row, (times, values) in product(zip(*cells.columns, strict=True), tables):
                time = " ".join(row[index] for index in times)
                yield from ([time, names[index], row[index]] for index in values if row[index])

    def batches(self, flaws: Flaws | None = None) -> Iterator[Cells]:
        """The rows of data, from the top each time. Empty rows, comments and later headers are left out."""
        width, above, flaws = len(self.header), self.layout.lines_above, Flaws() if flaws is None else flaws
        places: list[int | None] = []  # of the header's columns under a later header that differs
        with open_text(self._text_path, self._encoding) as file:
            reader = split(islice(bounded_lines(file), above, None), self.delimiter)
            while True:
                start = above + reader.line_num + 1
                try:
                    rows = list(islice(reader, max(batch_rows(width), SENSOR_ROWS * self.sensors)))
                except csv.Error as error:
                    line = above + reader.line_num
                    raise UsageError(f"{self.path}, line {line}: {error}; is a quote open?") from None
                if not rows:
                    return
                numbers: Sequence[int] = range(start, start + len(rows))
                if above + reader.line_num != numbers[-1]:
                    numbers = self._line_numbers(rows, start)
                if places or not (columns := self._regular_columns(rows)):
                    numbered = zip(numbers, rows, strict=True)
                    kept = [(n, row) for n, row in numbered if self._normalize(row, n, places, flaws)]
                    numbers, columns = [n for n, _ in kept], list(zip(*(row for _, row in kept), strict=True))
                if numbers:
                    yield Cells(columns, numbers, share_read(file))

    def _line_numbers(self, rows: list[Row], start: int) -> list[int]:
        """For rows with line breaks in quoted cells. A quote left open would swallow the rows below it."""
        numbers = []
        for row in rows:
            numbers.append(start)
            inner = "".join(row).split("\n")
            if len(inner) > 1 and inner[1].count(self.delimiter) >= max(len(self.header) - 1, 1):
                raise UsageError(f"{self.path}, line {start}: a quote opens and is not closed")
            start += len(inner)
        return numbers

    def _regular_columns(self, rows: list[Row]) -> list[Sequence[str]]:
        """The fast path: the rows as columns, or nothing if any row needs `_normalize`."""
        if set(map(len, rows)) != {len(self.header)}:
            return []
        columns: list[Sequence[str]] = list(zip(*rows, strict=True))
        firsts = set(next((column for column in columns if column[0]), columns[0]))
        return columns if firsts.isdisjoint(("", *self.header)) and "#" not in "".join(columns[0]) else []

    def _normalize(self, row: Row, line: int, places: list[int | None], flaws: Flaws) -> bool:
        """Brings a row to the header's width and order, in place, and says whether it is one to keep."""
        width = len(self.header)
        if not "".join(row).strip() or is_comment(row) or row in self.layout.subheads or row in self.layout.titles[-3:]:
            return False
        names = [] if self._names.isdisjoint(row) else [" ".join(cell.split()) for cell in row]
        is_words = all(name in self._names or kind_of(name) in ("text", None) for name in names)
        if is_words and 2 * len(self._names.intersection(names)) > len(self._names):  # a later header
            found = [names.index(name) if name and name in names else None for name in self.header]
            places[:] = [] if filled(names) == filled(self.header) else found
            if not self._names.issuperset(filled(names)):
                flaws.add("a header with further columns, which were left out", line)
            return False
        if places:
            row[:] = ["" if place is None or place >= len(row) else row[place] for place in places]
        if len(row) > width and "".join(row[width:]).strip():
            flaws.add("more cells than the header has, so skipped", line)
            return False
        row[:] = row[:width] + [""] * (width - len(row))
        return True


def batch_rows(width: int) -> int:
    return max(min(BATCH_ROWS, BATCH_CELLS // width), 1)


def _unique_names(header: Sequence[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, name in enumerate(header):
        name = name[:MAX_CELL_CHARS] or f"column {index + 1}"
        while name in columns:
            name = f"{name} (column {index + 1})"
        columns[name] = index
    return columns

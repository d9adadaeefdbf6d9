"""Where the table is in a file: its delimiter, the titles above it and its header."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate, groupby
from typing import Any

from agent.decode.units import is_known
from agent.decode.values import is_missing, number, split_unit
from agent.replay.table.times import TIME_WORD, has_date, is_clock

DELIMITERS = "\t;|,"  # in a tie the first wins, since commas also occur inside cells
JUDGED_CELLS = 40  # of a row, to tell its delimiter and its shape
TIMED_WEIGHT = 8  # a row with a time counts as so many without, so a long title cannot outweigh a short log
MAX_COLUMNS = 10_000
DATE_FORMAT = re.compile(r"\b([dmy])\1{0,3}[-/.]([dmy])\2{0,3}[-/.]([dmy])\3{0,3}\b", re.IGNORECASE)

Row = list[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: Row  # one name a column, "" where it has none
    lines_above: int  # lines before the first row of data
    titles: list[Row] = field(default_factory=list)  # the rows above the header
    subheads: list[Row] = field(default_factory=list)  # the rows between it and the data
    across: bool = False  # the header holds the times

    @property
    def units(self) -> Row:
        units = next(filter(_is_units, self.subheads), [])
        return [unit.strip("[]() -") for unit in units] + [""] * (len(self.header) - len(units))


def find_layout(lines: Sequence[str]) -> Layout | None:
    """The layout of a file that starts with these lines, or None if they hold no cells."""
    delimiter = _delimiter(lines)
    numbered = _rows(lines, delimiter)
    ends, rows = list(numbered), list(numbered.values())
    if not (body := _body(rows)):
        return None
    if (at := _row_of_times(rows)) is not None:
        return Layout(delimiter, rows[at], ends[at], rows[:at], across=True)
    width = len(body[-1])
    kinds = [Counter(map(kind_of, column)) for column in zip(*body, strict=True)]
    expected = [max(("text", "number", "time"), key=count.__getitem__) for count in kinds]
    is_data = [_is_data(row, expected) for row in rows]
    at = _header_index(rows, is_data, expected, [set(count) != {None} for count in kinds])
    if at is None:
        first = is_data.index(True)
        return Layout(delimiter, [""] * width, ends[first - 1] if first else 0, rows[:first])
    last = at
    is_about_columns = _is_subhead if "time" in expected else _is_units  # without times, words may be readings
    while True in is_data[last + 1 :] and not is_data[last + 1] and is_about_columns(rows[last + 1]):
        last += 1
    header = _distinct_names(rows[: last + 1], at)
    header = header[delimiter == " " and header[0] == "#" :]  # the mark of a comment
    if len(header) == width - 1 and all(row[-1].strip() for row in body):
        if delimiter == "," and width == 2 and all(row[1].isdigit() for row in body) and not _counts_up(body, 3):
            return Layout(";", header, ends[at])  # one column, with decimal commas
        header = ["", *header] if _counts_up(body) or expected[0] == "text" else header  # as R writes row names
    return Layout(delimiter, header + [""] * (width - len(header)), ends[last], rows[:at], rows[at + 1 : last + 1])


@lru_cache(maxsize=4096)
def kind_of(cell: str) -> str | None:
    if cell.removeprefix("-").replace(".", "", 1).isdecimal():  # only for speed
        return "number"
    if is_missing(cell):
        return None
    return "time" if has_date(cell) or is_clock(cell) else "text" if number_in(cell) is None else "number"


def number_in(cell: str) -> float | None:
    """The cell's number. The decimal mark is not known yet, so it may be a thousand times off."""
    return number(quantity[0], ".") if (quantity := split_unit(cell.strip())) else None


def is_comment(row: Row) -> bool:
    return row[0].startswith("#") and not row[0][1:].isdigit() and kind_of(row[0]) is not None


def split(lines: Iterable[str], delimiter: str) -> Any:
    return csv.reader(map(str.strip, lines) if delimiter == " " else lines, delimiter=delimiter, skipinitialspace=True)


def _rows(lines: Sequence[str], delimiter: str) -> dict[int, Row]:
    """The rows that hold anything, by the number of their last line."""
    reader = split(lines, delimiter)
    try:
        return {reader.line_num: row for row in reader if "".join(row).strip()}  # noqa: B035 (it counts on)
    except csv.Error:
        return {}


def _body(rows: Sequence[Row]) -> list[Row]:
    """Rows that are surely data: the later half of those of the commonest shape."""
    shapes: dict[tuple[int, int | None], list[Row]] = {}
    for row in (row for row in rows if not is_comment(row)):
        timed_at = next((index for index, cell in enumerate(row[:JUDGED_CELLS]) if kind_of(cell) == "time"), None)
        shapes.setdefault((len(row), timed_at), []).append(row)
    # One row alone counts for little, since a title may hold a date. In a tie the later shape wins.
    weights = {shape: (len(alike) - 0.9) * (1 if shape[1] is None else TIMED_WEIGHT) for shape, alike in shapes.items()}
    body = shapes[max(reversed(weights), key=weights.__getitem__)] if shapes else []
    return body[len(body) // 2 :]


def _delimiter(lines: Sequence[str]) -> str:
    """The delimiter that gives the most rows of one width, with the most times and numbers in them."""
    scores = {}
    for delimiter in DELIMITERS:
        rows = list(_rows(lines, delimiter).values())
        width = len(body[-1]) if (body := _body(rows)) else 1
        judged = [list(map(kind_of, row[:JUDGED_CELLS])) for row in rows if len(row) == width > 1]
        scores[delimiter] = sum(2 + 2 * ("time" in kinds) - kinds.count("text") / len(kinds) for kinds in judged)
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    spaced = [kind_of(cell) for row in _body(list(_rows(lines, " ").values())) for cell in row[:JUDGED_CELLS]]
    whole = [kind_of(row[0]) for row in _body(list(_rows(lines, "\t").values()))]
    is_log = spaced[:1] + spaced[-1:] == ["time", "number"]  # with any words between
    return " " if "number" not in whole and (is_log or 2 * spaced.count("text") < len(spaced)) else "\t"


def _row_of_times(rows: Sequence[Row]) -> int | None:
    """The row that has times above numbers, if there is one."""
    for index, row in enumerate(rows[:-1]):
        under = [kind_of(cell) for above, cell in zip(row, rows[index + 1], strict=False) if kind_of(above) == "time"]
        if under and under[0] == "time" and index and len(row) == len(rows[index - 1]):
            return None  # they run down
        if len(under) > 2 and under.count("number") > under.count("text") and "time" not in under:
            return index
    return None


def _is_data(row: Row, expected: Sequence[str]) -> bool:
    kinds = [(kind_of(cell), kind) for cell, kind in zip(row, expected, strict=False) if kind != "text"]
    if is_comment(row) or (kind_of(row[0]) == "text" != expected[0]):
        return False
    if "time" in expected:
        return next((found for found, kind in kinds if kind == "time"), None) == "time"
    return sum(found == kind for found, kind in kinds) > sum(found == "text" for found, _ in kinds)


def _header_index(rows: list[Row], is_data: list[bool], expected: list[str], used: list[bool]) -> int | None:
    """The header is the row with the most distinct names, of those right above the first stretch of data."""
    if True not in is_data:  # only words
        return max(range(len(rows)), key=lambda index: (not is_comment(rows[index]), len(filled(rows[index]))))
    width, timed_at = len(expected), expected.index("time") if "time" in expected else None
    stretches = [list(run) for data, run in groupby(range(len(rows)), is_data.__getitem__) if data]
    start = max(stretches, key=lambda run: min(len(run), 3))[0]
    widest = max(map(len, rows[start:]))

    def merit(index: int) -> tuple[float, ...]:
        row = rows[index]
        names = {cell.strip() for place, cell in enumerate(row[:width]) if place != timed_at and used[place]}
        count = sum({"text": 1, "number": 0.75}.get(kind_of(name) or "", 0) for name in names)
        over_time = "".join(row[timed_at or 0 :][:1]).strip()
        # Of rows that do equally well, titles come before the header, and remarks after it.
        is_remark = not over_time or (index > 0 and is_data[index - 1])
        return count, bool(TIME_WORD.search(over_time)), len(row) <= widest, -index if is_remark else index

    candidates = []
    for index in reversed(range(start)):
        row = rows[index]
        is_remark = is_comment(row) and len(row) < width + (width == 1)
        spans = 2 * len(filled(row)) >= sum(kind != "text" for kind in expected) or len(row) == width
        if spans and not (is_data[index] or is_remark or row in rows[:index] or _are_units_of(rows[:index], row)):
            candidates.append(index)
        if not (is_data[index] or _is_subhead(row)) and any(_is_subhead(rows[each]) for each in candidates):
            break  # the titles have begun
    return max(candidates, key=merit, default=None)


def _is_subhead(row: Row) -> bool:
    """Whether a row may say more about the columns. Only one without a first cell may hold numbers, such as serials."""
    return not row[0].strip() or all(kind_of(cell) != "number" for cell in row)


def _is_units(row: Row) -> bool:
    cells = filled(row[1:])
    units = [cell for cell in cells if is_known(cell) or cell == "-" or cell[0] + cell[-1] in ("()", "[]")]
    return 3 * len(units) > len(cells) or bool(DATE_FORMAT.match(row[0].strip("[( ")))


def _are_units_of(above: Sequence[Row], row: Row) -> bool:
    """`s,V,A` below a header is its units, but `time,V,A` below a title is the header."""
    names = above[-1] if above else []
    names_time = bool(TIME_WORD.search(" ".join(row))) and not TIME_WORD.search(" ".join(names))
    fits_under = len(filled(row)) - 1 <= len(filled(names)) > 1 and len(names) <= len(row)
    return _is_units(row) and fits_under and not names_time


def _distinct_names(rows: Sequence[Row], at: int) -> Row:
    """A header that repeats its names, as for two inverters, is joined with the row that best tells them apart."""

    def joined(index: int) -> Row:
        spread = accumulate(rows[index], lambda left, cell: cell.strip() or left, initial="")  # as merged cells are
        pairs = zip(list(spread)[1:], rows[at], strict=True)
        return [" ".join(" ".join(names if index < at else names[::-1]).split()) for names in pairs]

    header, names = [" ".join(name.split()) for name in rows[at]], filled(rows[at])
    if len(set(names)) < len(names):
        alike = (i for i, row in enumerate(rows) if i != at and len(row) == len(header) and len(filled(row[1:])) > 1)
        header = max([header, *map(joined, alike)], key=lambda header: len(set(header)))
    return [re.sub(r"^#\s*(?=\w)", "", header[0]), *header[1:]]


def filled(row: Row) -> Row:
    return [cell.strip() for cell in row if cell.strip()]


def _counts_up(rows: Sequence[Row], fewest: int = 1) -> bool:
    numbers = [int(row[0]) for row in rows if row[0].strip().isdecimal() and len(row[0]) < 20]
    return len(numbers) == len(rows) >= fewest and numbers == sorted(set(numbers))

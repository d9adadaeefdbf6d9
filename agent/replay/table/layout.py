"""Where the table is in a file: its delimiter, the titles above it and its header."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from agent.replay.table.times import has_date, is_clock
from agent.replay.table.values import is_missing, is_number

DELIMITERS = "\t;|, "  # in a tie the first wins, since commas and spaces also occur inside cells
TOP_LINES = 200  # the header is looked for among these

Row = list[str]


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: Row  # one name a column, "" where it has none
    lines_above: int  # lines before the first row of data


def find_layout(lines: Sequence[str]) -> Layout | None:
    """The layout of a file that starts with these lines, or None if they hold no cells."""
    lines = lines[:TOP_LINES]
    delimiter = max(DELIMITERS, key=lambda delimiter: _regularity(lines, delimiter))
    rows = _rows(lines, delimiter)
    if not rows:
        return None
    ends, cells = list(rows), list(rows.values())
    body = cells[len(cells) // 2 :]
    width = Counter(map(len, body)).most_common(1)[0][0]
    kinds = [Counter(map(_kind, column)) for column in zip_longest(*body, fillvalue="")]
    expected = [max(("text", "number", "time"), key=count.__getitem__) for count in kinds]
    first = next((index for index, row in enumerate(cells) if _is_data(row, expected)), None)
    if first == 0:
        return Layout(delimiter, [""] * width, 0)
    at = _header_index(cells[:first], among_data=first is None)
    header = [" ".join(name.split()) for name in cells[at]]
    if len(header) == width - 1 and all(len(row) == width and row[-1].strip() for row in body):
        if delimiter == "," and width == 2 and all(row[1].isdigit() for row in body) and not _counts_up(body):
            return Layout(";", header, ends[at])  # one column, with decimal commas
        header = ["", *header] if _counts_up(body) or expected[0] == "text" else header  # as R writes row names
    units = first is not None and at + 1 < first and _is_units(cells[at + 1])
    return Layout(delimiter, header + [""] * (width - len(header)), ends[at + units])


def _rows(lines: Sequence[str], delimiter: str) -> dict[int, Row]:
    """The rows that hold anything, by the number of their last line."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, row) for row in reader]
    except csv.Error:
        return {}
    return {line: row for line, row in rows if "".join(row).strip() and not row[0].startswith("# ")}


def _regularity(lines: Sequence[str], delimiter: str) -> float:
    """The share of rows that this delimiter splits into the same several cells."""
    rows = list(_rows(lines, delimiter).values())
    body = rows[len(rows) // 2 :]
    if not body:
        return 0.0
    if delimiter == " ":  # the last resort, and only between numbers
        return 0.01 if all(len(row) > 1 and all(map(is_number, filter(None, row))) for row in body) else -1.0
    width, count = Counter(map(len, body)).most_common(1)[0]
    return 0.0 if width == 1 else count / len(body) + (delimiter != ",") * 0.5


def _kind(cell: str) -> str | None:
    if is_missing(cell):
        return None
    return "time" if has_date(cell) or is_clock(cell) else "number" if is_number(cell) else "text"


def _is_data(row: Row, expected: Sequence[str]) -> bool:
    kinds = [(_kind(cell), kind) for cell, kind in zip(row, expected, strict=False) if kind != "text"]
    if "time" in expected:
        return ("time", "time") in kinds and not (len(kinds) > 1 and _kind(row[0]) == "text" != expected[0])
    fitting = sum(found == kind for found, kind in kinds)
    return fitting > sum(found == "text" for found, _ in kinds) and (_kind(row[0]) != "text" or expected[0] == "text")


def _header_index(rows: Sequence[Row], among_data: bool) -> int:
    """The header is the fullest row above the data. Of several, it is the last that is not a row of units."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    fullest = [index for index, count in enumerate(filled) if count == max(filled)]
    if among_data:
        return fullest[0]
    if len(rows[-1]) > 1 and not rows[-1][0].strip() and filled[-1] == max(filled) - 1 and not _is_units(rows[-1]):
        return len(rows) - 1  # an unnamed index column
    named = [index for index in fullest if all(_kind(cell) in ("text", None) for cell in rows[index])] or fullest
    return next((index for index in reversed(named) if index == named[0] or not _is_units(rows[index])), named[0])


def _is_units(row: Row) -> bool:
    short = [len(cell.strip()) <= 4 or cell.strip()[0] in "([" for cell in row[1:]]
    return 2 * sum(short) > len(short) and not any(map(is_number, row))


def _counts_up(rows: Sequence[Row]) -> bool:
    numbers = [int(row[0]) for row in rows if row[0].strip().isdecimal() and len(row[0]) < 20]
    return len(numbers) == len(rows) and numbers == sorted(set(numbers))

"""A delimited text file as named columns of text, read in batches."""

import csv
from collections import Counter
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agent.errors import UsageError
from agent.replay.files import bounded_lines, open_text, share_read
from agent.replay.table.layout import TOP_LINES, Row, find_layout

MAX_COLUMNS = 10_000
MAX_LINE_CHARS = 1024 * 1024
BATCH_ROWS = 2048
BATCH_CELLS = 64 * 1024


class Cells(NamedTuple):
    columns: list[Sequence[str]]
    lines: Sequence[int]  # where each row is in the file
    done: float  # the share of the file read so far


@dataclass
class Tally:
    """How many lines had each kind of flaw, and which was the first."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, int] = field(default_factory=dict)

    def add(self, flaw: str, line: int) -> None:
        self.counts[flaw] += 1
        self.firsts.setdefault(flaw, line)

    def notes(self) -> list[str]:
        return [
            f"line {self.firsts[flaw]}{f' and {count - 1:,} more' if count > 1 else ''}: {flaw}"
            for flaw, count in self.counts.items()
        ]


class Sheet:
    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self._encoding = path, encoding
        with open_text(path, encoding) as file:
            top = list(islice(bounded_lines(file, MAX_LINE_CHARS), TOP_LINES))
        if any("\0" in line for line in top[:3]):
            raise UsageError(f"{path} is not plain text. Save it as CSV in UTF-8, or name its --encoding")
        layout = find_layout(top)
        if layout is None:
            raise UsageError(f"{path} has no rows")
        if len(layout.header) > MAX_COLUMNS:
            raise UsageError(f"{path} has {len(layout.header):,} columns, and the limit is {MAX_COLUMNS:,}")
        self._layout = layout
        self.header, self.delimiter = layout.header, layout.delimiter

    def batches(self, flaws: Tally | None = None) -> Generator[Cells, None, None]:
        """The rows of data, from the top each time. Empty rows, comments and repeats of the header are left out."""
        width, above = len(self.header), self._layout.lines_above
        with open_text(self.path, self._encoding) as file:
            lines = islice(bounded_lines(file, MAX_LINE_CHARS), above, None)
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
            while True:
                start = above + reader.line_num + 1
                try:
                    rows = list(islice(reader, max(min(BATCH_ROWS, BATCH_CELLS // width), 1)))
                except csv.Error as error:
                    raise UsageError(
                        f"{self.path}, line {above + reader.line_num}: {error}; is a quote open?"
                    ) from None
                if not rows:
                    return
                numbers: Sequence[int] = range(start, start + len(rows))
                if above + reader.line_num != numbers[-1]:
                    numbers = self._line_numbers(rows, start)
                if not self._all_regular(rows):
                    kept = [(n, row) for n, row in zip(numbers, rows, strict=True) if self._mend(row, n, flaws)]
                    numbers, rows = [n for n, _ in kept], [row for _, row in kept]
                if rows:
                    yield Cells(list(zip(*rows, strict=True)), numbers, share_read(file))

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

    def _all_regular(self, rows: list[Row]) -> bool:
        if set(map(len, rows)) != {len(self.header)}:
            return False
        firsts = {row[0] for row in rows}
        return firsts.isdisjoint(("", self.header[0])) and "#" not in "".join(firsts)

    def _mend(self, row: Row, line: int, flaws: Tally | None) -> bool:
        """Brings a row to the header's width, in place, and says whether it is one to keep."""
        width = len(self.header)
        filled = [cell.strip() for cell in row if cell.strip()]
        if not filled or row[0].startswith("# ") or filled == [name for name in self.header if name]:
            return False
        if "".join(row[width:]).strip():
            if flaws is not None:
                flaws.add("more cells than the header has, so skipped", line)
            return False
        row[:] = row[:width] + [""] * (width - len(row))
        return True

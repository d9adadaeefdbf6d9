"""What wide and long tables share: they give batches of rows in order of time, and notes on how they were read."""

import marshal
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any, NamedTuple

from agent.errors import RunError
from agent.events import Value
from agent.replay.table.options import Options
from agent.replay.table.row_times import RowTimes
from agent.replay.table.sheet import Flaws, Sheet, batch_rows
from agent.replay.table.signals import Signals
from agent.replay.table.values import Field


class Batch(NamedTuple):
    times: Sequence[float]
    rows: Sequence[Sequence[Value]]
    done: float  # the share of the file that these rows complete


class Table(ABC):
    r"""What `open_table` returns.

    >>> from agent.replay.table import open_table
    >>> _ = path.write_text("Zeit;Temp\n13.01.2024 18:00;4,5 °C\n13.01.2024 18:05;4,7 °C\n", "utf-8")
    >>> table = open_table(path, Options())
    >>> [(field.name, field.unit) for field in table.fields], next(table.batches(table.fields)).rows
    ([('Temp', '°C')], [(4.5,), (4.7,)])
    """

    def __init__(self, sheet: Sheet, row_times: RowTimes, signals: Signals, options: Options) -> None:
        self._sheet, self._row_times, self._signals, self._options = sheet, row_times, signals, options
        self.timed, self.zone, self.fields = bool(row_times.columns), row_times.zone, signals.fields
        self._flaws = Flaws()

    @abstractmethod
    def batches(self, fields: Sequence[Field], period_s: float | None = None) -> Iterator[Batch]:
        """The rows, cut down to `fields`."""

    def notes(self) -> list[str]:
        return self._sheet.notes + self._row_times.notes() + self._flaws.notes() + self._signals.notes()


def in_batches(rows: Iterator[tuple[float, Sequence[Value], float]], width: int) -> Iterator[Batch]:
    while chunk := list(islice(rows, batch_rows(width))):
        yield Batch([time for time, _, _ in chunk], [row for _, row, _ in chunk], chunk[-1][2])


def in_time_order(items: Iterable[tuple[float, Any]]) -> Iterator[tuple[float, Any, float]]:
    """Each (time, item), with the share of all items that it completes. Items of the same time keep their order."""
    try:
        with closing(sqlite3.connect("")) as scratch:  # on disk, and gone once closed
            scratch.execute("CREATE TABLE items (time REAL, item BLOB)")
            packed = ((time, marshal.dumps(item)) for time, item in items)
            total = scratch.executemany("INSERT INTO items VALUES (?, ?)", packed).rowcount
            for count, (time, item) in enumerate(scratch.execute("SELECT * FROM items ORDER BY time, rowid"), 1):
                yield time, marshal.loads(item), count / total
    except sqlite3.OperationalError as error:
        raise RunError(f"cannot sort the rows in the temporary folder: {error}; TMPDIR names another") from None

"""Putting more rows in order of time than memory holds."""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

from agent.errors import RunError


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

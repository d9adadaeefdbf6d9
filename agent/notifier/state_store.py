"""What the notifier must remember: a few dicts in memory, whose changes go to SQLite in one transaction."""

import logging
import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any, TypeVar

from msgspec import DecodeError, json

from agent.store.database import Damaged, connect_alone, has_tables, load, prepare

FORMAT = 1
FILE_NAME = "notifier.sqlite"
SCHEMA = f"""
BEGIN;
CREATE TABLE entries (name TEXT, key TEXT, value BLOB, UNIQUE (name, key));
PRAGMA user_version = {FORMAT};
COMMIT;
"""
RETRY_S = 60  # after a failed write
Value = TypeVar("Value")
log = logging.getLogger(__name__)


class Table(MutableMapping[str, Value]):
    """A dict in the order of its last changes, oldest first, that knows which keys are yet to be saved."""

    def __init__(self, entries: dict[str, Value]) -> None:
        self._entries = entries
        self.unsaved: dict[str, None] = {}  # a set that keeps its order

    def __getitem__(self, key: str) -> Value:
        return self._entries[key]

    def __setitem__(self, key: str, value: Value) -> None:
        if key not in self._entries or self._entries[key] != value:
            self._entries.pop(key, None)
            self.unsaved.pop(key, None)
            self._entries[key], self.unsaved[key] = value, None

    def __delitem__(self, key: str) -> None:
        del self._entries[key]
        self.unsaved[key] = None

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class StateStore:
    def __init__(self, folder: Path) -> None:
        self.problem: str | None = None  # why the last write failed
        self._path = folder / FILE_NAME
        self._database: sqlite3.Connection | None = None
        self._tables: dict[str, Table[Any]] = {}
        self._retry_s = -math.inf
        self._stored = self._load()

    def table(self, name: str, value_type: Any) -> Table[Any]:
        entries = {}
        for key, value in self._stored.pop(name, {}).items():
            try:
                entries[key] = json.decode(value, type=value_type)
            except (DecodeError, UnicodeError, TypeError):
                log.warning("skipped a damaged entry of %s", self._path)
        self._tables[name] = Table(entries)
        return self._tables[name]

    def drop_unclaimed(self) -> dict[str, int]:
        """Empty the stored tables that nobody has asked for, and return how many entries each had."""
        sizes = {name: len(entries) for name, entries in self._stored.items()}
        for name in sizes:
            self.table(name, Any).clear()
        return sizes

    def save(self) -> None:
        """A failing disk must not stop the messages, so all goes on from memory until a write works again."""
        if self.problem:
            for table in self._tables.values():
                table.unsaved.clear()  # it would grow without end, and the next write replaces everything
            if time.monotonic() >= self._retry_s:
                self._try_to_write()
        elif any(table.unsaved for table in self._tables.values()):
            self._try_to_write()

    def close(self) -> None:
        self._retry_s = -math.inf
        self.save()
        self._disconnect()

    def _try_to_write(self) -> None:
        try:
            self._write(everything=self.problem is not None)
        except (sqlite3.Error, OSError) as error:
            if not self.problem:
                log.error("cannot save %s: %s; messages still go out, but a restart may repeat them", self._path, error)
            self.problem, self._retry_s = str(error), time.monotonic() + RETRY_S
            self._disconnect()
        else:
            if self.problem:
                log.info("%s is being saved again", self._path)
            self.problem = None

    def _write(self, everything: bool) -> None:
        with self._connected() as database:
            if everything:
                database.execute("DELETE FROM entries")
            for name, table in self._tables.items():
                for key in table if everything else table.unsaved:
                    if key in table:
                        database.execute("REPLACE INTO entries VALUES (?, ?, ?)", (name, key, json.encode(table[key])))
                    else:
                        database.execute("DELETE FROM entries WHERE name = ? AND key = ?", (name, key))
                table.unsaved.clear()

    def _connected(self) -> sqlite3.Connection:
        if self._database is None:
            self._database = database = connect_alone(self._path)
            prepare(database, self._path, SCHEMA)
        return self._database

    def _disconnect(self) -> None:
        if self._database:
            self._database.close()
            self._database = None

    def _load(self) -> dict[str, dict[str, bytes]]:
        """What was saved. A damaged file is set aside."""
        try:
            return load(self._path, self._read) if self._path.exists() else {}
        except Damaged as damage:
            log.warning("the state is damaged (%s); kept it as %s, and raised alarms are sent again", *damage.args)
            return {}

    def _read(self, database: sqlite3.Connection) -> dict[str, dict[str, bytes]]:
        stored: dict[str, dict[str, bytes]] = defaultdict(dict)
        if has_tables(database, self._path, FORMAT):
            for name, key, value in database.execute("SELECT * FROM entries ORDER BY rowid"):
                stored[name][key] = value
        return stored

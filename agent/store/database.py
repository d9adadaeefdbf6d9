"""What the SQLite files share: the alarm journal, and the notifier's state."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TypeVar

from agent.errors import RunError
from agent.store.folder import set_aside, sync, too_new

# These say nothing against the file itself.
OUT_OF_REACH = "SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY"
Content = TypeVar("Content")


class Damaged(Exception):
    """The arguments are the cause, and where the file is now kept."""


def prepare(database: sqlite3.Connection, path: Path, schema: str) -> None:
    """Make its commits durable, and give a new file its tables."""
    # FULL, because in WAL mode the default may forget a commit in a power cut.
    for setting in "journal_mode = WAL", "synchronous = FULL", "cache_size = -256", "wal_autocheckpoint = 200":
        database.execute(f"PRAGMA {setting}")
    if _stored_format(database) == 0:
        database.executescript(schema)
        sync(path.parent)


def connect_alone(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path)
    database.execute("PRAGMA locking_mode = EXCLUSIVE")  # needs no index file, so works on a full disk
    return database


def load(path: Path, read: Callable[[sqlite3.Connection], Content]) -> Content:
    """What `read` makes of the file. Raises Damaged after setting it aside, and RunError if it is out of reach."""
    try:
        with closing(connect_alone(path)) as database:
            return read(database)
    except (sqlite3.Error, UnicodeError) as error:
        if getattr(error, "sqlite_errorname", "").startswith(OUT_OF_REACH):
            raise RunError(f"cannot read {path}: {error}") from None
        aside = set_aside(path)
        with suppress(FileNotFoundError):
            log_file(path).rename(log_file(aside))
        raise Damaged(error, aside) from None


def has_tables(database: sqlite3.Connection, path: Path, known_format: int) -> bool:
    """Raises UsageError if they are of a newer format, and sqlite3.Error if they are damaged."""
    if (found := _stored_format(database)) > known_format:
        raise too_new(path, found, known_format)
    database.execute("PRAGMA cache_size = -256")
    if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        raise sqlite3.DatabaseError(verdict)
    return found > 0


def log_file(path: Path) -> Path:
    return Path(f"{path}-wal")


def _stored_format(database: sqlite3.Connection) -> int:
    """0 for a file without tables."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])

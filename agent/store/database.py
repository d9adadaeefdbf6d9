"""What the SQLite files share: the alarm journal, and the notifier's ledger."""

import sqlite3
from pathlib import Path

from agent.store.folder import sync


def prepare(database: sqlite3.Connection, path: Path, schema: str) -> None:
    """Make its commits durable, and give a new file its tables."""
    # FULL, because in WAL mode the default may forget a commit in a power cut.
    for setting in "journal_mode = WAL", "synchronous = FULL", "cache_size = -256", "wal_autocheckpoint = 200":
        database.execute(f"PRAGMA {setting}")
    if stored_format(database) == 0:
        database.executescript(schema)
        sync(path.parent)


def stored_format(database: sqlite3.Connection) -> int:
    """0 for a file without tables."""
    return int(database.execute("PRAGMA user_version").fetchone()[0])

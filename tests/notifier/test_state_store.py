import sqlite3
from contextlib import closing

import pytest

from agent.errors import UsageError
from agent.notifier import state_store as module
from agent.notifier.state_store import FILE_NAME, StateStore


def stored(folder, name="numbers"):
    with closing(StateStore(folder)) as store:
        return list(store.table(name, int).items())


@pytest.fixture
def folder(tmp_path):
    with closing(StateStore(tmp_path)) as store:
        store.table("numbers", int).update(a=1, b=2, c=3)
    return tmp_path


def test_changes_come_back_in_their_order(folder):
    with closing(StateStore(folder)) as store:
        numbers = store.table("numbers", int)
        numbers.update(d=4, a=5, c=3)
        del numbers["b"]
        assert list(numbers.items()) == [("c", 3), ("d", 4), ("a", 5)]
    assert stored(folder) == [("c", 3), ("d", 4), ("a", 5)]


def test_what_has_not_changed_is_not_written(folder):
    with closing(StateStore(folder)) as store:
        store.table("numbers", int)["a"] = 1
        store.save()
        assert [path.name for path in folder.iterdir()] == [FILE_NAME]  # a write would open the log file


def test_a_table_that_nobody_asks_for_is_dropped(folder):
    with closing(StateStore(folder)) as store:
        assert store.drop_unclaimed() == {"numbers": 3}
    assert stored(folder) == []


def test_a_damaged_file_is_set_aside(folder):
    (folder / FILE_NAME).write_bytes(b"noise" * 1000)
    assert stored(folder) == []
    assert (folder / f"{FILE_NAME}.damaged-1").read_bytes() == b"noise" * 1000


def test_a_damaged_entry_is_skipped(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as database, database:
        database.execute("UPDATE entries SET value = x'ff' WHERE key = 'b'")
    assert stored(folder) == [("a", 1), ("c", 3)]


def test_a_newer_file_is_left_alone(folder):
    with closing(sqlite3.connect(folder / FILE_NAME)) as database:
        database.execute("PRAGMA user_version = 99")
    before = (folder / FILE_NAME).read_bytes()
    with pytest.raises(UsageError, match="newer rulewatch"):
        StateStore(folder)
    assert (folder / FILE_NAME).read_bytes() == before


def test_it_goes_on_without_its_disk_and_catches_up(folder, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(module, "RETRY_S", 0)
    with closing(StateStore(folder)) as store:
        numbers = store.table("numbers", int)
        away = folder.rename(tmp_path_factory.mktemp("away") / "state")
        for key in "abc":
            numbers[key * 2] = numbers.pop(key)
            store.save()
            assert store.problem
        away.rename(folder)
        store.save()
        assert store.problem is None
    assert stored(folder) == [("aa", 1), ("bb", 2), ("cc", 3)]

import errno
import os
import random
import tracemalloc
import zlib
from pathlib import Path

import msgpack
import pytest

from agent.errors import UsageError
from agent.store import checkpoint_file
from agent.store.checkpoints import Checkpoints


def restored(folder, **options):
    pieces = {}

    def take(name, piece):
        if piece.get("invalid"):
            raise ValueError("it does not fit")
        pieces[name] = piece
        return True

    Checkpoints(folder).restore(take, **options)
    return pieces


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def twice_saved(tmp_path):
    for version in 1, 2:
        Checkpoints(tmp_path).write("pump", {"version": version})
    return tmp_path


def test_a_checkpoint_is_msgpack_with_its_arrays_deflated(tmp_path):
    piece = {"large": os.urandom(1000) * 100, "nested": {"list": [1.5, None, {"a": b"b"}], 3: "x"}}
    size = Checkpoints(tmp_path).write("pump", piece)
    data = (tmp_path / "pump.msgpack").read_bytes()
    stored = msgpack.unpackb(data, strict_map_key=False, ext_hook=lambda _, packed: zlib.decompress(packed))
    assert stored["state"] == piece == restored(tmp_path)["pump"]
    assert size == len(data) < 10_000


def test_writing_makes_no_copy_of_the_arrays(tmp_path):
    piece = {"model": {"data": bytes(10_000_000)}}
    tracemalloc.start()
    Checkpoints(tmp_path).write("pump", piece)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_every_bit_flip_and_truncation_is_noticed(twice_saved):
    path = twice_saved / "pump.msgpack"
    sound = path.read_bytes()
    flips = [(int.from_bytes(sound) ^ 1 << bit).to_bytes(len(sound)) for bit in range(8 * len(sound))]
    for damaged in flips + [sound[:end] for end in range(len(sound))] + [bytes(len(sound))]:
        path.write_bytes(damaged)
        assert restored(twice_saved, repair=False) == {"pump": {"version": 1}}


def test_each_damaged_or_invalid_file_is_set_aside_and_the_previous_used(twice_saved):
    (twice_saved / "pump.msgpack").write_bytes(b"torn")
    assert restored(twice_saved) == {"pump": {"version": 1}}
    Checkpoints(twice_saved).write("pump", {"invalid": True})
    assert restored(twice_saved) == {"pump": {"version": 1}}
    assert sorted(contents(twice_saved)) == [f"pump.msgpack.{end}" for end in ("damaged-1", "damaged-2", "previous")]
    assert contents(twice_saved)["pump.msgpack.damaged-1"] == b"torn"


def test_a_newer_format_is_refused_and_nothing_is_touched(twice_saved, monkeypatch):
    (twice_saved / "boiler.msgpack").write_bytes(b"torn")
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint_file, "FORMAT", checkpoint_file.FORMAT + 1)
        Checkpoints(twice_saved).write("pump", {})
    before = contents(twice_saved)
    with pytest.raises(UsageError, match="newer rulewatch"):
        restored(twice_saved)
    assert contents(twice_saved) == before


@pytest.mark.parametrize(("owner", "call", "survived"), [(os, "fsync", 0), (Path, "replace", 0), (Path, "replace", 1)])
def test_a_write_that_fails_at_any_step_leaves_the_last_checkpoint(twice_saved, monkeypatch, owner, call, survived):
    calls = iter([getattr(owner, call)] * survived)

    def failing(*args):
        if real := next(calls, None):
            return real(*args)
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(owner, call, failing)
    with pytest.raises(OSError, match="full"):
        Checkpoints(twice_saved).write("pump", {"version": 3})
    assert restored(twice_saved) == {"pump": {"version": 2}}


def test_any_device_name_gets_a_file_of_its_own_inside_the_folder(tmp_path):
    rng = random.Random(0)
    names = {"f:" + "".join(rng.choices(["..", "/", "é", "%", "\0", ".msgpack", "x" * 90], k=5)) for _ in range(40)}
    for name in names:
        Checkpoints(tmp_path).write(name, {"name": name})
    assert restored(tmp_path) == {name: {"name": name} for name in names}


def test_the_five_newest_discarded_copies_are_kept_and_never_restored(tmp_path):
    for number in range(8):
        Checkpoints(tmp_path).keep("pump", {"number": number})
    assert [checkpoint_file.read(path)[1]["number"] for path in sorted(tmp_path.iterdir())] == [7, 6, 5, 4, 3]
    assert restored(tmp_path) == {}

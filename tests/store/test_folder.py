from pathlib import Path

import pytest

from agent import store
from agent.config import Config, Shard
from agent.engine import Engine
from agent.errors import RunError
from agent.store.folder import claim
from tests.engine.rig import Rig


def test_the_folder_is_the_configs_else_systemds_else_the_users(monkeypatch):
    def folder(**settings):
        return store.state_folder(Config(id="pi1", streams={}, **settings))

    monkeypatch.delenv("STATE_DIRECTORY", raising=False)
    monkeypatch.setenv("XDG_STATE_HOME", "/xdg")
    assert folder() == Path("/xdg/rulewatch/pi1")
    monkeypatch.setenv("STATE_DIRECTORY", "/first:/second")
    assert folder() == Path("/first")
    assert folder(state_dir="/own") == Path("/own")
    assert folder(shard=Shard(index=2, of=2)) == Path("/first/shard-2")


def test_a_saved_engine_loads_again_but_not_into_a_folder_in_use(tmp_path):
    rig, folder = Rig(), tmp_path / "new"
    rig.pump(400)
    assert not store.holds_state(folder)
    store.save(folder, rig.engine, rig.now)
    assert store.holds_state(folder)
    with claim(folder):
        engine = Engine(rig.engine.config, rig.now)
        store.load(folder, engine, rig.now)
        with pytest.raises(RunError, match="another rulewatch"):
            store.save(folder, engine, rig.now)
    assert engine.snapshot() == rig.engine.snapshot()

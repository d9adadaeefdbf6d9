import random

import msgpack
import numpy as np
import pytest

from tests.engine.rig import PUMP, Rig

FIELDS = ("speed", "flow", "power", "pressure")
TOPIC = "rulewatch/pi1/alarms/pump/deviation"


def named(*fields, **settings):
    return {"pump": {"warmup": 300, "signals": {f: {"topic": "plant/pump", "field": f} for f in fields}} | settings}


def outcome(rig):
    records = [(r["kind"], r["event"], r["id"], r["time"], r["text"]) for r in rig.records]
    return records, np.vstack([run.expected for run in rig.judged])


@pytest.mark.parametrize("streams", [PUMP, named(*FIELDS, period=2, warmup=150)])
@pytest.mark.parametrize("seed", range(3))
def test_neither_batching_nor_a_restart_changes_any_output(streams, seed):
    rng, whole, pieces = random.Random(seed), Rig(streams), Rig(streams)
    for rows, offset in (600, 0), (80, 30), (200, 0):
        whole.pump(rows, flow=offset)
        while rows:
            count = min(rows, rng.choice([1, 7, 90]))
            pieces.pump(count, flow=offset)
            rows -= count
            if rng.random() < 0.3:
                pieces.restart()
    assert outcome(whole)[0] == outcome(pieces)[0] != []
    np.testing.assert_allclose(outcome(whole)[1], outcome(pieces)[1], rtol=1e-5)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (named(*FIELDS), named(*FIELDS[:3])),
        (named(*FIELDS[:3]), named(*reversed(FIELDS))),
        (PUMP, named(*FIELDS)),
        (named(*FIELDS), PUMP),
        (PUMP, named(*FIELDS, tsk={"max_rules": 8}, sensitivity=2)),
    ],
)
def test_a_config_edit_keeps_the_learning_that_still_applies(before, after):
    rig = Rig(before)
    rig.pump(500)
    rig.restart(after)
    rig.pump(20)
    assert (rig.status("pump")["rows"], rig.alarms()) == (520, [])
    rig.pump(30, flow=30)
    assert rig.retained()[TOPIC]["signal"] == "flow"


def test_a_renamed_signal_keeps_its_model_and_a_rescaled_one_does_not_alarm():
    rig = Rig(named(*FIELDS))
    rig.pump(500)
    edited = named(*FIELDS)
    signals = edited["pump"]["signals"]
    signals["throughput"] = signals.pop("flow")
    signals["power"]["scale"] = 1000
    rig.restart(edited)
    rig.pump(30)
    assert rig.alarms() == []
    assert [name for name, _ in rig.discarded] == ["pump"]
    rig.pump(30, flow=30)
    assert rig.retained()[TOPIC]["signal"] == "throughput"


def test_a_dropped_stream_is_cleared_from_the_broker_and_its_state_left_alone():
    rig = Rig(homeassistant=True)
    rig.pump(500)
    rig.pump(30, flow=30)
    assert rig.restart({"other": {"topics": ["other"]}}) == ["pump"]
    assert rig.seen(TOPIC)[-1]["reason"] == "removed"
    assert list(rig.retained()) == ["rulewatch/pi1/status"]


@pytest.mark.parametrize(("offset", "state"), [(30, "raised"), (0, "cleared")])
def test_an_alarm_newer_than_the_checkpoint_stays_one_episode(offset, state):
    rig = Rig()
    rig.pump(500)
    checkpoint = rig.checkpoint()
    rig.pump(30, flow=30)
    rig.restart(checkpoint=checkpoint, down_s=60)
    assert rig.retained()[TOPIC]["state"] == "raised"
    rig.pump(120, flow=offset)
    assert rig.retained()[TOPIC]["state"] == state
    assert len({alarm["id"] for alarm in rig.seen(TOPIC)}) == 1


def test_an_accept_newer_than_the_checkpoint_is_not_forgotten():
    rig = Rig(allow_commands=True)
    rig.pump(500)
    rig.pump(30, flow=30)
    checkpoint = rig.checkpoint()
    rig.ask("accept")
    rig.restart(checkpoint=checkpoint, down_s=60)
    rig.pump(200, flow=30)
    assert rig.retained()[TOPIC]["reason"] == "accepted"


def test_an_invalid_piece_is_refused_and_changes_nothing():
    rig = Rig()
    rig.pump(50)
    piece = msgpack.unpackb(rig.checkpoint()["pump"])
    del piece["recent"]["state"]["cells"]
    rig.pump(10)
    with pytest.raises(ValueError, match="pump"):
        rig.engine.restore("pump", piece, rig.now)
    assert rig.status("pump")["rows"] == 60


def test_an_idle_stream_has_nothing_new_to_save():
    rig = Rig()
    rig.pump(500)
    rig.wait(200)
    revisions = [rig.engine.revision(name) for name in rig.engine.piece_names()]
    rig.wait(600)
    rig.connect()
    assert [rig.engine.revision(name) for name in rig.engine.piece_names()] == revisions

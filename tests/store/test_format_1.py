import json

import pytest

from agent import store
from agent.store.journal import Journal
from tests.engine.rig import Rig
from tests.store import format_1

ALARM = "rulewatch/pi1/alarms/pump/deviation"


@pytest.mark.parametrize("age", ["released", "fresh"])
def test_a_state_folder_loads_and_its_models_and_alarm_carry_on(tmp_path, age):
    folder = format_1.FOLDER if age == "released" else tmp_path
    if age == "fresh":
        format_1.write(folder)
    assert store.holds_state(folder), "write it with `python -m tests.store.format_1`"
    rig = Rig(format_1.STREAMS)
    rig.elapsed_s = 1000.0
    store.load(folder, rig.engine, rig.now)
    rig.connect()
    assert (rig.status("pump")["rows"], rig.status("pump")["phase"]) == (format_1.ROWS, "watching")
    raised = next(json.loads(item.payload) for *_, item in Journal(folder).peek().outbox if item.topic == ALARM)
    rig.pump(300)
    assert (rig.retained()[ALARM]["state"], rig.retained()[ALARM]["id"]) == ("cleared", raised["id"])
    rig.pump(60, power=15)
    assert (rig.retained()[ALARM]["state"], rig.retained()[ALARM]["signal"]) == ("raised", "power")

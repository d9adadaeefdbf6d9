import json
from pathlib import Path

import msgpack
import pytest

from agent.sections import VERSIONS
from tests.engine.rig import Rig

SCHEMA = Path(__file__).with_name("sections.json")
MONITORS = "stuck", "duration", "cycle", "load", "timetable", "deviation", "pattern"


def layout(state):
    """The names of the fields, and each array's type and shape."""
    if not isinstance(state, dict):
        return None
    if state.keys() == {"dtype", "shape", "data"}:
        return f"{state['dtype']} {state['shape']}"
    return {field: layout(value) for field, value in state.items()}


def trained():
    rig = Rig()
    rig.pump(900)
    return rig


def test_a_section_changes_only_with_its_version():
    """After raising a version and writing its upgrade, add the new layout to sections.json under the new number."""
    rig, known = trained(), json.loads(SCHEMA.read_text())
    sections = {
        name: section for piece in rig.checkpoint().values() for name, section in msgpack.unpackb(piece).items()
    }
    assert sections.keys() == VERSIONS.keys()
    for name, section in sections.items():
        assert layout(section["state"]) == known[f"{name} {section['version']}"], name


@pytest.mark.parametrize("absent", [*MONITORS, "time", "tsk", "fgri", "diary"])
def test_a_section_that_is_absent_warms_up_alone(absent):
    rig = trained()
    piece = msgpack.unpackb(rig.checkpoint()["pump"])
    del piece[absent]
    assert rig.restart(checkpoint={"pump": msgpack.packb(piece)}) == []
    status, warming = rig.status("pump"), {"tsk": "deviation"}.get(absent, absent)
    assert (status["rows"], rig.discarded) == (900, [])
    assert {"stuck", "deviation"} - status["armed"].keys() == {"stuck", "deviation"} & {warming}
    rig.pump(600)
    assert rig.records == []
    rig.pump(30, flow=30)
    assert rig.alarms() == [("pump", "deviation", "raised")]

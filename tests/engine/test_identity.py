"""Whose a reading is, and what the config can ask for by name."""

import json

import pytest

from tests.decode import sparkplug as spb
from tests.engine.rig import Rig

LONG_IDS = [f"894450010219830482{n}" for n in range(3)]
FORMATS = {
    "JSON text": lambda unit: json.dumps({"unit_no": unit, "t": 1}),
    "JSON number": lambda unit: json.dumps({"unit_no": int(unit), "t": 1}),
    "nested JSON": lambda unit: json.dumps({"unit_no": int(unit), "t": {"a": 1}}),
    "pairs": lambda unit: f"unit_no={unit};t=1",
    "Influx": lambda unit: f"m unit_no={unit}i,t=1",
    "Kepware": lambda unit: json.dumps({"values": [{"id": "unit_no", "v": unit}, {"id": "t", "v": 1}]}),
    "SenML": lambda unit: json.dumps([{"n": "unit_no", "vs": unit}, {"n": "t", "v": 1}]),
}
METER = {"time": "2026-03-14T10:30:00Z", "model": "VFD-2", "id": 7, "freq": 50.0, "noise": 61.0}


def fleet(topic="t"):
    return Rig({"s": {"topics": [topic], "fleet": {"fields": ["unit_no"]}}})


def devices(rig):
    return [name.removeprefix("s:") for name in rig.status()["streams"]]


@pytest.mark.parametrize("write", FORMATS.values(), ids=FORMATS)
def test_long_ids_stay_apart_in_every_format(write):
    rig = fleet()
    for unit in "12", *LONG_IDS:
        rig.send("t", write(unit).encode())
    assert devices(rig) == ["12", *LONG_IDS]


def test_long_ids_stay_apart_in_sparkplug():
    rig = fleet("spBv1.0/g/NDATA/n")
    for unit in LONG_IDS:
        metrics = {"name": "unit_no", "type": spb.INT64, "long": int(unit)}, {"name": "t", "float": 1.0}
        rig.send("spBv1.0/g/NDATA/n", spb.payload(*metrics))
    assert devices(rig) == LONG_IDS


def test_an_id_is_the_text_that_was_sent():
    rig, ids = fleet(), ["007", "7", "1.10", "1.1", "1e3", "12V", "ON", "true", "NA", "1,250", "x" * 70]
    for unit in ids:
        rig.send("t", {"unit_no": unit, "t": 1})
    assert devices(rig) == ids


@pytest.mark.parametrize(
    ("wanted", "taken", "left"),
    [
        ("007", ["007"], ["7", 7, "07"]),
        ("7", ["7", 7, 7.0], ["007", "7 V"]),
        ("2.50", ["2.50", 2.5], ["2.5"]),
        ("ON", ["ON"], ["OFF", True]),
        ("true", [True, "true", "ON"], [False, 1]),
        (LONG_IDS[0], [LONG_IDS[0], int(LONG_IDS[0])], [LONG_IDS[1], int(LONG_IDS[1])]),
    ],
)
def test_where_compares_text_as_text(wanted, taken, left):
    rig = Rig({"s": {"topics": ["t"], "where": {"room": wanted}}})
    for index, room in enumerate(taken + left):
        rig.send("t", {"room": room, "n": index})
    assert rig.table() == [{"n": index} for index in range(len(taken))]


@pytest.mark.parametrize("field", ["", "tag"])
def test_a_state_that_is_a_code_keeps_its_digits_and_other_states_their_names(field):
    rig = Rig({"s": {"signals": {"a": {"topic": "t", "field": field, "type": "categorical"}}}})
    for text in "007", *LONG_IDS, "3", "3.0", "2.50", "ON":
        rig.send("t", {field: text} if field else text.encode())
    assert [row["a"] for row in rig.table()] == ["007", *LONG_IDS, "3", "3", "2.5", True]


def test_a_limit_on_a_long_code_is_not_passed_by_its_neighbour():
    rig = Rig({"s": {"signals": {"a": {"topic": "t", "type": "categorical", "alarm_if": [{"is": LONG_IDS[0]}]}}}})
    rig.send("t", LONG_IDS[1])
    assert rig.alarms() == []
    rig.send("t", LONG_IDS[0])
    assert rig.alarms() == [("s", "limit", "raised")]


@pytest.mark.parametrize("topic_filter", ["oven/1/set", "oven/+/set"])
def test_a_command_topic_is_read_only_by_the_stream_that_names_it(topic_filter):
    both = {"topics": ["oven/#"], "signals": {"target": {"topic": topic_filter, "field": "to"}}}
    rig = Rig({"named": {"topics": [topic_filter]}, "wide": {"topics": ["oven/#"]}, "both": both})
    for _ in range(4):
        rig.send("oven/1/set", {"to": 180, "ramp": 5})
    found = {name: (entry["rows"], len(entry["signals"])) for name, entry in rig.status()["streams"].items()}
    assert found == {"named": (4, 2), "wide": (0, 0), "both": (4, 1)}


def test_a_notice_is_also_a_reading_for_the_stream_that_names_its_topic():
    rig = Rig({"named": {"signals": {"up": {"topic": "pump/status"}}}, "wide": {"topics": ["pump/#"]}})
    for word in "online", "offline", "online":
        rig.send("pump/status", word.encode())
    assert [row["up"] for row in rig.table("named")] == ["online", "offline", "online"]
    assert rig.status("wide")["signals"] == []


def test_a_bare_value_is_a_signal_if_its_bookkeeping_name_is_spelled_out():
    rig = Rig({"named": {"topics": ["pump/rssi"]}, "wide": {"topics": ["pump/+"]}})
    rig.send("pump/rssi", -70)
    assert (rig.status("named")["signals"], rig.status("wide")["signals"]) == (["rssi"], [])


@pytest.mark.parametrize(
    ("topic", "payload", "field"),
    [
        ("rtl_433/pi/events", METER | {"mod": "ASK", "freq": 4, "t": 1}, "freq"),
        ("v3/a/devices/d/up", {"uplink_message": {"f_cnt": 4, "decoded_payload": {"t": 1}}}, "uplink_message.f_cnt"),
        ("N/0a1b/battery/512/Soc", {"value": 1, "max": 4}, "max"),
    ],
)
def test_a_field_of_an_envelope_is_read_only_by_the_stream_that_names_it(topic, payload, field):
    rig = Rig({"named": {"signals": {"a": {"topic": topic, "field": field}}}, "wide": {"topics": [topic]}})
    rig.send(topic, payload)
    assert rig.table("named") == [{"a": 4}]
    assert [list(row.values()) for row in rig.table("wide")] == [[1]]


def test_plain_json_with_model_id_and_time_keeps_its_fields_and_its_repeats():
    rig = Rig({"s": {"topics": ["t"]}})
    for _ in range(2):
        rig.send("t", METER)
    assert rig.table() == [{"freq": 50, "noise": 61}] * 2


def test_freq_and_noise_are_the_receivers_only_beside_a_modulation():
    rig = Rig({"s": {"topics": ["a"]}, "radio": {"topics": ["b"]}})
    rig.send("a", METER | {"temperature_C": 4})
    rig.send("b", METER | {"temperature_C": 4, "mod": "ASK"})
    assert rig.status("s")["signals"] == ["freq", "noise", "temperature_C"]
    assert rig.status("radio")["signals"] == ["temperature_C"]


def test_data_that_awaits_a_birth_ends_the_held_values_and_raises_an_alarm():
    rig = Rig({"s": {"topics": ["spBv1.0/g/NDATA/n"]}})
    birth = spb.payload({"name": "level", "alias": 1, "type": spb.FLOAT, "float": 1.0})
    rig.send("spBv1.0/g/NBIRTH/n", birth)
    rig.restart(down_s=1)
    rig.send("spBv1.0/g/NDATA/n", spb.payload({"alias": 1, "float": 2.0}))
    assert "birth is awaited" in rig.status("s")["waiting_for"]
    rig.wait(1000)
    assert "until the next birth" in rig.records[0]["text"]
    rig.send("spBv1.0/g/NBIRTH/n", birth)
    assert rig.alarms() == [("s", "silent", "raised"), ("s", "silent", "cleared")]
    assert "birth" not in rig.status("s")["waiting_for"]

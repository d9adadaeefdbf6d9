"""Messages as real devices send them. payloads.jsonl says what each must and must not give."""

import base64
import json
from pathlib import Path

import pytest

from agent.config import Limits
from agent.decode import Availability, Decoder, Rebirth, Unreadable
from agent.topics import matches

LINES = Path(__file__).with_name("payloads.jsonl").read_text(encoding="utf-8").splitlines()
CASES = {case["id"]: case for case in map(json.loads, LINES)}
REFUSED = {
    "tts-undecoded": "decoded nothing",
    "diy-comma-ambiguous": "decimals or thousands",
    "diy-truncated": "not valid JSON",
    "diy-binary": "binary",
}
SILENCED = {
    "z2m-availability": "zigbee2mqtt/cellar_climate",
    "tas-lwt": "tele/boiler_plug/SENSOR",
    "homie-lost": "homie/5/tank-2/level/percent",
    "spb-ndeath": "spBv1.0/Dairy/DDATA/edge1/chiller",
}
# Only a signal's `valid` range can tell these from readings.
SENTINELS = {"diy-sentinel": {"": -127.0}, "cs-sentinel": {"object.probe_temperature": 327.67}}


def payload_of(case):
    return base64.b64decode(case["payload_b64"]) if "payload_b64" in case else case["payload"].encode()


def decode(name, at_s=1.0):
    decoder = Decoder(Limits())
    for earlier in CASES[name].get("after", []):
        decoder.decode(CASES[earlier]["topic"], payload_of(CASES[earlier]), 0.0)
    return decoder.decode(CASES[name]["topic"], payload_of(CASES[name]), at_s)


@pytest.mark.parametrize("name", [name for name in CASES if name not in {*REFUSED, *SILENCED, "spb-no-birth"}])
def test_a_message_gives_its_readings_and_no_others(name):
    case = CASES[name]
    samples = decode(name, at_s=60.0)
    readings = {field: value for sample in samples for field, value in sample.readings.items()}
    expected = case.get("expect_named", case["expect"]) | SENTINELS.get(name, {})
    for field, value in expected.items():
        assert readings[field] == value
        assert type(readings[field]) is (float if type(value) is int else type(value))
    assert [field for field in case["absent"] if field not in expected and readings.get(field) is not None] == []
    if case["needs"] == "topic":
        assert not samples
    if "time" in case:
        assert samples[-1].time == case["time"]
    assert all(samples[-1].tags[tag] == str(value) for tag, value in case.get("device", {}).items())


@pytest.mark.parametrize(("name", "cause"), REFUSED.items())
def test_an_unreadable_message_is_refused_with_its_cause(name, cause):
    with pytest.raises(Unreadable, match=cause):
        decode(name)


@pytest.mark.parametrize(("name", "topic"), SILENCED.items())
def test_an_offline_notice_speaks_for_its_own_device_only(name, topic):
    notice = decode(name)
    assert isinstance(notice, Availability) and not notice.online
    others = {case["topic"] for case in CASES.values() if case["kind"] != CASES[name]["kind"]}
    others |= {"zigbee2mqtt/attic_valve", "tele/coop/SENSOR", "spBv1.0/Dairy/DDATA/edge9/filler"}
    assert {each for each in {topic, *others} if any(matches(f, each) for f in notice.filters)} == {topic}


@pytest.mark.parametrize("name", ["z2m-clear", "vic-gone", "has-unavailable", "has-attr-null", "esp-nan"])
def test_a_message_without_a_value_ends_the_held_one(name):
    assert [sample.readings for sample in decode(name)] == [{"": None}]


def test_a_radio_repeat_counts_once():
    assert not decode("rtl-a-repeat")


def test_aliases_are_not_borrowed_from_another_edge_node():
    awaited = decode("spb-no-birth")
    assert isinstance(awaited, Rebirth) and awaited.topic == "spBv1.0/Dairy/NCMD/edge9"

import json

import pytest
from msgspec.json import decode

from agent.broker.shorten import joined, shorten
from agent.notifier.payloads import Alarm, Status
from tools.harness.notifier import record

ALARM = "rulewatch/pi1/alarms/freezer/deviation"


@pytest.mark.parametrize("room", [0, 350, 600, 2000])
def test_a_shortened_alarm_keeps_what_a_subscriber_needs(room):
    whole = record(text="Frèezer is too warm. " * 40, signals=[f"signal {n}" for n in range(300)], rule="if x " * 200)
    (payload,) = shorten(ALARM, json.dumps(whole).encode(), room)
    alarm = decode(payload, type=Alarm)
    assert len(payload) <= max(room, 350)
    assert (alarm.id, alarm.seq, alarm.state) == (whole["id"], whole["seq"], whole["state"])
    assert alarm.text.startswith("Frèezer")
    assert (alarm.text == whole["text"]) == (room == 2000)


def test_a_shortened_status_keeps_its_state_and_some_streams():
    whole = {"state": "online", "alarms": 2, "streams": {f"s{n}": {"rows": n} for n in range(500)}}
    (payload,) = shorten("rulewatch/pi1/status", json.dumps(whole).encode(), 1000)
    assert len(payload) <= 1000
    assert decode(payload, type=Status) == Status("online", 2)
    assert json.loads(payload)["streams"]["s0"] == {"rows": 0}


def test_a_response_comes_whole_in_parts_that_each_fit():
    whole = json.dumps({"transaction": "a1", "ok": True, "data": {"text": '"ü"' * 3000}}).encode()
    payloads = shorten("rulewatch/pi1/response/rules", whole, 400)
    parts = [json.loads(payload) for payload in payloads]
    assert max(map(len, payloads)) <= 400
    assert {(part["transaction"], part["ok"], part["parts"]) for part in parts} == {("a1", False, len(parts))}
    assert joined(parts) == whole


@pytest.mark.parametrize(
    ("topic", "payload"), [("homeassistant/device/a/config", b'{"a": "%s"}' % (b"x" * 99)), (ALARM, b"")]
)
def test_what_would_be_wrong_if_shortened_stays_whole(topic, payload):
    assert shorten(topic, payload, -1) == [payload]

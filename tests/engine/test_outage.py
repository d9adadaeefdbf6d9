"""Streams that fall silent together."""

import random

import pytest

from tests.engine.rig import Rig
from tests.engine.test_silence import HOUR_S, report

FLEET = {"room": {"topics": ["rooms/+"], "fleet": {"segment": 2}}}
OUTAGE = [("_agent", "outage", "raised"), ("_agent", "outage", "cleared")]
ROOMS = [f"rooms/{index}" for index in range(4)]
PARTS = {"room": {"signals": {name: {"topic": f"rooms/+/{name}"} for name in "ab"}, "fleet": {"segment": 2}}}


def parts(name):
    return [f"{room}/{name}" for room in ROOMS]


def two_paces(rig, rounds):
    for _ in range(rounds):
        report(rig, parts("a"), 19, every_s=5)
        report(rig, parts("b"), 1, every_s=1)


def test_a_gateway_outage_is_one_alarm():
    rig, rooms = Rig(FLEET), [f"rooms/{index}" for index in range(20)]
    report(rig, rooms, 30)
    rig.wait(1000)
    report(rig, rooms, 10)
    assert rig.alarms() == [("_agent", "outage", "raised"), ("_agent", "outage", "cleared")]
    assert len(rig.seen("rulewatch/pi1/alarms/_agent/outage")[0]["signals"]) == 20


def test_a_device_that_does_not_come_back_from_an_outage_gets_its_own_alarm():
    rig, rooms = Rig(FLEET), [f"rooms/{index}" for index in range(5)]
    report(rig, rooms, 30)
    rig.wait(1000)
    report(rig, rooms[1:], 10)
    assert rig.alarms()[1:] == [("_agent", "outage", "cleared"), ("room:0", "silent", "raised")]


def test_an_outage_of_devices_with_fast_and_slow_signals_is_one_alarm():
    rig = Rig(PARTS)
    two_paces(rig, 25)
    rig.wait(1000)
    two_paces(rig, 5)
    assert rig.alarms() == OUTAGE


def test_fast_signals_that_die_while_slow_ones_go_on_do_not_chatter():
    rig = Rig(PARTS)
    two_paces(rig, 25)
    for _ in range(20):
        rig.wait(95)
        report(rig, parts("b"), 1, every_s=1)
    assert sorted(rig.alarms()[2:]) == [(f"room:{index}", "silent", "raised") for index in range(4)]


def test_a_slower_device_joins_the_outage_but_one_that_dies_later_does_not():
    rig = Rig(FLEET)
    for _ in range(25):
        report(rig, [*ROOMS, "rooms/far"], 5, every_s=20)
        rig.send("rooms/slow", 20)
    report(rig, ["rooms/far"], 50, every_s=20)
    rig.wait(200)
    assert rig.alarms() == [OUTAGE[0], ("_agent", "outage", "updated"), ("room:far", "silent", "raised")]
    assert "room:slow" in rig.seen("rulewatch/pi1/alarms/_agent/outage")[-1]["signals"]


def test_devices_that_are_having_a_quiet_night_make_no_outage_of_one_dead_sensor():
    rig, rng = Rig(FLEET), random.Random(1)
    for _ in range(40):
        report(rig, ROOMS[1:], 1, every_s=rng.expovariate(1 / 100) + 3)
    report(rig, ROOMS[:1], 70, every_s=600)
    rig.wait(3000)
    assert rig.alarms() == [("room:0", "silent", "raised")]


def test_a_plant_that_keeps_pausing_stops_alarming_after_three():
    rig = Rig(FLEET)
    for _ in range(5):
        report(rig, ROOMS, 30)
        rig.wait(1000)
    assert rig.alarms() == OUTAGE * 3


@pytest.mark.parametrize("stream", ["room", "_agent"])
def test_an_outage_can_be_shelved_before_it_comes(stream):
    rig = Rig(FLEET, allow_commands=True)
    report(rig, ROOMS, 30)
    assert rig.ask("shelve", stream=stream)["ok"]
    rig.wait(1000)
    report(rig, ROOMS, 3)
    assert rig.alarms() == []


def test_an_outage_right_after_a_reset_is_reported():
    rig = Rig(FLEET, allow_commands=True)
    report(rig, ROOMS, 30)
    rig.ask("reset", stream="room")
    rig.wait(1000)
    assert rig.alarms() == OUTAGE[:1]


def test_a_restart_in_an_outage_does_not_make_a_retained_setpoint_silent():
    rig = Rig(PARTS)
    for topic in parts("b"):
        rig.send(topic, 21, retain=True)
    report(rig, parts("a"), 30)
    rig.wait(1000)
    rig.restart(down_s=60)
    report(rig, parts("a"), 10)
    assert [alarm for alarm in rig.alarms() if alarm[0] != "_agent"] == []
    assert rig.alarms()[-1] == OUTAGE[1]


def test_a_bridge_that_goes_offline_is_one_outage():
    rig = Rig({"room": {"topics": ["zigbee2mqtt/+"], "fleet": {"segment": 2}}})
    for room in "abcd":
        rig.send(f"zigbee2mqtt/{room}", {"contact": True})
        rig.wait(HOUR_S)
    for state in "offline", "online":
        rig.send("zigbee2mqtt/bridge/state", {"state": state})
        rig.wait(600)
    assert rig.alarms() == OUTAGE

"""The user's own `alarm_if` and `max_silence`."""

import random

import pytest

from tests.engine.rig import EPOCH_S, Rig

MINUTE_S, HOUR_S = 60, 3600
TOPIC = "rulewatch/pi1/alarms/freezer/limit"
WARM = {"above": -12, "for": 20 * MINUTE_S}


def freezer(*limits, stream=None, **signal):
    temperature = {"topic": "t", "unit": "°C", "alarm_if": list(limits or [WARM])} | signal
    return {"freezer": {"signals": {"temperature": temperature}} | (stream or {})}


def with_battery(severity):
    streams = freezer()
    battery = {"topic": "b", "unit": "%", "role": "limits", "alarm_if": [{"below": 15, "severity": severity}]}
    streams["freezer"]["signals"]["battery"] = battery
    return streams


def report(rig, value, minutes, topic="t"):
    for _ in range(minutes):
        rig.send(topic, value)
        rig.wait(MINUTE_S)


def events(rig):
    return [(record["event"], record.get("reason")) for record in rig.seen(TOPIC)]


def raised_after_s(rig):
    return int(rig.seen(TOPIC)[0]["id"].split("-")[0]) - EPOCH_S


@pytest.mark.parametrize(
    ("stream", "signal"),
    [({}, {}), ({"period": HOUR_S}, {}), ({"warmup": 9999}, {}), ({}, {"role": "context"}), ({}, {"role": "limits"})],
)
def test_a_limit_holds_from_the_first_reading_whatever_else_is_set(stream, signal):
    rig = Rig(freezer(stream=stream, **signal))
    report(rig, -8.5, 25)
    (alarm,) = rig.seen(TOPIC)
    assert raised_after_s(rig) == 20 * MINUTE_S
    assert (alarm["observed"], alarm["limit"], alarm["severity"]) == (-8.5, -12, "major")
    assert alarm["text"].startswith("freezer: temperature has been above -12 °C for 20 min and reads -8.5 °C; your")
    assert rig.status("freezer")["armed"]["limit"] == ["temperature"]


def test_without_a_time_one_reading_is_enough_and_a_frozen_warm_up_is_no_obstacle():
    rig = Rig(freezer({"below": -30}), allow_commands=True)
    rig.ask("freeze")
    rig.send("t", -31)
    rig.send("t", -20)
    assert events(rig) == [("raised", None), ("cleared", "recovered")]


@pytest.mark.parametrize("retain", [False, True])
def test_a_value_that_is_sent_once_holds(retain):
    rig = Rig(freezer())
    rig.send("t", -5, retain)
    rig.wait(HOUR_S)
    assert raised_after_s(rig) == 20 * MINUTE_S


def test_a_break_begins_the_wait_again_but_an_error_code_does_not():
    rig = Rig(freezer())
    for value, minutes in (-5, 19), (-13, 1), (-5, 10), (-127, 2), (-5, 10):
        report(rig, value, minutes)
    assert raised_after_s(rig) == 40 * MINUTE_S


@pytest.mark.parametrize("seed", range(3))
def test_noise_around_the_limit_is_one_alarm(seed):
    rig, rng = Rig(freezer({"above": -12})), random.Random(seed)
    for _ in range(300):
        rig.send("t", round(rng.gauss(-12, 0.15), 2))
        rig.wait(10)
    assert events(rig) == [("raised", None)]
    report(rig, -13, 1)
    assert events(rig)[1:] == [("cleared", "recovered")]


def test_a_limit_at_the_normal_level_still_clears():
    rig = Rig(freezer({"above": 0}))
    report(rig, 3, 1)
    report(rig, 0, 9)
    assert len(events(rig)) == 1
    rig.wait(2 * MINUTE_S)
    assert events(rig)[1:] == [("cleared", "recovered")]


@pytest.mark.parametrize(
    ("wanted", "normal", "fault"),
    [
        ("open", b"closed", b"OPEN"),
        ("on", b"OFF", b"true"),
        ("true", 0, 1),
        ("3", 0, 3),
        ("0", 1, 0),
        ("1", False, True),
    ],
)
def test_a_state_may_be_spelled_as_people_do(wanted, normal, fault):
    rig = Rig(freezer({"is": wanted, "for": 90}))
    for value in normal, fault, normal:
        report(rig, value, 3)
    assert events(rig) == [("raised", None), ("cleared", "recovered")]
    assert f"has been {wanted} for 90 s" in rig.seen(TOPIC)[0]["text"]


def test_text_at_the_start_does_not_blind_a_limit_on_a_number():
    rig = Rig(freezer({"above": -12}))
    report(rig, b"warming", 13)
    report(rig, -5, 1)
    assert events(rig) == [("raised", None)]


def test_a_limit_is_in_the_scaled_unit():
    rig = Rig(freezer({"above": -12}, scale=0.1))
    report(rig, -150, 1)
    assert events(rig) == []
    report(rig, -110, 1)
    assert rig.seen(TOPIC)[0]["observed"] == pytest.approx(-11)


def test_a_backlog_counts_by_the_time_of_its_device():
    rig = Rig(freezer(field="c", stream={"device_time": True}))
    for minute in range(60):
        rig.send("t", {"c": -5 if 10 < minute < 40 else -19, "timestamp": EPOCH_S - HOUR_S + minute * MINUTE_S})
    assert events(rig) == [("raised", None), ("cleared", "recovered")]


def test_a_second_limit_raises_the_severity_of_the_same_episode():
    rig = Rig(freezer(WARM | {"severity": "warning"}, {"above": 0, "severity": "critical"}))
    for value in -5, 2, -5, -19:
        report(rig, value, 25)
    first, second, last = rig.seen(TOPIC)
    assert (second["event"], second["previous_severity"], second["severity"]) == ("updated", "warning", "critical")
    assert (first["id"], last["event"]) == (last["id"], "cleared")


@pytest.mark.parametrize("severity", ["warning", "major"])
def test_a_flat_battery_hides_no_thaw(severity):
    rig = Rig(with_battery(severity))
    rig.send("b", 9)
    for value in -5, -19, -5:
        report(rig, value, 30)
    raised = [record for record in rig.seen(TOPIC) if record["event"] == "raised"]
    assert [record["signal"] for record in raised] == ["battery", "temperature"] * 2
    assert len({record["id"] for record in raised}) == 4
    assert "Also, battery is below 15 %" in raised[-1]["text"]
    assert rig.status("freezer")["signals"] == ["temperature"]


def test_it_is_never_adopted_accepted_or_reset_away():
    rig = Rig(freezer(), allow_commands=True)
    for _ in range(4 * 24):
        rig.send("t", -5)
        rig.wait(HOUR_S)
    assert "cannot be accepted" in rig.ask("accept", kind="limit")["error"]
    assert "stays raised" in rig.ask("accept")["data"]["text"]
    assert rig.ask("reset")["ok"] and rig.ask("undo")["ok"]
    report(rig, -5, 5)
    assert events(rig) == [("raised", None)]
    report(rig, -19, 1)
    assert events(rig)[1:] == [("cleared", "recovered")]


def test_the_wait_goes_on_after_a_restart_without_the_time_that_the_agent_was_away():
    rig = Rig(freezer())
    report(rig, -5, 15)
    rig.restart(down_s=HOUR_S)
    report(rig, -5, 4)
    assert events(rig) == []
    report(rig, -5, 2)
    assert events(rig) == [("raised", None)]


@pytest.mark.parametrize("saved", ["before", "during"])
@pytest.mark.parametrize("then", [-5, -19])
def test_a_raised_limit_is_one_episode_across_a_crash(saved, then):
    rig = Rig(freezer())
    report(rig, -19, 5)
    checkpoint = rig.checkpoint()
    report(rig, -5, 30)
    rig.restart(checkpoint=checkpoint if saved == "before" else None, down_s=30)
    rig.wait(5)
    assert rig.retained()[TOPIC]["state"] == "raised"
    report(rig, then, 30)
    assert len({record["id"] for record in rig.seen(TOPIC)}) == 1
    assert rig.retained()[TOPIC]["state"] == ("raised" if then == -5 else "cleared")


def test_a_limit_that_had_cleared_before_a_crash_is_not_raised_again():
    rig = Rig(freezer())
    report(rig, -5, 30)
    checkpoint = rig.checkpoint()
    report(rig, -19, 1)
    rig.restart(checkpoint=checkpoint, down_s=30)
    report(rig, -19, 30)
    assert [record["event"] for record in rig.records] == ["raised", "cleared"]


def test_a_limit_that_is_edited_away_clears():
    rig = Rig(freezer())
    report(rig, -5, 30)
    rig.restart(freezer({"above": 0}))
    report(rig, -5, 30)
    assert (rig.retained()[TOPIC]["state"], rig.retained()[TOPIC]["reason"]) == ("cleared", "removed")


SILENT = "rulewatch/pi1/alarms/s/silent"
PLACES = {
    "signal": {"signals": {"door": {"topic": "d", "max_silence": 2 * HOUR_S}}},
    "stream": {"signals": {"door": {"topic": "d"}}, "max_silence": 2 * HOUR_S},
    "topics": {"topics": ["d"], "max_silence": 2 * HOUR_S},
    "context": {"signals": {"door": {"topic": "d", "max_silence": 2 * HOUR_S, "role": "context"}}},
    "limits": {"signals": {"door": {"topic": "d", "max_silence": 2 * HOUR_S, "role": "limits"}}},
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("readings", [0, 1, 40])
def test_max_silence_holds_for_a_sensor_that_reports_on_change_or_never_has(place, readings):
    rig = Rig({"s": PLACES[place]})
    for number in range(readings):
        rig.wait(10 + 97 * number)
        rig.send("d", (b"open", b"shut")[number % 2])
    rig.wait(2 * HOUR_S - 5)
    assert rig.seen(SILENT) == []
    rig.wait(10)
    (alarm,) = rig.seen(SILENT)
    assert "for 2 h; your limit is 2 h" in alarm["text"]
    rig.restart(down_s=30)
    rig.wait(HOUR_S)
    assert rig.retained()[SILENT]["state"] == "raised"
    rig.send("d", b"open")
    rig.wait(15)
    assert [record["event"] for record in rig.records] == ["raised", "cleared"]


def test_max_silence_does_not_delay_what_has_been_learned_and_outranks_a_habit():
    rig = Rig({"s": PLACES["signal"]})
    for _ in range(5):
        for number in range(60):
            rig.send("d", 20 + number // 2)
            rig.wait(MINUTE_S)
        rig.wait(5 * HOUR_S)
    waits = [record["observed"] for record in rig.seen(SILENT) if record["event"] == "raised"]
    assert waits == pytest.approx([4 * MINUTE_S] * 3 + [2 * HOUR_S] * 2, abs=1)


@pytest.mark.parametrize("wanted", ["open", "false"])
def test_an_alarm_speaks_of_a_state_in_the_users_words(wanted):
    rig = Rig(freezer({"is": wanted}, unit="", labels={"true": "closed", "false": "open"}))
    report(rig, True, 1)
    report(rig, b"OFF", 1)
    assert rig.table() == [{"temperature": "closed"}, {"temperature": "open"}]
    assert rig.seen(TOPIC)[0]["observed"] == "open"

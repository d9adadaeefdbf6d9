import random

from tests.engine.rig import Rig

TWO = {"s": {"signals": {"a": {"topic": "a"}, "b": {"topic": "b"}}}}
FLEET = {"room": {"topics": ["rooms/+"], "fleet": {"segment": 2}}}


def report(rig, topics, rounds, every_s=30):
    for index in range(rounds):
        for topic in topics:
            rig.send(topic, 20 + index % 7 // 2)
            rig.wait(every_s / len(topics))


def test_a_signal_that_stops_is_silent_until_it_returns():
    rig = Rig(TWO)
    report(rig, "ab", 30)
    report(rig, "b", 3)
    assert rig.alarms() == []
    report(rig, "b", 3)
    (alarm,) = rig.seen("rulewatch/pi1/alarms/s/silent")
    assert alarm["signal"] == "a"
    assert "no usable reading from a for 2 min" in alarm["text"]
    assert "every 30 s" in alarm["text"]
    assert "a" not in rig.table()[-1]
    report(rig, "ab", 1)
    assert rig.alarms() == [("s", "silent", "raised"), ("s", "silent", "cleared")]


def test_a_second_silent_signal_joins_the_same_episode():
    rig = Rig(TWO)
    report(rig, "ab", 30)
    report(rig, "b", 10)
    rig.wait(300)
    first, second = rig.seen("rulewatch/pi1/alarms/s/silent")
    assert (second["id"], second["signals"]) == (first["id"], ["a", "b"])


def test_silence_is_never_judged_under_ten_seconds():
    rig = Rig(TWO)
    report(rig, "ab", 100, every_s=0.01)
    rig.wait(9.9)
    assert rig.alarms() == []
    rig.wait(4)
    assert rig.alarms() == [("s", "silent", "raised")]


def test_signals_that_report_on_change_are_not_dead():
    rig, rng = Rig(TWO), random.Random(1)
    for index in range(60):
        rig.send("a", 20 + index)
        rig.send("b", bool(index % 2))
        rig.wait(rng.expovariate(1 / 20))
    rig.wait(86400)
    assert rig.alarms() == []


def test_a_meter_that_comes_to_rest_at_zero_is_not_dead():
    rig = Rig(TWO)
    for watts in range(40, -1, -1):
        rig.send("a", watts)
        rig.wait(10)
    rig.wait(3600)
    assert rig.alarms() == []


def test_a_pause_that_recurs_becomes_a_habit():
    rig = Rig(TWO)
    for _ in range(4):
        report(rig, "a", 30)
        rig.wait(3600)
    assert [event for _, _, event in rig.alarms()] == ["raised", "cleared"] * 2


def test_a_broker_outage_or_a_restart_is_not_every_sensor_dying():
    rig = Rig(TWO)
    report(rig, "ab", 30)
    rig.connect(up=False)
    rig.wait(3600)
    rig.connect()
    rig.wait(20)
    report(rig, "ab", 3)
    rig.restart(down_s=3600)
    rig.wait(20)
    report(rig, "ab", 3)
    assert rig.alarms() == []
    rig.wait(200)
    assert rig.alarms()[0] == ("s", "silent", "raised")


def test_a_stalled_process_is_not_every_sensor_dying():
    rig = Rig(TWO)
    report(rig, "ab", 30)
    rig.elapsed_s += 3600
    rig.wait(10)
    assert rig.alarms() == []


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


def test_accept_stops_expecting_a_sensor_that_was_taken_away():
    rig = Rig(TWO, allow_commands=True)
    report(rig, "ab", 30)
    report(rig, "b", 10)
    rig.ask("accept")
    report(rig, "b", 20)
    assert [alarm.get("reason") for alarm in rig.seen("rulewatch/pi1/alarms/#")] == [None, "accepted"]


def test_a_gap_in_one_column_of_a_table_marks_its_rows_but_a_gap_in_the_table_does_not():
    rig, rows = Rig({"s": {"topics": ["t"]}}), []
    for row in range(200):
        rig.elapsed_s += 86400 if row == 150 else 60
        rows.append(("t", {"a": None if 50 <= row < 100 else float(row % 7 // 2), "b": 1.0}, rig.now))
    rig.engine.feed(rows)
    rig.drain()
    suspects = [suspect for run in rig.judged for suspect in run.suspect]
    assert [row for row, suspect in enumerate(suspects) if suspect == "a"] == list(range(55, 101))
    assert rig.alarms() == [("s", "silent", "raised"), ("s", "silent", "cleared")]

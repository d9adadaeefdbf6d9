import math
import random

import pytest

from agent.text import epoch_s
from tests.decode import sparkplug
from tests.engine.rig import Rig

HOUR_S, DAY_S, MONDAY_S = 3600, 86400, 1_704_067_200

TWO = {"s": {"signals": {"a": {"topic": "a"}, "b": {"topic": "b"}}}}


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


def test_a_slow_sensor_that_loses_reports_may_miss_only_three_more_than_usual():
    rig = Rig(TWO)
    for index in range(200):
        rig.send("a", 20 + index % 7 // 2)
        rig.wait(HOUR_S * (1 + (index % 12 == 5)))
    rig.wait(4 * HOUR_S)
    assert rig.alarms() == []
    rig.wait(HOUR_S / 2)
    assert rig.alarms() == [("s", "silent", "raised")]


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


def test_two_outages_are_no_habit_but_a_pause_that_keeps_recurring_is():
    rig = Rig(TWO)
    for _ in range(6):
        report(rig, "a", 30)
        rig.wait(3600)
    assert [event for _, _, event in rig.alarms()] == ["raised", "cleared"] * 3


@pytest.mark.parametrize(("away_s", "alarms"), [(600, 3), (3600, 4)])
def test_a_weak_link_that_drops_briefly_every_eight_days_is_a_habit_and_longer_outages_are_not(away_s, alarms):
    rig = Rig(TWO)
    for _ in range(4):
        report(rig, "a", 8 * DAY_S // 120, every_s=120)
        rig.wait(away_s)
    assert [event for _, _, event in rig.alarms()].count("raised") == alarms
    rig.wait(1200)
    assert rig.alarms()[-1] == ("s", "silent", "raised")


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
    assert [row for row, suspect in enumerate(suspects) if suspect == "a"] == list(range(54, 101))
    assert rig.alarms() == [("s", "silent", "raised"), ("s", "silent", "cleared")]


def test_the_messages_of_one_event_count_as_one_report():
    button, rng = Rig(TWO), random.Random(1)
    for _ in range(12):
        report(button, "a", 6, every_s=0.1)
        button.wait(rng.uniform(5, 60))
    button.wait(3600)
    assert button.alarms() == []

    meter = Rig(TWO)
    for _ in range(30):
        report(meter, "a", 2, every_s=0.1)
        meter.wait(30)
    meter.wait(200)
    assert meter.alarms() == [("s", "silent", "raised")]


def test_one_redelivery_does_not_give_a_switch_a_rhythm():
    rig = Rig(TWO)
    for index in [0, *range(40)]:
        rig.send("a", bool(index % 2))
        rig.wait(10)
    rig.wait(3600)
    assert rig.alarms() == []


def test_a_device_that_uploads_in_bursts_is_not_silent_between_them():
    rig = Rig({"s": {"topics": ["t"], "device_time": True}})
    for _ in range(3):
        for ago_s in range(600, 0, -10):
            rig.send("t", {"timestamp": rig.now.wall - ago_s, "level": ago_s % 7})
        rig.wait(600)
    assert rig.alarms() == []
    rig.wait(3000)
    assert rig.alarms() == [("s", "silent", "raised")]


def test_a_signal_with_a_few_categories_too_many_is_not_silent():
    rig = Rig(TWO)
    for index in range(600):
        rig.send("a", f"track {index // 3 % 40}")
        rig.wait(10)
    assert rig.status()["counters"]["categories_over_limit"]
    assert rig.alarms() == []


def test_a_crash_before_the_first_checkpoint_does_not_revive_a_dead_sensor():
    rig = Rig(TWO)
    blank = rig.checkpoint()
    report(rig, "a", 30)
    rig.wait(1000)
    rig.restart(checkpoint=blank, down_s=60)
    rig.send("a", 20, retain=True)
    rig.wait(100)
    assert rig.status("s")["alarms"] == ["silent"]
    report(rig, "a", 1)
    assert rig.status("s")["alarms"] == []


def test_a_sensor_that_leaves_out_unchanged_values_may_rest_for_longer():
    rig = Rig(TWO)
    for poll in range(60):
        if poll % 25 != 10:
            rig.send("a", 20 + poll)
        rig.wait(30)
    rig.wait(900)
    assert rig.alarms() == []
    rig.wait(600)
    assert rig.alarms() == [("s", "silent", "raised")]


def test_a_quiet_site_needs_no_tick():
    rig = Rig(TWO, allow_commands=True)
    report(rig, "ab", 30)
    rig.wait(3600)
    rig.ask("accept")  # the record of an alarm would be kept up to date
    rig.wait(60)
    assert rig.engine.next_tick_s(rig.now) == math.inf


@pytest.mark.parametrize("blip", ["reconnect", "reload", "restart", "crash"])
def test_a_daily_blip_does_not_hide_a_dead_sensor(blip):
    rig, rng = Rig(TWO), random.Random(0)
    for _ in range(60):
        report(rig, "a", 1, every_s=rng.uniform(60, 5000))
    for _ in range(3):
        saved = rig.engine.revision("s"), rig.checkpoint()
        rig.wait(20 * HOUR_S)
        if blip == "reconnect":
            rig.connect(up=False)
            rig.wait(30)
            rig.connect()
        else:
            unsaved = blip == "crash" and rig.engine.revision("s") == saved[0]
            rig.restart(checkpoint=saved[1] if unsaved else None, down_s=30 * (blip != "reload"))
    assert [(record["kind"], record["event"]) for record in rig.records] == [("silent", "raised")]


def test_downtime_is_subtracted_from_the_wait():
    rig = Rig(TWO)
    report(rig, "a", 30)
    rig.wait(60)
    rig.connect(up=False)
    rig.wait(3600)
    rig.connect()
    rig.wait(25)
    assert rig.alarms() == []
    rig.wait(10)
    assert rig.alarms() == [("s", "silent", "raised")]


DOOR = {"door": {"topics": ["zigbee2mqtt/door"]}}


@pytest.mark.parametrize(("away_s", "events"), [(60, []), (600, ["raised", "cleared"])])
def test_an_offline_notice_raises_unless_it_is_a_reboot(away_s, events):
    rig = Rig(DOOR)
    rig.send("zigbee2mqtt/door", {"contact": True})
    rig.wait(HOUR_S)
    rig.send("zigbee2mqtt/door/availability", {"state": "offline"})
    rig.wait(away_s)
    rig.send("zigbee2mqtt/door/availability", {"state": "online"})
    rig.wait(DAY_S)
    assert [event for *_, event in rig.alarms()] == events
    assert all("reported offline for 3 min" in record["text"] for record in rig.records[:1])


def test_a_sensor_that_sleeps_between_reports_is_judged_by_its_cadence():
    rig = Rig({"s": {"topics": ["shed/sensor/t/state"]}})
    for report_number in range(60):
        rig.send("shed/status", b"online")
        rig.send("shed/sensor/t/state", 20 + report_number % 3 // 2)
        rig.wait(20)
        rig.send("shed/status", b"offline")
        rig.wait(1780)
    assert [event for *_, event in rig.alarms()] == ["raised", "cleared"] * 2
    rig.wait(2 * HOUR_S)
    assert rig.alarms()[4:] == [("s", "silent", "raised")]


def test_a_sensor_with_a_heartbeat_is_missed_after_a_few_of_them():
    rig, rng = Rig(TWO), random.Random(0)
    for _ in range(200):
        rig.send("a", rng.random())
        rig.wait(min(rng.expovariate(1 / 3000), 3000))
    assert rig.alarms() == []
    rig.wait(4 * 3000)
    assert rig.alarms() == [("s", "silent", "raised")]


def work(rig, days, hours=(7, 17), off=(), reading=lambda share: 40 + round(share * 50) % 3):
    """From a Monday's midnight, a machine that reports only while it works. Returns the hours of its alarms."""
    rig.wall_offset_s, rng = MONDAY_S, random.Random(0)
    for day in (day for day in range(days) if day not in off):
        start, end = (day * DAY_S + (hour + rng.uniform(-0.3, 0.3)) * HOUR_S for hour in hours)
        rig.wait(start - rig.elapsed_s)
        while rig.elapsed_s < end:
            rig.send("a", reading((rig.elapsed_s - start) / (end - start)))
            rig.wait(300)
    return [(epoch_s(r["time"]) - MONDAY_S) / HOUR_S for r in rig.records if r["event"] == "raised"]


def test_office_hours_are_learned_by_the_clock_and_a_missed_morning_is_noticed():
    weekends = [day for day in range(25) if day % 7 > 4]
    first_night, missed = work(Rig(TWO), 25, off=[*weekends, 16, 23])[:2]
    assert first_night == pytest.approx(17.5, abs=0.6)
    assert missed - 16 * 24 == pytest.approx(8.3, abs=0.7)


def test_a_machine_that_keeps_hours_may_go_home_early_but_not_fail_at_noon():
    rig = Rig(TWO)
    work(rig, 3)
    before = len(rig.records)
    work(rig, 4, hours=(7, 14.8), off=range(3))
    work(rig, 5, off=range(4))
    assert len(rig.records) == before
    work(rig, 8, hours=(7, 11), off=range(7))
    rig.wait(HOUR_S)
    assert [record["event"] for record in rig.records[before:]] == ["raised"]


def test_overtime_on_its_first_day_does_not_make_the_next_evenings_early():
    rig = Rig(TWO)
    work(rig, 1, hours=(7, 19))
    (first_night,) = work(rig, 4, hours=(7, 16.5), off=[0])
    assert first_night < 24


def test_an_inverter_is_quiet_from_its_first_night_and_missed_on_the_morning_it_fails():
    (missed,) = work(Rig(TWO), 12, off=[10], reading=lambda share: 1 + 900 * math.sin(share * math.pi))
    assert missed - 10 * 24 == pytest.approx(8.3, abs=0.7)


@pytest.mark.parametrize("code", [-127, 65535, 85])
def test_a_few_error_codes_are_counted_and_a_lasting_one_is_named(code):
    rig = Rig(TWO)
    for row in range(300):
        rig.send("a", code if row % 50 in (10, 11) or row >= 200 else 4 + row % 7 / 10)
        rig.wait(30)
    assert max(row["a"] for row in rig.table()) < 5
    assert rig.status()["counters"]["error_codes"] == 108
    (alarm,) = rig.seen("rulewatch/pi1/alarms/#")
    assert alarm["kind"] == "silent" and f"it sends {code}" in alarm["text"]


@pytest.mark.parametrize(("every_s", "minutes"), [(30, 8), (120, 15), (600, 40)])
def test_a_slow_sensor_gets_no_longer_for_error_codes_than_for_silence(every_s, minutes):
    rig = Rig(TWO)
    report(rig, "a", 40, every_s)
    began_s = rig.now.wall
    while not rig.records:
        rig.send("a", -127)
        rig.wait(every_s)
    assert (epoch_s(rig.records[0]["time"]) - began_s) / 60 == pytest.approx(minutes, abs=0.1)


@pytest.mark.parametrize("values", [[1, 1, 85, 85], [70, 78, 85, 90], [-120, -125, -127], [65000, 65535]])
def test_a_reading_that_only_looks_like_an_error_code_is_kept(values):
    rig = Rig(TWO)
    for value in values:
        rig.send("a", value)
    assert [row["a"] for row in rig.table()] == values


def test_a_live_sparkplug_node_may_leave_a_metric_unchanged_and_its_death_is_silence():
    rig = Rig({"s": {"topics": ["spBv1.0/plant/NDATA/edge"]}})

    def send(kind, **metrics):
        each = ({"name": name, "type": sparkplug.FLOAT, "float": value} for name, value in metrics.items())
        rig.send(f"spBv1.0/plant/{kind}/edge", sparkplug.payload(*each))

    send("NBIRTH", level=1.0, speed=1.0)
    for second in range(2000):
        send("NDATA", **{"speed": 2.0 + second % 5} | ({"level": 2.0 + second} if second < 100 else {}))
        rig.wait(1)
    assert rig.alarms() == []
    assert rig.table()[-1]["level"] == 101
    send("NDEATH")
    rig.wait(200)
    send("NBIRTH", level=101.0, speed=2.0)
    assert rig.alarms() == [("s", "silent", "raised"), ("s", "silent", "cleared")]

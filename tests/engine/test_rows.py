import pytest

from tests.engine.rig import EPOCH_S, Rig


def joined(period=None, **signals):
    named = {name: {"topic": name} | settings for name, settings in signals.items()}
    return Rig({"s": {"signals": named, "period": period}})


def test_each_message_is_a_row_of_numbers_and_categories():
    rig = Rig({"s": {"topics": ["t"]}})
    rig.send("t", {"a": 1, "b": {"c": "auto"}, "on": True, "linkquality": 90})
    rig.send("t", {"a": None, "b": {"c": "eco"}, "on": False, "linkquality": 80})
    assert rig.table() == [{"a": 1, "b.c": "auto", "on": True}, {"b.c": "eco", "on": False}]


def wide(signals):
    """A topic a signal, each of which has been heard."""
    rig = joined(**{f"s{index}": {} for index in range(signals)})
    for index in range(signals):
        rig.send(f"s{index}", 0)
    rig.wait(1)
    return rig, len(rig.table())


@pytest.mark.parametrize(("signals", "rows"), [(16, 16), (17, 1)])
def test_messages_that_come_together_share_a_row_only_in_a_wide_stream(signals, rows):
    rig, before = wide(signals)
    for index in range(signals):
        rig.send(f"s{index}", 1)
    rig.wait(0.2)
    assert len(rig.table()) == before + rows
    assert rig.table()[-1] == {f"s{index}": 1 for index in range(signals)}


def test_a_shared_row_loses_no_reading_of_a_signal_that_repeats():
    rig, before = wide(20)
    for value in 1, 2, 3:
        rig.send("s0", value)
        rig.send("s1", -value)
    rig.wait(0.2)
    assert [(row["s0"], row["s1"]) for row in rig.table()[before:]] == [(1, -1), (2, -2), (3, -3)]


def test_a_shared_row_that_is_open_survives_a_restart():
    rig, before = wide(20)
    rig.send("s0", 1)
    rig.restart()
    rig.wait(0.2)
    assert rig.status("s")["rows"] == before + 1


def test_stray_text_in_a_numeric_signal_is_missing_even_when_it_comes_first():
    rig = joined(a={}, b={})
    for value in "starting", 1, 2, "broken", 3:
        rig.send("a", value)
        rig.send("b", 0)
    assert [row.get("a") for row in rig.table()[-5:]] == [2, 2, None, 3, 3]
    assert rig.status()["counters"]["stray_text"] == 1


def test_a_declared_type_makes_codes_categories():
    rig = joined(mode={"type": "categorical"})
    rig.send("mode", 3)
    assert rig.table() == [{"mode": "3"}]


def test_categories_past_the_limit_are_missing_and_counted():
    rig = Rig({"s": {"topics": ["t"]}}, limits={"categories": 2})
    for label in "red", "green", "blue":
        rig.send("t", {"x": 1, "colour": label})
    assert [row.get("colour") for row in rig.table()] == ["red", "green", None]
    assert rig.status()["counters"]["categories_over_limit"] == 1


def test_valid_applies_to_the_reading_as_sent_and_scale_after_it():
    rig = joined(a={"valid": [-200, 1200], "scale": 0.1}, b={})
    for topic, value in ("a", 215), ("a", -1270), ("b", 1):
        rig.send(topic, value)
    assert rig.table() == [{"a": 21.5}, {"b": 1}]


def test_a_period_makes_one_row_however_many_messages_came():
    rig = joined(period=10, fast={}, slow={})
    rig.send("slow", 7)
    for second in range(30):
        rig.send("fast", second)
        rig.wait(1)
    assert rig.table() == [{"slow": 7, "fast": value} for value in (4, 14, 24)]


def test_a_held_value_expires_and_the_others_go_on():
    rig = joined(period=10, a={}, b={"hold": 20})
    rig.send("b", 7)
    for second in range(40):
        rig.send("a", second)
        rig.wait(1)
    assert ["b" in row for row in rig.table()] == [True, True, False, False]


@pytest.mark.parametrize(
    ("topic", "notice"), [("zigbee2mqtt/hall/availability", {"state": "offline"}), ("zigbee2mqtt/hall", b"unavailable")]
)
def test_an_offline_notice_ends_a_held_value(topic, notice):
    rig = Rig({"s": {"signals": {"hall": {"topic": "zigbee2mqtt/hall", "field": "t"}, "other": {"topic": "other"}}}})
    rig.send("zigbee2mqtt/hall", {"t": 20})
    rig.send("other", 1)
    rig.send(topic, notice)
    rig.send("other", 2)
    assert rig.table()[1:] == [{"hall": 20, "other": 1}, {"other": 2}]


def test_a_retained_value_fills_in_rows_but_makes_none():
    rig = joined(setpoint={}, temperature={})
    for _ in range(3):
        rig.send("setpoint", 21, retain=True)
    rig.send("temperature", 19)
    assert rig.table() == [{"setpoint": 21, "temperature": 19}]


def test_a_counter_becomes_a_rate_across_a_reset_and_a_glitch():
    rig = joined(energy={"rate": 3600})
    for total in 100, 101, 102, 0, 1, 2, 3, 0, 5, 6:
        rig.send("energy", total)
        rig.wait(60)
    assert [row["energy"] for row in rig.table()] == pytest.approx([60] * 5)


def test_a_new_field_joins_once_it_recurs_and_learning_is_kept():
    rig = Rig()
    rig.pump(400)
    rig.send("plant/pump", next(rig.rows) | {"once": 1})
    for _ in range(3):
        rig.send("plant/pump", next(rig.rows) | {"temperature": 40})
    assert rig.status("pump")["signals"] == ["speed", "flow", "power", "pressure", "temperature"]
    assert rig.status("pump")["rows"] == 404
    rig.pump(40, flow=30)
    assert rig.alarms() == [("pump", "deviation", "raised")]


def test_endless_new_fields_stay_within_the_cap():
    rig = Rig({"s": {"topics": ["t"], "max_signals": 3}})
    for index in range(2000):
        rig.send("t", {"a": index, f"field{index // 5}": 1})
    assert len(rig.status("s")["signals"]) == 3
    assert rig.status()["counters"]["signals_over_limit"] > 1000


def test_a_field_of_the_first_message_that_never_returns_is_dropped():
    rig = Rig()
    rig.send("plant/pump", next(rig.rows) | {"booted": 1})
    rig.pump(250)
    assert "booted" not in rig.status("pump")["signals"]


def test_signals_under_a_wildcard_are_named_by_what_tells_their_topics_apart():
    rig = Rig({"s": {"topics": ["home/+/climate"], "ignore": ["*/dew*"]}})
    for _ in range(3):
        for room in "hall", "attic":
            rig.send(f"home/{room}/climate", {"t": 20, "dewpoint": 5})
    assert rig.status("s")["signals"] == ["hall/climate/t", "attic/climate/t"]


def test_a_jump_of_the_wall_clock_makes_no_rows_and_no_alarm():
    rig = joined(period=10, a={})
    for second in range(100):
        rig.wall_offset_s += 86400 * (second == 50)
        rig.send("a", second)
        rig.wait(1)
    assert len(rig.table()) == 10
    assert rig.alarms() == []


def test_device_time_joins_a_late_burst_as_it_was_measured():
    rig = Rig({"s": {"topics": ["t"], "period": 10, "device_time": True}})
    for second in [*range(30), 86400, 86410]:
        rig.send("t", {"ts": EPOCH_S + second, "a": second})
    assert [row["a"] for row in rig.table()] == [4, 14, 24, 29, 86400]


def test_rows_pause_when_nothing_arrives():
    rig = joined(period=1, a={})
    rig.send("a", 1)
    rig.wait(1000)
    assert len(rig.table()) == 100


def test_status_says_why_no_rows_come():
    rig = Rig({"s": {"signals": {"t": {"topic": "tele/boiler/SENSOR", "field": "Temp"}}}})
    rig.send("tele/boiler/SENSOR", {"Temperature": 40})
    waiting_for = rig.status("s")["waiting_for"]
    assert "field Temp on tele/boiler/SENSOR" in waiting_for
    assert "had 'Temperature'" in waiting_for


def test_unreadable_messages_are_counted_and_logged_at_a_limited_rate():
    rig = Rig()
    for _ in range(50):
        rig.send("plant/pump", b'{"flow": 1')
    assert rig.status()["counters"]["errors"] == 50
    assert len(rig.log) == 1
    assert "plant/pump" in rig.log[0]
    assert rig.table() == []


def test_the_agent_never_learns_from_its_own_topics():
    rig = Rig({"s": {"topics": ["#"]}})
    rig.send("rulewatch/pi1/values/s", {"score": 1})
    assert rig.table() == []
    assert rig.engine.subscriptions("broker").merged() == (["#"], [])


def count_up(rig, totals, every_s):
    for total in totals:
        rig.wait(every_s)
        rig.send("m", total)


def test_a_fast_counter_gets_its_rate_back_after_a_pause():
    rig = Rig({"s": {"signals": {"rate": {"topic": "m", "rate": 1}}}})
    count_up(rig, range(50), 0.125)
    count_up(rig, [89], 5)
    before = len(rig.table())
    count_up(rig, range(90, 140), 0.125)
    assert len(rig.table()) > before + 20
    assert {round(row["rate"], 6) for row in rig.table()} == {8}


def test_the_backlog_after_a_restart_makes_no_spike_in_a_rate():
    rig = Rig({"s": {"signals": {"rate": {"topic": "m", "rate": 1}}}})
    count_up(rig, range(10), 1)
    rig.restart(down_s=300)
    count_up(rig, range(10, 310), 0)
    count_up(rig, range(310, 320), 1)
    assert len(rig.table()) > 15
    assert {round(row["rate"], 6) for row in rig.table()} == {1}


def test_status_does_not_wait_for_a_setpoint_that_has_a_retained_value():
    rig = Rig({"s": {"signals": {"setpoint": {"topic": "sp"}, "temp": {"topic": "t"}}}})
    rig.send("sp", 4, retain=True)
    rig.send("t", 4.2)
    assert "setpoint" not in rig.status("s")["waiting_for"]


def test_an_ambiguous_number_in_json_is_reported_and_the_other_fields_are_read():
    rig = Rig({"s": {"topics": ["t"]}})
    rig.send("t", {"power": "1,250", "volts": "230,5"})
    assert rig.table() == [{"volts": 230.5}]
    assert rig.status()["counters"]["unreadable"] == 1
    assert "decimal_mark" in rig.log[0]


@pytest.mark.parametrize("on_change", [False, True])
def test_a_rate_is_the_rise_over_the_whole_period(on_change):
    rig, total = joined(period=3600, m={"rate": 3600, "unit": "kWh"}), 0
    for minute in range(6 * 60):
        total += minute % 60 < 30
        if minute % 60 < 30 or not on_change:
            rig.send("m", total)
        rig.wait(60)
    assert [row["m"] for row in rig.table()[1:]] == pytest.approx([30] * 5, abs=1)
    assert rig.judged[-1].columns[0].unit == "kWh per hour"

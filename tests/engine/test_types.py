"""A signal's type, and the alarm for readings that it cannot take."""

import random
from itertools import cycle, islice

import pytest

from tests.engine.rig import Rig

TEMPERATURES = [20 + n % 50 / 10 for n in range(300)]


def one(**settings):
    return Rig({"s": {"signals": {"a": {"topic": "a"} | settings}}}, allow_commands=True)


def play(rig, values, every_s=10):
    for value in values:
        rig.send("a", value)
        rig.wait(every_s)


def type_of(rig):
    return rig.engine.snapshot()["streams"]["s"]["signals"][0]["type"]


def silences(rig):
    return [record for record in rig.records if record["kind"] == "silent"]


def mixed(bad, share, count=600):
    rng = random.Random(1)
    return [bad if rng.random() < share else value for value in islice(cycle(TEMPERATURES), count)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["warming"] * 8 + [20, 21] * 10, "numeric"),
        (["warming"] * 500 + TEMPERATURES[:30], "numeric"),
        (["warming"] * 500 + list(range(30)), "numeric"),
        ([0] * 20 + ["heat", "cool"] * 20, "categorical"),
        (["auto"] * 8 + [1] * 20 + ["auto"] * 30, "categorical"),
        (["auto"] * 200 + [1, 2, 3] * 200, "categorical"),
        (["idle", "run", 7.5, "idle", "run", 8.5] * 50, "categorical"),
        ([4] * 20 + ["error"] * 300, "numeric"),
        (TEMPERATURES[:20] + ["E1", "E2"] * 200, "numeric"),
    ],
)
def test_a_type_changes_when_it_proves_wrong_and_only_then(values, expected):
    rig = one()
    play(rig, values[: len(values) // 2])
    rig.restart()
    play(rig, values[len(values) // 2 :])
    assert type_of(rig) == expected


def test_a_corrected_type_is_counted_and_the_other_signals_keep_their_models():
    rig = Rig()
    for index in range(460):
        rig.send("plant/pump", next(rig.rows) | {"oil": "warming" if index < 400 else TEMPERATURES[index - 400]})
        rig.wait(1)
    assert (rig.table()[-1]["oil"], rig.status()["counters"]["types_corrected"]) == (TEMPERATURES[59], 1)
    rig.pump(40, flow=30)
    assert rig.alarms()[0] == ("pump", "deviation", "raised")


@pytest.mark.parametrize(
    ("settings", "values", "expected"),
    [
        ({"type": "categorical"}, TEMPERATURES, "categorical"),
        ({"type": "numeric"}, [1] + ["heat", "cool"] * 50, "numeric"),
        ({"valid": [0, 9]}, [1] + ["heat", "cool"] * 50, "numeric"),
    ],
)
def test_a_declared_type_never_changes_even_if_it_was_in_doubt_when_stored(settings, values, expected):
    rig = one()
    play(rig, ["auto" if expected == "categorical" else 1])
    rig.restart({"s": {"signals": {"a": {"topic": "a"} | settings}}})
    play(rig, values)
    assert type_of(rig) == expected


def test_a_new_limit_on_a_number_ends_a_wrong_stored_type():
    rig = one()
    play(rig, ["warming"] * 200)
    rig.restart({"s": {"signals": {"a": {"topic": "a", "alarm_if": [{"above": 30}]}}}})
    play(rig, [35])
    assert ("s", "limit", "raised") in rig.alarms()


@pytest.mark.parametrize(
    ("settings", "bad", "why"),
    [
        ({}, -127, "it sends -127, which is an error code"),
        ({"valid": [0, 50]}, 70, "it sends 70, which is outside its valid range"),
        ({}, "busy", "it sends 'busy', which is not a number"),
        ({}, b'{"cut', "its messages are unreadable (it is not valid JSON"),
    ],
)
def test_readings_that_are_mostly_dropped_raise_one_alarm_that_says_why(settings, bad, why):
    rig = one(**settings)
    play(rig, TEMPERATURES[:50] + mixed(bad, 0.7, 300))
    rig.restart(down_s=20)
    play(rig, mixed(bad, 0.7, 300))
    (alarm,) = silences(rig)
    assert "most readings of a have been dropped for" in alarm["text"] and why in alarm["text"]
    play(rig, TEMPERATURES[:40])
    assert [record["event"] for record in silences(rig)] == ["raised", "cleared"]


def test_a_flaky_sensors_spells_are_news_only_once_unless_they_grow():
    rig = one()
    for length, alarms in (300, 1), (300, 1), (400, 1), (2000, 2):
        play(rig, TEMPERATURES[:50] * 2 + mixed(-127, 0.7, length))
        assert sum(record["event"] == "raised" for record in silences(rig)) == alarms


@pytest.mark.parametrize(("bad", "why"), [("1,250", "decimal_mark"), ("x" * 65, "over 64 characters")])
def test_text_that_gives_no_value_counts_as_dropped(bad, why):
    rig = one(field="a")
    play(rig, [{"a": value} for value in TEMPERATURES[:50] + mixed(bad, 0.7)])
    assert why in silences(rig)[0]["text"]


def test_endless_new_categories_raise_an_alarm_that_stays_accepted():
    rig = one()
    play(rig, [f"track {n}" for n in range(200)])
    assert "limits.categories" in silences(rig)[0]["text"]
    rig.ask("accept")
    play(rig, [f"track {n}" for n in range(200, 500)])
    assert [record["event"] for record in silences(rig)] == ["raised", "cleared"]


@pytest.mark.parametrize(("bad", "share"), [(-127, 0.3), (b'{"cut', 0.1), ({"a": None}, 0.8)])
def test_occasional_bad_readings_and_habitual_nulls_raise_nothing(bad, share):
    rig = one(field="a")
    values = mixed(bad, share, 3000)
    play(rig, [value if isinstance(value, bytes | dict) else {"a": value} for value in values])
    assert silences(rig) == []


def test_a_short_burst_of_bad_readings_on_a_fast_sensor_raises_nothing():
    rig = one()
    play(rig, TEMPERATURES + mixed(-127, 0.9, 100) + TEMPERATURES * 3, every_s=0.1)
    assert silences(rig) == []


def test_streams_whose_readings_are_dropped_are_no_outage():
    rig = Rig({name: {"topics": [name]} for name in "abc"})
    for value in TEMPERATURES[:50] + mixed(-127, 0.7, 300):
        for name in "abc":
            rig.send(name, value)
        rig.wait(10)
    assert sorted(rig.alarms()) == [(name, "silent", "raised") for name in "abc"]

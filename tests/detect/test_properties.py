"""What detection promises, whatever the plant, the pace and the seed. docs/detection.md lists the same eight."""

import re
from functools import cache

import numpy as np
import pytest

from agent.models.columns import Column
from tests.detect import equipment
from tests.detect.equipment import DAY, HOUR, MINUTE, Fault, Watch, watch
from tests.detect.plants import MONDAY_S
from tests.engine.rig import Rig

# Each gross fault, with its plant and the hours within which it must be caught.
GROSS = {
    "dead": (equipment.freezer, 3),
    "nonstop": (equipment.freezer, 4),
    "short-cycling": (equipment.freezer, 3),
    "hot": (equipment.room, 3),
    "leak": (equipment.water, 3),
    "open": (equipment.gate, 2),
    "clogged": (equipment.pump, 0.5),
    "frozen": (equipment.pump, 1.5),
}
LIVES = [(1, MINUTE), (2, 5 * MINUTE), (3, None)]  # a seed, and a pace
each_fault = pytest.mark.parametrize("name", GROSS)
each_life = pytest.mark.parametrize(("seed", "pace_s"), LIVES)
START_S = 9 * DAY + 13 * HOUR


def settings(name, seed, pace_s):
    """Runs of three minutes need a faster pace than five, and only a repeated reading can show a frozen sensor."""
    fits = not (name == "short-cycling" and pace_s == 5 * MINUTE) and (pace_s or GROSS[name][0] is not equipment.pump)
    return {"seed": seed, "pace_s": pace_s if fits else 90}


@cache
def twice(name, seed, pace_s):
    """A fault of two days, and the same for half a day a week after that."""
    faults = Fault(name, START_S + seed * HOUR, 2 * DAY), Fault(name, START_S + 9 * DAY, 12 * HOUR)
    return faults, watch(GROSS[name][0], 21, faults, **settings(name, seed, pace_s))


def caught(alarms, fault):
    deadline_s = fault.start_s + GROSS[fault.name][1] * HOUR
    return [alarm for alarm in alarms if fault.start_s <= alarm.raised_s <= deadline_s]


@each_fault
@each_life
def test_1_a_fault_that_was_caught_is_caught_again_a_week_later(name, seed, pace_s):
    faults, alarms = twice(name, seed, pace_s)
    assert all(caught(alarms, fault) for fault in faults)


@each_fault
def test_1_a_fault_that_was_missed_in_the_warm_up_is_caught_later(name):
    faults = Fault(name, DAY, 5 * HOUR), Fault(name, START_S + 2 * DAY, 12 * HOUR)
    assert any(faults[1].covers(alarm.raised_s) for alarm in watch(GROSS[name][0], 13, faults, seed=4))


@pytest.mark.parametrize("how", ["adopted", "accepted"])
@pytest.mark.parametrize(("name", "size"), [("hot", 0.5), ("clogged", 0.06)])
@pytest.mark.parametrize("seed", [1, 2])
def test_1_a_milder_form_that_became_normal_hides_no_gross_one(name, size, how, seed):
    mild, gross = Fault(name, START_S, 4 * DAY, size), Fault(name, START_S + 11 * DAY, 12 * HOUR, 1.2)
    life = Watch(GROSS[name][0], 22, [mild, gross], seed)
    if how == "accepted":
        assert life.until(mild.start_s + 20 * HOUR)
        life.accept()
    assert caught(life.until(), gross)


@each_fault
@each_life
def test_2_a_gross_fault_stays_raised_while_it_lasts(name, seed, pace_s):
    faults, alarms = twice(name, seed, pace_s)
    for fault in faults:
        (alarm,) = caught(alarms, fault)
        assert alarm.cleared_s >= fault.end_s
        assert alarm.findings[-1].severity != "warning"


@pytest.mark.parametrize(("name", "size"), [("hot", 0.5), ("clogged", 0.055)])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_2_a_mild_and_steady_change_is_adopted_but_not_within_a_day(name, size, seed):
    (alarm,) = watch(GROSS[name][0], 16, [Fault(name, START_S, 99 * DAY, size)], seed)
    assert alarm.reason == "adopted"
    assert alarm.cleared_s - alarm.raised_s >= DAY


@each_fault
@each_life
def test_3_the_return_to_normal_raises_nothing_and_the_alarm_clears_soon(name, seed, pace_s):
    faults, alarms = twice(name, seed, pace_s)
    for fault in faults:
        assert not [alarm for alarm in alarms if fault.end_s <= alarm.raised_s < fault.end_s + 2 * DAY]
        assert all(alarm.cleared_s < fault.end_s + 4 * HOUR for alarm in alarms if fault.covers(alarm.raised_s))
    assert {alarm.reason for alarm in alarms} == {"recovered"}


@pytest.mark.parametrize("added", ["twin", "weather", "switch"])
@each_fault
def test_4_adding_a_signal_never_hides_a_fault(name, added):
    def wider(rng, t, faults):
        columns, series = GROSS[name][0](rng, t, faults)
        more = {
            "twin": ([Column(f"{c.name} 2", c.unit, labels=c.labels) for c in columns], series),
            "weather": ([Column("outside")], [(5 * equipment.wander(rng, t, 9 * HOUR)).round(2)]),
            "switch": ([Column("lamp", labels=[False, True])], [equipment.uses(rng, t, 4, (20, 90)) * 1.0]),
        }[added]
        return columns + more[0], series + more[1]

    fault = Fault(name, START_S, 8 * HOUR)
    assert caught(watch(wider, 10, [fault], seed=5), fault)


@pytest.mark.parametrize("seed", [1, 2])
def test_4_the_first_use_of_another_signal_does_not_interrupt_a_fault(seed):
    fault = Fault("hot", 6 * DAY, 12 * HOUR)

    def with_heater(rng, t, faults):
        columns, series = equipment.room(rng, t, faults)
        watts = 2 + 0.1 * equipment.wander(rng, t, HOUR) + 900 * (t > fault.start_s + 5 * MINUTE)
        return [*columns, Column("heater", "W")], [*series, watts.round(2)]

    assert caught(watch(with_heater, 7, [fault], seed), fault)


@pytest.mark.parametrize("code", [-127, 65535, -999.9])
@pytest.mark.parametrize("first_row", [20, 1000])
def test_5_error_codes_teach_nothing_and_a_lasting_one_is_one_silent_alarm_that_names_it(code, first_row):
    rig = Rig({"pump": {"topics": ["plant/pump"]}})

    def play(rows, is_code):
        for row in range(rows):
            rig.elapsed_s += 1
            readings = next(rig.rows) | ({"flow": code} if is_code(row) else {})
            rig.engine.receive([rig.message("plant/pump", readings)])
        rig.drain()

    play(2000, lambda row: first_row <= row < first_row + 400 and row % 10 == 0)
    assert (rig.alarms(), rig.status()["counters"]["error_codes"]) == ([], 40)
    play(1800, lambda row: row < 1500)
    assert rig.alarms() == [("pump", "silent", "raised"), ("pump", "silent", "cleared")]
    assert str(code) in rig.records[0]["text"]
    rig.pump(60, flow=15)
    assert (rig.records[-1]["kind"], rig.records[-1]["signal"]) == ("deviation", "flow")


@pytest.mark.parametrize("name", ["dead", "hot", "leak", "clogged"])
@pytest.mark.parametrize("seed", [1, 2])
def test_5_glitches_raise_nothing_and_hide_nothing(name, seed):
    fault, rng = Fault(name, START_S, 8 * HOUR), np.random.default_rng(seed)
    life = Watch(GROSS[name][0], 10, [fault], seed)
    rows = rng.choice(life.t.searchsorted(START_S), 40, replace=False)
    life.values[rows, rng.integers(0, len(life.columns), 40)] = rng.choice([-3000, 850, 4e6], 40)
    assert life.until() == caught(life.alarms, fault) != []


@pytest.mark.parametrize("plant", ["kitchen", "freezer", "water", "gate", "fan", "room"])
@each_life
def test_6_what_is_brief_and_keeps_recurring_alarms_twice_at_most(plant, seed, pace_s):
    assert len(watch(getattr(equipment, plant), 28, seed=seed + 10, pace_s=pace_s)) <= (plant != "room") * 2


@each_life
def test_6_a_brief_habit_that_begins_late_alarms_twice_at_most(seed, pace_s):
    habit = [Fault("hot", START_S + day * DAY + (day * seed % 5) * HOUR, 30 * MINUTE, 2) for day in range(12)]
    assert 1 <= len(watch(equipment.room, 22, habit, seed, pace_s)) <= 2


@pytest.mark.parametrize("first_day", [0.1, 1, 3, 5])
@each_life
def test_6_first_use_in_a_young_stream_raises_nothing(first_day, seed, pace_s):
    assert watch(equipment.kitchen, 8, [Fault("unplugged", 0, first_day * DAY)], seed, pace_s) == []


@pytest.mark.parametrize("name", ["dead", "short-cycling", "open"])
def test_7_the_pace_changes_no_duration_or_cycle_alarm(name):
    fault, signals = Fault(name, 5 * DAY + 9 * HOUR, 10 * HOUR), slice(-1, None)
    lives = [watch(GROSS[name][0], 6, [fault], 6, pace_s, signals) for pace_s in (1, MINUTE, None)]
    (first,), *others = lives
    assert first.kind == ("cycle" if name == "short-cycling" else "duration")
    for (alarm,) in others:
        assert alarm.kind == first.kind
        assert (alarm.raised_s, alarm.cleared_s) == pytest.approx((first.raised_s, first.cleared_s), abs=15 * MINUTE)


@each_fault
@each_life
def test_8_one_fault_is_one_alarm_whose_reading_is_beyond_its_limit(name, seed, pace_s):
    faults, alarms = twice(name, seed, pace_s)
    for fault in faults:
        (alarm,) = [alarm for alarm in alarms if fault.covers(alarm.raised_s)]
        assert abs(alarm.findings[0].since - MONDAY_S - fault.start_s) < 4 * HOUR
        assert (alarm.findings[0].limit is None) == (name == "open" or alarm.kind == "stuck")
        for finding in [finding for finding in alarm.findings if finding.limit is not None]:
            assert (finding.observed - finding.limit) * (finding.limit - finding.expected) > 0


@pytest.mark.parametrize("seed", range(4))
def test_8_the_quoted_rule_gives_the_expected_value(seed):
    life = Watch(equipment.pump, 3, [Fault("clogged", 2.5 * DAY, HOUR)], seed)
    (alarm,) = life.until()
    finding, row = alarm.findings[0], life.values[life.t.searchsorted(alarm.raised_s)]
    formula = re.sub("[·−]", lambda sign: "*" if sign[0] == "·" else "-", finding.rule.partition("≈")[2])
    readings = {column.name: value for column, value in zip(life.columns, row, strict=True)}
    assert finding.observed == readings[finding.signal]
    assert eval(formula, readings) == pytest.approx(finding.expected, abs=abs(finding.observed - finding.expected) / 10)

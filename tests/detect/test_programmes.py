"""Machines whose runs have stages, and timers that are moved."""

import numpy as np
import pytest

from agent.models.columns import Column
from tests.detect.equipment import DAY, HOUR, MINUTE, Fault, Watch, during, wander, watch

WASH = [(20, 2000, 0.01), (60, 85, 0.5), (10, 430, 0.1), (10, 3, 0)]  # minutes, watts and their scatter
DISHES = [(12, 45, 0.05), (15, 2000, 0.01), (60, 55, 0.05), (12, 2000, 0.01)]


def machine(stages, starts_s):
    def plant(rng, t, faults):
        watts, noise = 0.0 * t, rng.normal(size=len(t)).clip(-1.9, 1.9)
        for start_s in starts_s:
            for minutes, level, scatter in stages:
                watts += (t >= start_s) * (t < start_s + minutes * MINUTE) * level * (1 + scatter * noise)
                start_s += minutes * MINUTE
        return [Column("power", "W")], [watts.round()]

    return plant


def test_no_single_stage_of_a_programme_moves_the_threshold_of_running():
    starts_s = [day * DAY + hours * HOUR for day, hours in [(1, 9), (3, 10.45), (6, 17.7), (8, 9), (10, 16.45)]]
    life, thresholds = Watch(machine(WASH, starts_s), 13), []
    for time_s in range(2 * DAY, 13 * DAY, 6 * HOUR):
        life.until(time_s + MINUTE)
        thresholds.append(life.detector.switches.on[0])
    assert 20 < min(thresholds) == max(thresholds) < 60


def test_starts_are_counted_anew_once_a_gentler_programme_has_lowered_the_threshold():
    def washer(rng, t, faults):
        hot = machine([(90, 2000, 0.01)], [day * DAY + (8 + day * 5 % 11) * HOUR for day in range(20)])
        cold = machine([(90, 85, 0.5)], [day * DAY + (8 + day * 5 % 11) * HOUR for day in range(20, 30)])
        columns, (watts,) = hot(rng, t, faults)
        return columns, [watts + cold(rng, t, faults)[1][0]]

    life = Watch(washer, 30, pace_s=20)
    assert "cycle" not in [alarm.kind for alarm in life.until()]
    assert life.detector.switches.on[0] < 60
    assert life.detector.armed["cycle"] == ["power"]


def test_a_brief_heater_shows_that_a_machine_runs_at_several_levels():
    starts_s = [day * DAY + (8 + day * 5 % 11) * HOUR for day in range(22)]
    life = Watch(machine([*DISHES, (50, 55, 0.05)], starts_s), 22)
    assert not life.until()
    assert list(life.detector.load.limits < np.inf) == [True, False]


def test_two_uses_at_one_hour_are_no_timetable():
    starts_s = [day * DAY + hours * HOUR for day, hours in [(0, 9), (5, 10), (6, 10), (9, 18), (11, 17)]]
    assert not watch(machine([(100, 2000, 0.01)], starts_s), 13)


@pytest.mark.parametrize("moved_s", [-HOUR, 30 * MINUTE, HOUR])
@pytest.mark.parametrize("day", [30, 38, 46])
def test_a_timer_that_is_moved_as_by_summer_time_raises_nothing_and_stays_watched(moved_s, day):
    def dosing(rng, t, faults):
        is_on = ((t - moved_s * (t > 24 * DAY)) % (12 * HOUR) // (15 * MINUTE) == 24) & (during(faults, "off", t) == 0)
        return [Column("pump", "W")], [(is_on * (900 + 9 * wander(rng, t, MINUTE))).round()]

    (alarm,) = watch(dosing, day + 2, [Fault("off", day * DAY, DAY)], pace_s=5 * MINUTE)
    assert "overdue" in alarm.text
    assert day * DAY + 6 * HOUR < alarm.raised_s < day * DAY + 10 * HOUR

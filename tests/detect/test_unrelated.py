"""Signals that nothing explains: they only seem related while they drift together, and are watched for noise alone."""

import numpy as np
import pytest

from agent.models.columns import Column
from tests.detect.equipment import DAY, HOUR, MINUTE, Fault, Watch, during, kitchen, wander, watch
from tests.detect.plants import MONDAY_S


def cellar(rng, t, faults):
    """Faults: loose (the probe's contact), and flushed, in which cold air pours in and the cellar soon recovers."""
    air = 12 + 0.5 * wander(rng, t, 5 * HOUR) + 1.5 * wander(rng, t, 2 * DAY) + rng.normal(0, 0.02, len(t))
    air += during(faults, "loose", t) * rng.normal(size=len(t))
    air -= during(faults, "flushed", t) * np.abs(t / (10 * MINUTE) % 2 - 1)
    return [Column("air", "°C")], [air.round(2)]


def rooms(rng, t, faults):
    airs = [20 + np.sin(t * 2 * np.pi / DAY + rng.uniform(0, 2)) + 0.5 * wander(rng, t, 4 * HOUR) for _ in range(3)]
    return [Column(name, "°C") for name in "abc"], [(air + rng.normal(0, 0.02, len(t))).round(2) for air in airs]


def weather(rng, t, faults):
    air = 20 + 2 * np.sin(t * 2 * np.pi / DAY) + 0.5 * wander(rng, t, 4 * HOUR)
    series = air, 90 - 2 * air + 3 * wander(rng, t, 3 * HOUR), 1010 + 6 * wander(rng, t, DAY)
    columns = [Column("air", "°C"), Column("humidity", "%"), Column("pressure", "hPa")]
    return columns, [(each + rng.normal(0, 0.03, len(t))).round(2) for each in series]


def machine(load):
    """Faults: clogged, and fouling, which sets in over ten minutes."""

    def plant(rng, t, faults):
        series = np.outer([1500, 40, 600], load(rng, t)) * rng.normal(1, 0.003, (3, len(t)))
        fouling = np.minimum(np.cumsum(during(faults, "fouling", t)) * t[1] / (10 * MINUTE), 1)
        series[1] *= 1 - 0.4 * (during(faults, "clogged", t) + fouling)
        return [Column("speed", "rpm"), Column("flow", "l/min"), Column("power", "W")], list(series)

    return plant


def deviation_check(life, signal):
    (check,) = [each for each in life.detector.checks(signal, life.detector.last_s) if each.kind == "deviation"]
    return check


def slow(rng, t):
    return 1 + 0.2 * np.sin(t * 2 * np.pi / (4 * HOUR))


def restless(rng, t):
    return slow(rng, t) + rng.normal(0, 0.02, len(t))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("pace_s", [3, 20, MINUTE])
@pytest.mark.parametrize("plant", [rooms, weather])
def test_slow_drifts_that_happen_to_fit_each_other_raise_nothing_in_the_first_night(plant, pace_s, seed):
    assert not watch(plant, 1.2, seed=seed, pace_s=pace_s)


@pytest.mark.parametrize(
    ("load", "name", "start_h"), [(slow, "clogged", 2), (restless, "fouling", 2), (slow, "fouling", 11)]
)
def test_a_young_relation_shows_a_jump_at_once_and_a_drift_after_shared_steps_or_swings(load, name, start_h):
    fault = Fault(name, start_h * HOUR, HOUR)
    (alarm,) = watch(machine(load), (start_h + 0.5) / 24, [fault], pace_s=2)
    assert (alarm.kind, alarm.findings[0].signal) == ("deviation", "flow")
    assert fault.start_s <= alarm.raised_s < fault.start_s + 10 * MINUTE


def test_explain_says_that_only_jumps_count_so_far():
    life = Watch(machine(slow), 0.5, pace_s=2)
    for hours, words in (2, "alone jumps by"), (11, "off by"):
        life.until(hours * HOUR)
        assert words in deviation_check(life, 1).text


@pytest.mark.parametrize("seed", [3, 4])
def test_rules_that_only_follow_a_fast_sensor_s_drift_do_not_explain_it(seed):
    assert "deviation" not in [alarm.kind for alarm in watch(cellar, 21, seed=seed, pace_s=10)]


@pytest.mark.parametrize(("pace_s", "seed"), [(5, 1), (20, 0), (20, 1)])
def test_a_kettle_that_is_read_every_few_seconds_raises_nothing(pace_s, seed):
    assert not watch(kitchen, 21, seed=seed, pace_s=pace_s)


@pytest.mark.parametrize("pace_s", [MINUTE, 5 * MINUTE])
def test_a_loose_probe_is_called_erratic_each_time_for_as_long_as_it_is_loose(pace_s):
    faults = [Fault("loose", day * DAY, 20 * HOUR, 1.5) for day in (15, 22)]
    alarms = watch(cellar, 25, faults, pace_s=pace_s)
    assert [alarm.kind for alarm in alarms] == ["deviation"] * 2
    for alarm, fault in zip(alarms, faults, strict=True):
        assert "erratic" in alarm.text
        assert fault.start_s < alarm.raised_s < fault.start_s + 50 * pace_s
        assert alarm.findings[0].since - MONDAY_S == pytest.approx(fault.start_s, abs=10 * pace_s)
        assert fault.end_s < alarm.cleared_s < fault.end_s + 4 * HOUR


def test_large_steps_that_keep_their_direction_are_not_erratic():
    alarms = watch(cellar, 16, [Fault("flushed", 15 * DAY, 2 * HOUR, 6)])
    assert not [alarm for alarm in alarms if "erratic" in alarm.text]


def test_explain_says_what_noise_it_would_take():
    life = Watch(cellar, 15)
    life.until()
    check = deviation_check(life, 0)
    assert not check.armed
    step = float(check.text.partition("by about ")[2].split()[0])
    for times, alarms in (0.5, 0), (2, 1):  # the mean step of white noise is 1.13 of its standard deviation
        assert len(watch(cellar, 16, [Fault("loose", 15 * DAY, 3 * HOUR, times * step)])) == alarms


def test_noise_that_was_accepted_raises_nothing_again_but_far_more_does():
    faults = [Fault("loose", day * DAY, 10 * HOUR, size) for day, size in [(15, 0.5), (17, 0.5), (19, 3)]]
    life = Watch(cellar, 20, faults)
    life.until(15 * DAY + 3 * HOUR)
    life.accept()
    assert [alarm.raised_s // DAY for alarm in life.until()] == [15, 19]


@pytest.mark.parametrize(("full_circle", "watched"), [(360, None), (400, ["upper", "lower"])])
def test_vanes_that_fill_the_compass_are_not_compared_and_other_twins_are(full_circle, watched):
    def mast(rng, t, faults):
        wind = 180 + 60 * wander(rng, t, 8 * HOUR) + 360 * (t / DAY - 1).clip(0, 1)
        vanes = [(wind + offset + rng.normal(0, 0.3, len(t))) % 360 * full_circle / 360 for offset in (0, 2)]
        return [Column("upper"), Column("lower")], vanes

    run = Watch(mast, 21, seed=2, pace_s=2 * MINUTE)
    run.until()
    assert run.detector.armed.get("deviation") == watched


@pytest.mark.parametrize("seed", range(3))
def test_a_gas_meter_is_not_erratic_when_the_heating_season_begins(seed):
    def gas(rng, t, faults):
        burner = np.where(t < 40 * DAY, 500, 6000) * rng.random(len(t))
        return [Column("gas", "W")], [(burner * (rng.random(len(t)) < 0.5)).round()]

    assert not [alarm.text for alarm in watch(gas, 44, seed=seed, pace_s=HOUR) if "erratic" in alarm.text]

"""Equipment beyond thermostats and timers: what follows the sun, keeps a shop's hours, or has a weekly routine."""

import msgpack
import numpy as np
import pytest

from agent import config
from agent.detect import Detector
from agent.models.columns import Column
from tests.detect.equipment import DAY, HOUR, MINUTE, Fault, Watch, during, uses, wander, watch

SEEDS = range(3)


def between(t, start_h, end_h):
    return (t % DAY >= start_h * HOUR) & (t % DAY < end_h * HOUR)


def solar(rng, t, faults):
    """Clear days and overcast ones. Fault: tripped."""
    sun = np.maximum(np.sin((t % DAY / HOUR - 6) * np.pi / 12), 0) * between(t, 6, 18)
    sky = (0.65 + 0.25 * wander(rng, t, DAY) + 0.1 * wander(rng, t, 20 * MINUTE)).clip(0.15, 1)
    return [Column("solar", "W")], [(4000 * sun * sky * (during(faults, "tripped", t) == 0)).round()]


def shop(rng, t, faults):
    """Its lights are on from 08:00 to 18:00, but never on a Monday. Faults: off, on, and dim (a circuit is lost)."""
    is_on = between(t, 8, 18) & (t // DAY % 7 > 0) & (during(faults, "off", t) == 0) | (during(faults, "on", t) > 0)
    watts = (1800 + 15 * wander(rng, t, 10 * MINUTE)) * (1 - during(faults, "dim", t))
    return [Column("lights", "W")], [(is_on * watts).round()]


def oven(rng, t, faults):
    """Its element cycles as it likes, but only from 03:00 to 09:00. Fault: on."""
    bakes = between(t, 3, 9) | (during(faults, "on", t) > 0)
    return [Column("oven", "kW")], [12.0 * (bakes & (wander(rng, t, 6 * MINUTE) > 0.2))]


@pytest.mark.parametrize("seed", SEEDS)
def test_an_inverter_that_makes_nothing_is_missed_by_the_afternoon_and_an_overcast_day_is_not(seed):
    (alarm,) = watch(solar, 34, [Fault("tripped", 30 * DAY, 2 * DAY)], seed=seed, pace_s=5 * MINUTE)
    assert 30 * DAY < alarm.raised_s < 30 * DAY + 15 * HOUR
    assert 32 * DAY < alarm.cleared_s < 32.5 * DAY


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault("off", 30 * DAY, DAY), "overdue"),
        (Fault("on", 35 * DAY + 9 * HOUR, 6 * HOUR), "it never was on this day of the week."),
    ],
)
def test_a_closed_day_is_learned_and_watched(fault, words):
    (alarm,) = watch(shop, 37, [fault], pace_s=5 * MINUTE)
    assert fault.covers(alarm.raised_s)
    assert words in alarm.text


def test_a_run_that_is_skipped_again_and_again_stops_being_due():
    days = [24, 29, 37, 39, 44, 46]
    alarms = watch(shop, 48, [Fault("off", day * DAY, DAY) for day in days], pace_s=5 * MINUTE)
    assert [alarm.raised_s // DAY for alarm in alarms] == days[:3]


def test_a_second_alarm_does_not_claim_that_it_has_never_happened():
    faults = [Fault("on", day * DAY + 21 * HOUR, 5 * HOUR) for day in (22, 30)]
    first, second = watch(shop, 32, faults, pace_s=5 * MINUTE)
    assert "in 3 weeks it never" in first.text
    assert "in 4 weeks, earlier alarms aside, it never" in second.text


def submeter(rng, t, faults):
    """Whole watt-hours a minute, of a small fridge and a daily wash. Faults: lamp, which draws 25 W, and hunting."""
    watts = 80 * (t % (2 * HOUR) < 30 * MINUTE) + 2000 * between(t, 10, 10.5) + 25 * during(faults, "lamp", t)
    watts += 150 * during(faults, "hunting", t) * (t % (8 * MINUTE) < 3 * MINUTE)
    return [Column("laundry", "Wh")], [np.diff((watts.cumsum() / 60).round(), prepend=0)]


@pytest.mark.parametrize(("fault", "kinds"), [("lamp", []), ("hunting", ["cycle"])])
def test_the_pulses_of_a_coarse_counter_are_no_starts(fault, kinds):
    assert [alarm.kind for alarm in watch(submeter, 15, [Fault(fault, 14 * DAY, 8 * HOUR)])] == kinds


@pytest.mark.parametrize("seed", SEEDS)
def test_what_cycles_only_in_its_hours_is_noticed_outside_them(seed):
    fault = Fault("on", 20 * DAY + 20 * HOUR, 4 * HOUR)
    (alarm,) = watch(oven, 22, [fault], seed=seed)
    assert fault.covers(alarm.raised_s)
    assert "out of hours" in alarm.text


@pytest.mark.parametrize("pace_s", [MINUTE, 5 * MINUTE])
def test_running_low_is_one_alarm_through_the_nights_until_it_runs_well(pace_s):
    fault = Fault("dim", 22 * DAY + 10 * HOUR, 2 * DAY + 2 * HOUR, 0.6)
    (alarm,) = watch(shop, 26, [fault], pace_s=pace_s)
    assert alarm.text.startswith("lights has been running low for 45 min, at ")
    assert alarm.raised_s < fault.start_s + HOUR
    assert fault.end_s < alarm.cleared_s < fault.end_s + HOUR


def test_a_low_that_was_accepted_raises_nothing_again_but_a_lower_one_does():
    faults = [Fault("dim", 22 * DAY, DAY, 0.35), Fault("dim", 24 * DAY, DAY, 0.35), Fault("dim", 26 * DAY, DAY, 0.55)]
    life = Watch(shop, 27, faults)
    life.until(22.5 * DAY)
    life.accept()
    assert [alarm.raised_s // DAY for alarm in life.until()] == [22, 26]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_meter_that_no_longer_comes_down_is_caught_however_its_nights_vary(seed):
    def building(rng, t, faults):
        opens = (t % DAY / HOUR - 6 + 2 * wander(rng, t, DAY).clip(-1, 1)) % 24 < 17
        flow = opens * (400 + 100 * wander(rng, t, HOUR)).clip(150) + 900 * uses(rng, t, 10, (5, 20))
        return [Column("flow", "l/h")], [
            (flow + (120 + 5 * wander(rng, t, 3 * MINUTE)) * during(faults, "leak", t)).round()
        ]

    fault = Fault("leak", 33 * DAY, 3 * DAY)
    (alarm,) = watch(building, 38, [fault], seed=seed, pace_s=5 * MINUTE)
    assert fault.start_s < alarm.raised_s < fault.start_s + 1.5 * DAY


def test_one_step_of_a_coarse_sensor_is_no_change_of_level_but_several_are():
    def cellar(rng, t, faults):
        degrees = 17.3 + 0.25 * np.sin(t * 2 * np.pi / DAY) + during(faults, "warm", t)
        return [Column("cellar", "°C")], [degrees.round()]

    faults = [Fault("warm", 20 * DAY, DAY, 0.8), Fault("warm", 24 * DAY, DAY, 5)]
    alarms = watch(cellar, 26, faults, pace_s=10 * MINUTE)
    assert [alarm.raised_s // DAY for alarm in alarms if alarm.kind == "duration"] == [24]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_long_stop_of_what_runs_at_any_level_is_caught(seed):
    def fan(rng, t, faults):
        speed = (50 + 25 * wander(rng, t, 12 * HOUR)).clip(12, 90) + wander(rng, t, 2 * MINUTE)
        is_off = uses(rng, t, 1, (5, 25)) | (during(faults, "stopped", t) > 0)
        return [Column("speed", "%")], [(speed * ~is_off).round(1)]

    fault = Fault("stopped", 25 * DAY, 10 * HOUR)
    (alarm,) = watch(fan, 27, [fault], seed=seed)
    assert fault.start_s < alarm.raised_s < fault.start_s + 5 * HOUR


def cylinder(rng, t, faults):
    """Hot water, with a purge at 70 °C each Monday. Fault: hot."""
    purge = 10 * (t // DAY % 7 == 0) * between(t, 1, 6)
    degrees = 57.5 + 2.5 * np.sin(t * 2 * np.pi / (3 * HOUR)) + 0.1 * wander(rng, t, 10 * MINUTE)
    return [Column("water", "°C")], [(degrees + purge + during(faults, "hot", t)).round(1)]


def test_a_weekly_purge_does_not_make_scalding_water_a_mild_change():
    fault = Fault("hot", 45 * DAY, 4 * DAY, 29)
    *_, alarm = watch(cylinder, 50, [fault], pace_s=5 * MINUTE)
    assert fault.start_s < alarm.raised_s < fault.start_s + 2 * HOUR
    assert (alarm.cleared_s > fault.end_s, alarm.reason) == (True, "recovered")


@pytest.mark.parametrize(
    ("days", "alarmed"),
    [((12, 19, 26, 33, 40, 47), 3), ((10, 20, 30, 40), 3), ((12, 17, 28, 35, 44), 5)],
    ids=["weekly", "a batch", "uneven"],
)
def test_a_routine_alarms_three_times_and_hides_nothing_worse(days, alarmed):
    def pool(rng, t, faults):
        degrees = 28 + 0.1 * wander(rng, t, HOUR) + during(faults, "warm", t)
        return [Column("pool", "°C")], [degrees.round(2)]

    warm_days = [Fault("warm", day * DAY, 20 * HOUR, 3) for day in days]
    alarms = watch(pool, 53, [*warm_days, Fault("warm", 51 * DAY, 20 * HOUR, 6)], pace_s=5 * MINUTE)
    assert [alarm.raised_s // DAY for alarm in alarms] == [*days[:alarmed], 51]
    assert alarms[-1].raised_s < 51 * DAY + HOUR


def test_a_weekly_stop_does_not_hide_half_the_flow():
    def circulation(rng, t, faults):
        is_stopped = (t // DAY % 7 == 1) & between(t, 6, 6.3)
        flow = np.where(between(t, 5, 22), 138, 108) * (1 + 0.01 * wander(rng, t, 2 * MINUTE))
        return [Column("flow", "m³/h")], [(flow * ~is_stopped * (1 - during(faults, "blocked", t))).round(1)]

    fault = Fault("blocked", 31 * DAY + 9 * HOUR, 8 * HOUR, 0.5)
    *_, alarm = watch(circulation, 33, [fault], pace_s=2 * MINUTE)
    assert fault.start_s < alarm.raised_s < fault.start_s + 2 * HOUR


def test_neither_batching_nor_restarts_change_these_alarms():
    def site(rng, t, faults):
        parts = [plant(rng, t, faults) for plant in (shop, solar)]
        return [columns[0] for columns, _ in parts], [series[0] for _, series in parts]

    faults = [Fault("dim", 22 * DAY + 10 * HOUR, DAY, 0.5), Fault("tripped", 25 * DAY, DAY)]
    whole, life = (Watch(site, 27, faults, pace_s=290) for _ in range(2))
    assert [alarm.findings[0].signal for alarm in whole.until()] == ["lights", "solar"]
    rng = np.random.default_rng(0)
    for time_s in 20 * DAY + np.cumsum(rng.choice([290, 900, 3 * HOUR], 120)):
        life.until(time_s)
        if rng.random() < 0.3:
            states = msgpack.unpackb(msgpack.packb(life.detector.states()))
            life.detector = Detector(life.columns, config.Stream(), "UTC")
            life.detector.restore(states)
    assert [(a.raised_s, a.cleared_s, a.text) for a in life.until()] == [
        (a.raised_s, a.cleared_s, a.text) for a in whole.alarms
    ]


def test_a_steady_level_of_running_that_creeps_up_is_told_and_then_adopted():
    def blower(rng, t, faults):
        mbar = 400 + 6 * wander(rng, t, 3 * HOUR) + 2 * wander(rng, t, MINUTE) + np.interp(t / DAY, (30, 36), (0, 130))
        return [Column("pressure", "mbar")], [(mbar * (t % (6 * HOUR) > 40 * MINUTE)).round()]

    (alarm,) = watch(blower, 40, pace_s=2 * MINUTE)
    assert 30 * DAY < alarm.raised_s < 36 * DAY
    assert ("has been running high for " in alarm.text, alarm.reason) == (True, "adopted")


def test_a_hotter_programme_of_a_machine_with_several_is_no_fault():
    def dishwasher(rng, t, faults):
        heats = t % np.where(t // DAY == 25, 5 * MINUTE, 15 * MINUTE) < 2 * MINUTE
        watts = between(t, 20, 23) * (70 + 3 * wander(rng, t, MINUTE) + 2000 * heats * between(t, 20, 21.5))
        return [Column("power", "W")], [watts.round()]

    assert not watch(dishwasher, 27)


def test_a_night_flow_that_trebles_is_caught_though_the_peaks_are_far_higher():
    def district(rng, t, faults):
        demand = np.interp(t % DAY / HOUR, (0, 5, 7, 10, 17, 19, 23, 24), (2.5, 2.5, 20, 9, 9, 17, 2.5, 2.5))
        flow = demand * (1 + 0.05 * wander(rng, t, HOUR)) + 5 * during(faults, "burst", t)
        return [Column("flow", "m³/h")], [flow.round(2)]

    fault = Fault("burst", 24 * DAY, 3 * DAY)
    (alarm,) = watch(district, 28, [fault], pace_s=15 * MINUTE)
    assert fault.start_s < alarm.raised_s < fault.start_s + 1.5 * DAY


def test_one_low_reading_of_a_slow_sensor_is_no_running_low():
    assert not watch(shop, 24, [Fault("dim", 22 * DAY + 10 * HOUR, HOUR, 0.5)], pace_s=HOUR)


def test_the_first_night_that_an_inverter_reports_through_is_no_stop():
    def inverter(rng, t, faults):
        columns, (watts,) = solar(rng, t, faults)
        return columns, [np.where(between(t, 6, 18) | (t > 30 * DAY), watts, np.nan)]

    assert not watch(inverter, 33, pace_s=2 * MINUTE)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("power_lost", [0, 0.3])
def test_half_the_flow_at_full_speed_is_caught_even_if_the_power_falls_with_it(seed, power_lost):
    def circulation(rng, t, faults):
        speed = np.where(between(t, 6, 22), 46.0, 36.0) * (t % (3 * DAY) > 20 * MINUTE)
        blocked, noise = during(faults, "blocked", t), 1 + 0.01 * rng.normal(size=(2, len(t)))
        flow, power = 3 * speed * (1 - 0.4 * blocked), 8 * (speed / 46) ** 3 * (1 - power_lost * blocked)
        columns = [Column("speed", "Hz"), Column("flow", "m³/h"), Column("power", "kW")]
        return columns, [speed, (flow * noise[0]).round(1), (power * noise[1]).round(2)]

    fault = Fault("blocked", 22 * DAY + 9 * HOUR, 8 * HOUR)
    (alarm,) = [a for a in watch(circulation, 24, [fault], seed=seed, pace_s=2 * MINUTE) if a.raised_s > 7 * DAY]
    assert (alarm.kind, alarm.findings[0].signal) == ("deviation", "flow")
    assert fault.start_s < alarm.raised_s < fault.start_s + 1.5 * HOUR
    assert fault.end_s < alarm.cleared_s < fault.end_s + 2 * HOUR

"""The monitors that count in time: duration, cycle and the timetable."""

import re

import msgpack
import numpy as np
import pytest

from agent import config
from agent.detect import Detector
from agent.models.columns import Column
from tests.detect import equipment
from tests.detect.equipment import DAY, HOUR, MINUTE, Fault, Watch, during, watch
from tests.detect.plants import MONDAY_S


def test_a_thaw_says_how_warm_for_how_long_and_what_is_usual():
    (alarm,) = watch(equipment.freezer, 36, [Fault("dead", 35.5 * DAY, DAY)], signals=slice(1))
    assert alarm.kind == "duration"
    assert re.fullmatch(
        r"freezer has been above -1\d\S* °C for \d+ (min|h) and reads -\S+ °C; "
        r"in 5 weeks it never stayed there for more than \d+ min\.",
        alarm.text,
    )
    assert [finding.severity for finding in alarm.findings][-1] == "critical"


def test_a_gate_left_open_is_told_by_its_label():
    (alarm,) = watch(equipment.gate, 15, [Fault("open", 14 * DAY, 8 * HOUR)], pace_s=None)
    assert (alarm.kind, alarm.findings[0].observed) == ("duration", "open")
    assert alarm.text.startswith("gate has been open for ")


def test_short_cycling_counts_the_starts():
    (alarm,) = watch(equipment.freezer, 15, [Fault("short-cycling", 14 * DAY, 8 * HOUR)], pace_s=30)
    assert alarm.kind == "cycle"
    assert re.match(r"power has started \d+ times in ", alarm.text)


def test_eras_from_before_it_came_into_use_put_no_limit_under_the_usual():
    life = Watch(equipment.freezer, 25)
    life.until()
    cycle = life.detector.cycle
    cycle.history.maxima[7:] *= 0
    cycle.refresh()
    (share, starts, _), (usual_share, usual_starts) = cycle.limits[:, -1, -2], cycle.usual[:, -2]
    assert usual_share < share < 1
    assert 96 * usual_starts < starts < np.inf


def test_too_many_starts_clear_soon_after_the_repair_though_the_day_is_busy():
    def compressor(rng, t, faults):
        spells = during(faults, "leak", t) > 0, t > 20 * DAY, t % DAY // HOUR == 17
        every = np.select(spells, [25 * MINUTE, 60 * MINUTE, 12 * MINUTE], 4 * HOUR)
        return [Column("power", "W")], [(t % every < 2 * MINUTE) * 2000.0]

    leak = Fault("leak", 18 * DAY, 2 * DAY)
    *_, alarm = watch(compressor, 21, [leak])
    assert leak.end_s < alarm.cleared_s < leak.end_s + 5 * HOUR


@pytest.mark.parametrize("seed", range(3))
def test_a_share_of_running_that_creeps_up_over_days_is_caught(seed):
    def compressor(rng, t, faults):
        share = 0.2 + 0.015 * equipment.wander(rng, t, 6 * HOUR) + 0.04 * np.maximum(t / DAY - 20, 0)
        return [Column("power", "W")], [(t % HOUR < share * HOUR) * 900.0]

    alarm, *_ = watch(compressor, 30, seed=seed)
    assert 20 * DAY < alarm.raised_s < 28 * DAY
    assert (alarm.kind, "% of the time" in alarm.text) == ("cycle", True)


@pytest.mark.parametrize("pace_s", [MINUTE, None])
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (Fault("off", 16 * DAY, 15 * HOUR), "overdue: it has not been running, as it usually is between "),
        (Fault("on", 16 * DAY + 23 * HOUR, 5 * HOUR), "fan has been running out of hours for "),
        (Fault("on", 19 * DAY + 7 * HOUR, 11 * HOUR), "at weekends"),
    ],
)
def test_a_timetable_is_learned_by_hour_and_weekday(fault, words, pace_s):
    (alarm,) = watch(equipment.fan, 24, [fault], pace_s=pace_s)
    assert (alarm.kind, words in alarm.text) == ("pattern", True)
    assert fault.covers(alarm.raised_s)
    assert fault.end_s <= alarm.cleared_s <= fault.end_s + 75 * MINUTE


def test_running_out_of_hours_with_pauses_is_one_alarm():
    runs = [Fault("on", 16 * DAY + 23 * HOUR + k * 70 * MINUTE, 35 * MINUTE) for k in range(5)]
    (alarm,) = watch(equipment.fan, 18, runs)
    assert alarm.cleared_s > runs[-1].end_s


def test_a_brief_run_that_is_missed_twice_in_a_day_clears_when_it_comes():
    def sprinkler(rng, t, faults):
        is_on = np.isin(t % DAY // (20 * MINUTE), (18, 33, 42)) & (during(faults, "off", t) == 0)
        return [Column("power", "W")], [is_on * 300.0]

    skipped = [Fault("off", 16 * DAY + hour * HOUR, HOUR) for hour in (6, 14)]
    alarms = watch(sprinkler, 19, skipped)
    assert [alarm.kind for alarm in alarms] == ["pattern"] * 2
    assert alarms[-1].cleared_s < 17.5 * DAY


@pytest.mark.parametrize("seed", range(3))
def test_the_noise_of_a_weekend_at_rest_is_no_switching(seed):
    def line(rng, t, faults):
        works = (t % DAY // HOUR >= 7) & (t % DAY // HOUR < 16) & (t // DAY % 7 < 5)
        return [Column("pressure", "bar")], [(7 * works + 0.02 * (rng.random(len(t)) < 0.2)).round(2)]

    life = Watch(line, 14, seed=seed, pace_s=2 * MINUTE)
    assert not life.until()
    assert life.detector.switches.on[0] > 1


@pytest.mark.parametrize(("share", "alarms"), [(0.35, 0), (0.1, 1)])
def test_mild_weather_may_halve_the_running_of_a_heater(share, alarms):
    def heater(rng, t, faults):
        shares = np.where(t < 20 * DAY, 0.88 + 0.02 * equipment.wander(rng, t, DAY), share)
        return [Column("power", "W")], [(t % (10 * MINUTE) < shares * 10 * MINUTE) * 900.0]

    life = Watch(heater, 23)
    life.until()
    assert len(life.detector.cycle.episodes.open) == alarms


@pytest.mark.parametrize("seed", range(3))
def test_a_room_that_cools_through_the_autumn_alarms_once_for_each_fall_and_is_still_watched(seed):
    def autumn(rng, t, faults):
        columns, (air, _) = equipment.room(rng, t, faults)
        return columns[:1], [(air - np.interp(t / DAY, (24, 28, 36, 41), (0, 2.6, 2.6, 7))).round(2)]

    *seasonal, hot = watch(autumn, 52, [Fault("hot", 51 * DAY, DAY, 3)], seed=seed, pace_s=10 * MINUTE)
    assert [alarm.reason for alarm in seasonal if alarm.raised_s > 36 * DAY] == ["adopted"]
    assert hot.raised_s > 51 * DAY


def test_fgri_describes_a_timetable_by_the_clock():
    life = Watch(equipment.fan, 35, pace_s=5 * MINUTE)
    life.until()
    texts = [rule["text"] for rule in life.detector.descriptive.rules()]
    assert "IF the time is between 07:00 and 18:00 AND it is a weekday THEN fan is above 0 W" in texts
    assert all("THEN fan" in text for text in texts)


@pytest.mark.parametrize(("idle_days", "pace_s"), [(0, 1), (2, 30), (3, 60), (5, 60)])
@pytest.mark.parametrize("seed", range(3))
def test_a_machine_installed_at_midnight_raises_nothing_when_it_first_starts_at_six(seed, idle_days, pace_s):
    def machine(rng, t, faults):
        speed = (
            (t >= idle_days * DAY)
            * (t % DAY >= 6 * HOUR)
            * (t % DAY < 15 * HOUR)
            * (1400 + 100 * equipment.wander(rng, t, 5 * MINUTE))
        )
        heat = np.convolve(speed / 40, np.exp(-np.arange(0, 4000, pace_s) / 900) * pace_s / 900)[: len(t)]
        air = 18 + 0.3 * equipment.wander(rng, t, HOUR)
        truth = speed, (speed / 1000) ** 3 + 0.02, air + heat, air, speed / 700 + 0.05
        noises = 3.0 * (speed > 0), 0.005, 0.05, 0.05, 0.01
        series = [(x + noise * rng.normal(size=len(t))).round(2) for x, noise in zip(truth, noises, strict=True)]
        return [Column(name) for name in ("speed", "power", "bearing", "air", "vibration")], series

    assert watch(machine, 0.4 + 2 * idle_days, seed=seed, pace_s=pace_s) == []


@pytest.mark.parametrize("seed", range(2))
def test_a_fault_stays_raised_through_the_nights_in_which_its_machine_rests(seed):
    fault = Fault("clogged", 10.5 * DAY, 3 * DAY)
    (alarm,) = watch(equipment.shifts, 15, [fault], seed)
    assert alarm.raised_s < fault.start_s + HOUR
    assert fault.end_s < alarm.cleared_s < fault.end_s + HOUR


@pytest.mark.parametrize("seed", range(2))
def test_earlier_dips_do_not_hide_a_deeper_one_that_lasts(seed):
    def machine(rng, t, faults):
        dips = sum(35 * np.exp(-(((t / DAY - day) / 0.5) ** 4)) for day in (5, 17, 31))
        degrees = 90 + 1.5 * equipment.wander(rng, t, 3 * HOUR) - dips - 65 * equipment.during(faults, "cold", t)
        return [Column("machine")], [degrees.round(1)]

    fault = Fault("cold", 40.3 * DAY, 2 * DAY)
    alarm = watch(machine, 44, [fault], seed, 5 * MINUTE)[-1]
    assert fault.start_s < alarm.raised_s < fault.start_s + 1.5 * DAY
    assert alarm.cleared_s >= fault.end_s


def test_a_total_and_a_battery_are_no_creeping_faults():
    assert watch(equipment.meter, 70, pace_s=10 * MINUTE) == []


def test_time_and_variety_arm_each_check():
    life, unused = Watch(equipment.freezer, 4), Watch(equipment.kitchen, 4, [Fault("unplugged", 0, 9 * DAY)])
    life.until(DAY)
    assert not {"duration", "cycle"} & set(life.detector.armed)
    assert life.detector.progress == pytest.approx(0.5, abs=0.01)
    life.until()
    assert (life.detector.armed["duration"], life.detector.armed["cycle"]) == (["freezer", "power"], ["power"])
    unused.until()
    assert unused.detector.armed == {}


@pytest.mark.parametrize("seed", range(2))
def test_neither_batching_nor_restarts_change_an_alarm_in_time(seed):
    def site(rng, t, faults):
        parts = [plant(rng, t, faults) for plant in (equipment.freezer, equipment.gate, equipment.fan)]
        return [column for part in parts for column in part[0]], [series for part in parts for series in part[1]]

    names = "short-cycling", "open", "off", "dead"
    faults = [Fault(name, (7 + k) * DAY + 5 * HOUR, 7 * HOUR) for k, name in enumerate(names)]
    whole, life = (Watch(site, 11, faults, seed, pace_s=110) for _ in range(2))
    assert {alarm.kind for alarm in whole.until()} >= {"duration", "cycle", "pattern"}
    rng = np.random.default_rng(seed)
    for time_s in np.cumsum(rng.choice([110, 900, 3 * HOUR], 300)):
        if time_s <= life.t[-1]:
            life.until(time_s)
        if rng.random() < 0.2:
            states = msgpack.unpackb(msgpack.packb(life.detector.states()))
            life.detector = Detector(life.columns, config.Stream(), "UTC")
            life.detector.restore(states)
    assert [(a.kind, a.raised_s, a.cleared_s, a.text) for a in life.until()] == [
        (a.kind, a.raised_s, a.cleared_s, a.text) for a in whole.alarms
    ]


@pytest.mark.parametrize("step_s", [-2 * DAY, -HOUR, 5 * HOUR, 400 * DAY])
def test_a_clock_that_is_set_raises_nothing_and_the_watch_goes_on(step_s):
    fault = Fault("dead", 12 * DAY, 8 * HOUR)
    life = Watch(equipment.freezer, 13, [fault])
    times = MONDAY_S + life.t + step_s * (life.t > 245 * HOUR)
    life.values[life.t == 245 * HOUR] = np.nan  # as the aligner says when the clock has jumped
    changes = life.detector.observe(life.values, life.fresh, times).changes
    assert fault.covers(life.t[changes[0].row])


def test_power_cuts_do_not_turn_standby_into_running():
    def cold_room(rng, t, faults):
        watts = 1750 + 6000 * (t % HOUR < 15 * MINUTE) + 20 * rng.normal(size=len(t))
        return [Column("power", "W")], [watts.round() * (during(faults, "cut", t) == 0)]

    cuts = [Fault("cut", 12 * DAY + (hour + 0.5) * HOUR, 4 * MINUTE) for hour in range(7)]
    life = Watch(cold_room, 14, cuts)
    assert life.until(12.6 * DAY) == []
    assert life.detector.switches.on[0] > 1750

import numpy as np
import pytest

from agent.models.columns import Column
from tests.detect.equipment import DAY, HOUR, MINUTE, Fault, watch
from tests.detect.plants import AIR, MONDAY_S, PUMP, accept, detector, feed, pump, story


def test_a_signal_that_freezes_is_stuck_until_it_moves_every_time():
    values = pump(3000)
    for start in 1000, 2000:
        values[start : start + 200, AIR] = 20.01
    changes = feed(detector(), values).changes
    assert story(changes) == [("stuck", ["air"]), ("stuck", "recovered")] * 2
    assert [change.row for change in changes] == [1015, 1200, 2015, 2200]
    assert changes[0].finding.since == MONDAY_S + 1000
    text = "air has read exactly 20.01 for 15 s, 16 readings in a row; it normally changes with every reading."
    assert changes[0].finding.text == text


def test_a_frozen_logger_is_one_alarm_that_names_every_signal():
    values = pump(1300)
    values[1000:1100] = values[1000]
    changes = feed(detector(), values).changes
    assert story(changes) == [("stuck", [column.name for column in PUMP]), ("stuck", "recovered")]


def test_a_signal_that_is_often_flat_is_not_stuck():
    values = np.repeat(np.random.default_rng(0).integers(18, 23, 80), 30).astype(float)[:, None]
    values[2000:2300] = 20
    assert not feed(detector([Column("setpoint")], warmup=1500), values).changes


def test_a_sensor_that_rests_at_the_end_of_its_range_is_not_stuck():
    t = np.arange(3000)
    humidity = 85 + 10 * np.sin(t / 20) + np.random.default_rng(0).normal(0, 1, 3000)
    humidity = np.minimum(humidity + 30 * np.exp(-(((t - 2000) / 100) ** 2)), 100)[:, None]
    assert (humidity == 100).sum() > 100
    assert "stuck" not in [change.kind for change in feed(detector([Column("humidity")]), humidity).changes]


def test_a_held_value_is_no_repeated_reading():
    values = pump(1500)
    fresh = np.ones(values.shape, bool)
    values[1000:, AIR], fresh[1001:, AIR] = 20.01, False
    assert not feed(detector(), values, fresh=fresh).changes


def test_a_stuck_signal_that_is_accepted_may_rest():
    values, watcher = pump(3000), detector()
    values[1000:2500, AIR] = 20.01
    assert story(feed(watcher, values[:1100]).changes) == [("stuck", ["air"])]
    accept(watcher)
    assert not feed(watcher, values[1100:]).changes


def test_a_coarse_sensor_on_something_that_cools_overnight_is_not_stuck():
    hours = np.arange(4 * 720) / 30 % 24
    working = 60 + 8 * np.sin(hours * 9) * (hours < 9)
    degrees = np.where(hours < 9, working, 17 + 43 * np.exp(-(hours - 9) / 0.4) + 6 * np.exp(-(hours - 9) / 7))
    changes = feed(detector([Column("oil")], warmup=None), degrees.round()[:, None], period_s=120).changes
    assert changes == []


@pytest.mark.parametrize(("step", "alarms"), [(0.1, 1), (2.0, 3)])
def test_a_coarse_sensor_that_lingers_and_moves_on_by_one_step_is_no_fault_next_time(step, alarms):
    def panel(rng, t, faults):
        volts = 33 + 0.1 * np.cumsum(rng.choice([-1, 0, 1], len(t), p=[0.45, 0.1, 0.45]))
        for fault in faults:
            first, *_, last = np.flatnonzero(fault.covers(t))
            volts[last + 1 :] += volts[first] + step - volts[last + 1]
            volts[first : last + 1] = volts[first]
        return [Column("voltage", "V")], [volts.round(1)]

    flats = [Fault("flat", day * DAY, 2 * HOUR) for day in (3, 5, 7)]
    assert [alarm.kind for alarm in watch(panel, 8, flats, pace_s=5 * MINUTE)] == ["stuck"] * alarms


def test_a_frozen_sensor_that_then_sends_only_its_heartbeat_is_caught_in_hours():
    rng, frozen_s = np.random.default_rng(0), 10 * DAY
    t = np.append(np.arange(0, frozen_s, 5 * MINUTE), np.arange(frozen_s, 11 * DAY, 30 * MINUTE))
    values = np.where(t < frozen_s, 20 + rng.normal(0, 0.5, len(t)), 20.1).round(2)[:, None]
    watcher = detector([Column("air", "°C")], warmup=None)
    raised = watcher.observe(values, values == values, MONDAY_S + t).changes[0]
    assert (raised.kind, raised.time - MONDAY_S - frozen_s) == ("stuck", 3 * HOUR)

import numpy as np
import pytest

from tests.detect.plants import AIR, FLOW, POWER, PRESSURE, accept, detector, feed, pump, story


def test_a_gross_fault_is_not_learned_however_many_times_it_outlasts_the_warmup():
    values = pump(5500)
    values[400:5000, FLOW] += 20
    verdicts = feed(detector(), values)
    assert story(verdicts.changes) == [("deviation", ["flow"]), ("deviation", "recovered")]
    assert (values - verdicts.expected)[4900:5000, FLOW].mean() == pytest.approx(20, abs=0.5)


def test_a_small_steady_change_is_adopted_and_its_return_raises_nothing():
    values = pump(30_000)
    values[2000:25_000, AIR] += 0.9
    assert story(feed(detector(), values).changes) == [("deviation", ["air"]), ("deviation", "adopted")]


@pytest.mark.parametrize("warmup", [None, 300])
def test_a_known_relation_may_extend_into_a_new_region_unless_a_set_warmup_was_to_show_all(warmup):
    t = np.arange(6000)
    speed = 1 + 0.2 * np.sin(t / 7) + 0.1 * np.sin(t / 3.1) + np.clip((t - 2000) / 200, 0, 0.5) * (t < 5000)
    watcher = detector(warmup=warmup)
    changes = feed(watcher, pump(6000, speed=speed)).changes
    assert bool(changes) == bool(warmup)
    assert all(2000 < change.row < 5100 for change in changes)
    assert not watcher.findings


@pytest.mark.parametrize("wait", [5, 200])
def test_after_accept_both_levels_are_normal_and_the_limits_stay_tight(wait):
    values, watcher = pump(4000), detector()
    values[1000:2000, FLOW] += 20
    values[2500:3000, FLOW] += 20
    values[3500:, PRESSURE] += 0.5
    assert story(feed(watcher, values[: 1000 + wait]).changes) == [("deviation", ["flow"])]
    accept(watcher)
    assert not watcher.findings
    verdicts = feed(watcher, values[1000 + wait :])
    assert story(verdicts.changes) == [("deviation", ["pressure"])]
    assert verdicts.changes[0].row >= 3500
    assert np.abs(verdicts.expected - values[1000 + wait :])[100:700, FLOW].mean() < 0.5


@pytest.mark.parametrize("change", ["gain", "noise", "several"])
def test_accept_covers_changes_that_are_no_plain_offset(change):
    values, watcher = pump(4000), detector()
    changed = values[1000:3000]
    if change == "gain":
        changed[:, POWER] *= 1.6
    elif change == "noise":
        changed[:, FLOW] += np.random.default_rng(0).normal(0, 3, len(changed))
    else:
        changed += [0, -12, 1, 0, 4]
    assert feed(watcher, values[:1100]).changes
    accept(watcher)
    assert not feed(watcher, values[1100:]).changes


def test_accept_without_an_alarm_changes_nothing():
    values, watcher = pump(1200), detector()
    feed(watcher, values[:1000])
    before = watcher.states()
    accept(watcher)
    assert watcher.states() == before


def test_a_frozen_detector_watches_but_learns_and_adopts_nothing_until_resumed():
    values, watcher = pump(30_000), detector()
    values[2000:, AIR] += 0.75
    feed(watcher, values[:1000])
    watcher.freeze(True)
    rules = watcher.predictive_rules(), watcher.descriptive.rules()
    assert story(feed(watcher, values[1000:25_000]).changes) == [("deviation", ["air"])]
    assert (watcher.predictive_rules(), watcher.descriptive.rules()) == rules
    watcher.freeze(False)
    assert story(feed(watcher, values[25_000:]).changes) == [("deviation", "adopted")]

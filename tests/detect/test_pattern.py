import numpy as np

from agent.models.columns import Column
from tests.detect.plants import DOOR, MONDAY_S, accept, detector, door, feed, story

LAMP = 1


def kinds(changes):
    return [(change.kind, change.reason) for change in changes]


def test_a_broken_rule_raises_once_quotes_the_rule_and_clears():
    values = door(4000)
    values[3000:3500, LAMP] = 0
    raised, cleared = feed(detector(DOOR), values).changes
    assert (raised.kind, cleared.reason) == ("pattern", "recovered")
    assert 3000 < raised.row < 3060 and 3500 < cleared.row < 3600
    assert raised.finding.signal == "lamp"
    assert (raised.finding.observed, raised.finding.rule) == ("off", "IF door is open THEN lamp is on")
    assert raised.finding.since == MONDAY_S + 3000 + values[3000:, 0].argmax()


def test_a_rule_may_fail_as_often_as_it_always_did_but_not_far_more():
    values, chance = door(22_000), np.random.default_rng(1).random(22_000)
    fails = chance < np.where(np.arange(22_000) < 21_000, 0.01, 0.4)
    values[fails, LAMP] = 1 - values[fails, LAMP]
    changes = feed(detector(DOOR), values).changes
    assert kinds(changes) == [("pattern", "")]
    assert 21_000 < changes[0].row < 21_200


def test_a_rule_that_has_always_failed_in_bursts_raises_nothing():
    values = door(30_000)
    for start in range(200, 30_000, 1500):
        values[start : start + 14, LAMP] = 1 - values[start : start + 14, LAMP]
    assert not feed(detector(DOOR, warmup=4000), values).changes


def test_a_rule_that_always_fails_stays_raised_however_long_it_outlasts_its_history():
    values = door(14_000)
    values[1500:10_000, LAMP] = 1 - values[1500:10_000, LAMP]
    changes = feed(detector(DOOR), values).changes
    assert story(changes) == [("pattern", ["lamp", "door"]), ("pattern", "recovered")]
    assert changes[-1].row > 10_000


def test_accept_ends_it():
    values, watcher = door(6000), detector(DOOR)
    values[3000:5000, LAMP] = 0
    assert feed(watcher, values[:3100]).changes
    accept(watcher)
    assert not feed(watcher, values[3100:]).changes


def test_a_faulty_sensor_raises_no_second_alarm_for_the_rules_it_breaks():
    values = door(4000)
    watts = 5 + 60 * values[:, LAMP] + np.random.default_rng(0).normal(0, 1, 4000)
    watts[3000:3300] += 60
    changes = feed(detector([*DOOR, Column("watts")]), np.c_[values, watts]).changes
    assert story(changes) == [("deviation", ["watts"]), ("deviation", "recovered")]


def test_the_descriptive_rules_follow_a_lasting_change_while_its_alarm_stands_and_it_is_caught_again():
    values, watcher = door(9000), detector(DOOR)
    for broken in slice(2000, 3500), slice(8500, 9000):
        values[broken, 1] = 1 - values[broken, 1]
    feed(watcher, values[:3500])
    assert list(watcher.findings) == ["pattern"]
    texts = [rule["text"] for rule in watcher.descriptive.rules()]
    assert texts and all(("door is open" in text) == ("lamp is off" in text) for text in texts), texts
    feed(watcher, values[3500:8500])
    assert not watcher.findings
    feed(watcher, values[8500:])
    assert list(watcher.findings) == ["pattern"]

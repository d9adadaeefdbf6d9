from dataclasses import replace

import msgpack
import numpy as np
import pytest

from agent import config
from agent.models.columns import Column
from tests.detect.plants import AIR, DOOR, FLOW, MONDAY_S, POWER, PUMP, accept, detector, door, feed, pump, story


def eventful():
    values = np.c_[pump(3000), door(3000)]
    values[np.random.default_rng(0).random(values.shape) < 0.01] = np.nan
    values[800:1000, FLOW] += 20
    values[900:950, AIR] += 6
    values[1300:1400, AIR] = 20.01
    values[2300:2500, -1] = 0
    return values


@pytest.mark.parametrize("seed", range(3))
def test_neither_batching_nor_restarts_change_a_verdict(seed):
    values, rng = eventful(), np.random.default_rng(seed)
    whole = feed(detector(PUMP + DOOR), values)
    assert {change.kind for change in whole.changes} == {"deviation", "stuck", "pattern"}
    watcher, parts = detector(PUMP + DOOR), []
    while watcher.rows < len(values):
        parts.append(feed(watcher, values[watcher.rows : watcher.rows + rng.choice([1, 1, 2, 7, 50])]))
        if rng.random() < 0.2:
            state, findings = msgpack.unpackb(msgpack.packb(watcher.states())), watcher.findings
            watcher = detector(PUMP + DOOR)
            watcher.restore(state)
            assert watcher.findings == findings
    for index in range(3):
        np.testing.assert_allclose(np.concatenate([part[index] for part in parts]), whole[index], rtol=1e-6)
    changes = [change for part in parts for change in part.changes]
    assert [(change.row, change.finding and change.finding.text, change.reason) for change in changes] == [
        (change.row, change.finding and change.finding.text, change.reason) for change in whole.changes
    ]


def test_nothing_is_raised_during_the_warmup_and_watching_starts_at_its_last_row():
    values, watcher = pump(700), detector(warmup=605)
    values[595:, FLOW] += 30
    verdicts = feed(watcher, values[:605])
    assert not verdicts.changes and np.isnan(verdicts.score).all()
    assert watcher.progress == 1
    assert feed(watcher, values[605:]).changes[0].row == 605


@pytest.mark.parametrize(("period_s", "rows"), [(0.1, 6000), (1, 600), (60, 600), (3600, 48)])
def test_the_default_warmup_takes_both_time_and_rows_and_two_days_at_most(period_s, rows):
    watcher, values = detector(warmup=None), pump(2 * rows)
    feed(watcher, values[: rows - 1], period_s)
    assert watcher.progress < 1
    feed(watcher, values[rows - 1 : round(1.1 * rows)], period_s)
    assert watcher.progress == 1


def test_a_clock_jump_raises_nothing_and_does_not_restart_the_warmup():
    values, watcher = pump(2000), detector(warmup=None)
    times = np.arange(2000.0) + np.repeat([0, MONDAY_S, MONDAY_S - 7200, 1e15], [100, 900, 500, 500])
    assert not watcher.observe(values, values == values, times).changes
    assert watcher.progress == 1


def test_a_new_signal_warms_up_while_the_others_stay_watched():
    values, watcher = pump(2000), detector(PUMP[1:])
    values[1020:1060, FLOW] += 20
    values[1900:, 0] += 500
    feed(watcher, values[:1000, 1:])
    watcher = watcher.reshaped(PUMP, [None, 0, 1, 2, 3], watcher.settings)
    assert watcher.progress == 1
    assert story(feed(watcher, values[1000:]).changes) == [
        ("deviation", ["flow"]),
        ("deviation", "recovered"),
        ("deviation", ["speed"]),
    ]


def test_an_alarm_survives_a_reordering_and_ends_with_its_signal():
    values, watcher = pump(1400), detector()
    values[1000:, POWER] += 500
    feed(watcher, values[:1100])
    order = [4, 3, 2, 1, 0]
    watcher = watcher.reshaped([PUMP[j] for j in order], order, config.Stream(warmup=300, sensitivity=0.8))
    assert not feed(watcher, values[1100:1200, order]).changes
    assert watcher.findings["deviation"].signal == "power"
    watcher = watcher.reshaped(PUMP[:3], [4, 3, 2], watcher.settings)
    assert story(feed(watcher, values[1200:, :3]).changes) == [("deviation", "recovered")]


@pytest.mark.parametrize("kind", ["deviation", "stuck", "pattern"])
@pytest.mark.parametrize("edit", ["context", "removed"])
def test_an_alarm_ends_when_its_signal_leaves_the_watch(kind, edit):
    columns, values = PUMP + DOOR, np.c_[pump(2600), door(2600)]
    signal = 6 if kind == "pattern" else AIR
    values[2300:, signal] = {"deviation": values[2300:, AIR] + 3, "stuck": 20.01, "pattern": 0}[kind]
    watcher = detector(columns)
    feed(watcher, values[:2400])
    assert list(watcher.findings) == [kind]
    kept = [j for j in range(7) if j != signal or edit == "context"]
    edited = [replace(columns[j], watched=j != signal) for j in kept]
    watcher = watcher.reshaped(edited, kept, watcher.settings)
    assert story(feed(watcher, values[2400:2405, kept]).changes) == [(kind, "recovered")]


def test_there_are_no_predictive_rules_before_anything_is_learned():
    watcher = detector()
    feed(watcher, pump(3))
    assert watcher.predictive_rules() == {column.name: [] for column in PUMP}
    feed(watcher, pump(100))
    assert all(watcher.predictive_rules().values())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(12))
def test_odd_streams_give_well_formed_changes(seed):
    rng = np.random.default_rng(seed)
    columns = [Column(f"s{j}", labels=["a", "b"] if rng.random() < 0.25 else None) for j in range(rng.integers(1, 6))]
    watcher, raised = detector(columns, warmup=int(rng.choice([1, 50, 300])), sensitivity=rng.choice([1, 10])), set()
    for _ in range(25):
        shape = rng.integers(1, 200), len(columns)
        values = rng.normal(size=shape) * rng.choice([0, 1, 1, 1, 1e-12, 1e200, np.nan], len(columns))
        values = np.where([column.categorical for column in columns], values > 0, values)
        for change in feed(watcher, values, fresh=rng.random(shape) < 0.9).changes:
            if change.finding:
                raised.add(change.kind)
                assert "nan" not in change.finding.text and np.isfinite(change.finding.since)
            else:
                raised.remove(change.kind)
        assert raised == set(watcher.findings)
        if rng.random() < 0.1:
            accept(watcher)
            raised.clear()


@pytest.mark.parametrize("preset", ["paper-global", "paper-local"])
def test_the_paper_s_learner_can_be_the_source_of_the_evidence(preset):
    values = pump(900)[:, :3]
    values[850:, FLOW] += 40
    changes = feed(detector(PUMP[:3], warmup=800, tsk=config.Tsk(preset=preset)), values).changes
    assert story(changes)[0] == ("deviation", ["flow"])

"""What both models promise, whatever their preset."""

import json

import msgpack
import numpy as np
import pytest

from agent.models import FGRI, TSK, fgri, tsk
from agent.models.columns import Column

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = [Column("speed"), Column("mode", labels=["eco", "boost"]), Column("noise"), Column("flow")]


@pytest.fixture(params=[f"tsk {name}" for name in tsk.PRESETS] + [f"fgri {name}" for name in fgri.PRESETS])
def make(request):
    kind, preset = request.param.split()
    if kind == "tsk":
        return lambda: TSK(3, tsk.PRESETS[preset], COLUMNS[:3], COLUMNS[3])
    return lambda: FGRI(COLUMNS, fgri.PRESETS[preset])


def plant(rows, seed=0):
    rng = np.random.default_rng(seed)
    speed, mode, noise = rng.uniform(0, 10, rows), rng.integers(2, size=rows), rng.normal(size=rows)
    table = np.column_stack([speed, mode, noise, speed * (1 + 3 * mode) + 20 * mode + rng.normal(0, 0.1, rows)])
    table[rng.random(table.shape) < 0.01] = np.nan
    return table


def learn(model, table):
    return model.learn(table[:, :3], table[:, 3]) if isinstance(model, TSK) else model.learn(table)


def packed(model):
    return msgpack.packb(model.state())


def test_an_untrained_model_answers(make):
    model = make()
    learn(model, plant(0))
    assert all(not rule["if"] for rule in model.rules())
    if isinstance(model, TSK):
        assert model.predict(plant(5)[:, :3]).tolist() == [0] * 5


def test_rules_are_learned_and_are_plain_json(make):
    model = make()
    learn(model, plant(1500))
    rules = json.loads(json.dumps(model.rules(), allow_nan=False))
    assert any(rule["text"].startswith("IF") and "mode" in rule["text"] and "flow" in rule["text"] for rule in rules)


def test_asking_changes_nothing_and_learning_leaves_the_rows_alone(make):
    model, table = make(), plant(600)
    learn(model, table)
    assert np.array_equal(table, plant(600), equal_nan=True)
    before = packed(model)
    model.rules()
    if isinstance(model, TSK):
        model.predict(table[:, :3])
    assert packed(model) == before


def test_neither_splitting_the_rows_nor_saving_between_them_changes_the_result(make):
    whole, pieces, table = make(), make(), plant(1500)
    expected, results = learn(whole, table), []
    for part in np.split(table, [1, 2, 3, 77, 78, 500, 1100]):
        results.append(learn(pieces, part))
        pieces = type(pieces).from_state(msgpack.unpackb(packed(pieces)))
    assert pieces.rules() == whole.rules()
    if isinstance(whole, TSK):
        np.testing.assert_allclose(np.concatenate(results), expected, atol=1e-9)


def test_the_state_does_not_grow_with_the_rows(make):
    model = make()
    learn(model, plant(500))
    size = len(packed(model))
    learn(model, plant(4500, seed=1))
    assert len(packed(model)) < 1.02 * size


def test_rows_of_the_wrong_width_are_refused_and_nothing_is_learned(make):
    model = make()
    before = packed(model)
    with pytest.raises(ValueError, match="shape"):
        model.learn(np.ones((5, 7)), np.ones(5)) if isinstance(model, TSK) else model.learn(np.ones((5, 7)))
    assert packed(model) == before

"""What holds for FGRI on any data: determinism, state, limits and sound rules."""

import json
import tracemalloc

import msgpack
import numpy as np
import pytest

from agent.models.columns import Column
from agent.models.fgri import FGRI, PRESETS, Settings
from agent.models.fgri.grid import Grid
from agent.models.fgri.terms import as_rows, cover, tally
from agent.models.fgri.window import dependence

pytestmark = pytest.mark.filterwarnings("error")


def awkward(rng, n, d):
    """Related signals of every kind that sensors send, with gaps, wild values and a change half way."""
    cause = np.sin(np.arange(n) / rng.choice([0.7, 9, 150])) + 0.3 * rng.normal(size=n)
    columns, X = [], np.empty((n, d))
    for j in range(d):
        x = cause * np.where(np.arange(n) < n // 2, 1, rng.choice([-1, 1])) + rng.choice([0.01, 0.5]) * rng.normal(
            size=n
        )
        count = int(rng.choice([2, 5, 100]))
        kinds = [x, x.round(), x.clip(0), 1e30 * x, 1e-30 * x, 1e9 + x, np.arange(n), 0 * x, np.nan * x]
        categorical = rng.random() < 0.3
        X[:, j] = (count * (x + 2) / 4).clip(0, count - 1).round() if categorical else kinds[rng.integers(len(kinds))]
        if not categorical and rng.random() < 0.3:
            X[rng.integers(n, size=9), j] = rng.choice([np.inf, -np.inf, 1e300, 9e36, -9e36], 9)
        X[rng.random(n) < rng.choice([0, 0, 0.1, 0.9]), j] = np.nan
        columns.append(Column(f"s{j}", labels=[f"v{k}" for k in range(count)] if categorical else None))
    return columns, X


def chain(rng, n, d):
    """Each odd signal follows the even one before it."""
    X = rng.normal(size=(n, d))
    X[:, 1::2] = X[:, ::2] + 0.1 * X[:, 1::2]
    return [Column(f"s{j}") for j in range(d)], X


def through_msgpack(state):
    return msgpack.unpackb(msgpack.packb(state))


@pytest.mark.parametrize("seed", range(24))
def test_any_data_gives_sound_rules_however_it_is_split_and_wherever_it_is_saved(seed):
    rng = np.random.default_rng(seed)
    columns, X = awkward(rng, 3500, int(rng.integers(1, 10)))
    settings = Settings(
        preset="default" if seed % 4 else "paper",
        max_rules=int(rng.choice([1, 200])),
        max_head_terms=int(rng.integers(1, 5)),
        max_body_terms=int(rng.integers(1, 7)),
    )
    whole, pieces = FGRI(columns, settings), FGRI(columns, settings)
    whole.learn(X)
    for part in np.split(X, np.sort(rng.integers(len(X), size=12))):
        pieces.learn(part)
        pieces.rules()
        pieces = FGRI.from_state(through_msgpack(pieces.state()))
    assert pieces.state() == whole.state()

    rules = json.loads(json.dumps(whole.rules(), allow_nan=False))
    assert len({rule["id"] for rule in rules}) == len(rules) <= settings.max_rules
    for rule in rules:
        terms = rule["if"] + rule["then"]
        assert 1 <= len(rule["if"]) <= settings.max_body_terms
        assert 1 <= len(rule["then"]) <= settings.max_head_terms
        assert len({term["signal"] for term in terms}) == len(terms)
        assert all("equals" in term or (term["low"], term["high"]) != (None, None) for term in terms)
        assert all(0 <= rule[name] <= 1 for name in ("precision", "recall", "fpr", "f1", "support"))


@pytest.mark.parametrize("seed", range(6))
def test_bit_sets_count_the_same_rows_as_comparing_values(seed):
    rng = np.random.default_rng(seed)
    columns, X = awkward(rng, 333, 8)
    grid = Grid(as_rows(X), np.array([column.categorical for column in columns]))
    terms = np.concatenate([grid.equalities(), grid.tails()])
    rules = terms[rng.integers(len(terms), size=(200, 2, 2))]
    assert grid.table(rules)[0].any()
    assert (grid.table(rules) == tally(*cover(grid.in_units(rules), as_rows(X)))).all()


def test_dependence_is_high_only_between_two_slow_signals():
    X = np.random.default_rng(0).normal(size=(2048, 3))
    X[:, :2] = X[:64, :2].repeat(32, axis=0)
    memory = dependence(as_rows(X))
    assert 10 < memory[0, 1] < 40
    assert memory[0, 2] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("preset", PRESETS)
def test_an_untrained_model_answers(preset):
    model = FGRI([Column("a"), Column("b")], PRESETS[preset])
    model.learn(np.empty((0, 2)))
    assert (model.rules(), model.revision, len(model.reliable())) == ([], 0, 0)


def test_reliable_rules_restore_into_those_of_a_fresh_model():
    columns, X = chain(np.random.default_rng(0), 3000, 2)
    X[:, 1] = X[:, 0] > 0
    model, restored = FGRI(columns), FGRI(columns).reliable()
    model.learn(X)
    restored.restore(through_msgpack(model.reliable().state()))
    assert restored.check(X)[0].any()
    assert np.array_equal(restored.check(X[::-1] * [1, -1]), model.reliable().check(X[::-1] * [1, -1]))


def test_reshaping_keeps_the_rules_of_remaining_signals_and_learns_new_ones():
    columns, X = chain(np.random.default_rng(0), 5000, 6)
    old = FGRI(columns[:4])
    old.learn(X[:4000, :4])
    kept = [(rule["id"], rule["text"]) for rule in old.rules() if "s2" in rule["text"]]
    order = [5, 3, 2, 0, 4]
    new = old.reshaped([columns[j] for j in order], [None, 3, 2, 0, None])
    assert [(rule["id"], rule["text"]) for rule in new.rules()] == kept != []
    assert new.revision != old.revision
    new.learn(X[4000:, order])
    assert any("s4" in rule["text"] and "s5" in rule["text"] for rule in new.rules())


def test_new_settings_keep_only_the_rules_that_they_allow():
    columns, X = chain(np.random.default_rng(0), 3000, 6)
    old = FGRI(columns)
    old.learn(X)
    new = old.reshaped(columns, range(6), Settings(heads=("s0", "s1"), max_body_terms=5))
    assert new.rules() == [rule for rule in old.rules() if "s0" in rule["text"]] != []
    assert len(old.reshaped(columns, range(6), Settings(max_rules=1)).rules()) == 1


@pytest.mark.parametrize(("width", "held_kb", "peak_kb"), [(4, 80, 2_000), (64, 1_000, 12_000)])
def test_memory_is_fixed_and_mining_needs_little_more(width, held_kb, peak_kb):
    columns, X = chain(np.random.default_rng(0), 6000, width)
    model = FGRI(columns)
    at_first = model.nbytes
    tracemalloc.start()
    model.learn(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.nbytes == at_first < held_kb * 1024
    assert peak < peak_kb * 1024


def test_mistakes_are_named_and_nothing_is_learned_from_them():
    model = FGRI([Column("a"), Column("door", labels=["shut", "open"])])
    with pytest.raises(ValueError, match=r"shape \(n, 2\)"):
        model.learn([1, 0])
    for code in -1, 2, 0.5, np.inf:
        with pytest.raises(ValueError, match="door is categorical"):
            model.learn([[1, 0], [1, code]])
    assert model.rows == 0
    with pytest.raises(ValueError, match="rank must be one of"):
        Settings(rank="best")
    with pytest.raises(ValueError, match="at most 256 signals"):
        FGRI([Column(f"s{j}") for j in range(257)])
    with pytest.raises(ValueError, match="another shape"):
        model.restore(FGRI([Column("a")]).state())

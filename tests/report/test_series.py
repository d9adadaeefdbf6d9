"""From rows to the points that a chart gets."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pytest

from agent.engine import Judged
from agent.models.columns import Column
from agent.report.axes import Scale, value_ticks
from agent.report.series import EXPECTED, POINTS_PER_BIN, TIME, VALUE, Series, gather, thin
from agent.report.spool import Spool


def spooled(folder, batches, step):
    """Each batch is its columns and their values. A row's time is its number."""
    spool, done = Spool(folder / "report.html"), 0
    for columns, values in batches:
        for part in (values[start : start + step] for start in range(0, len(values), step)):
            times = done + np.arange(len(part), dtype=float)
            spool.add(Judged("a", columns, times, part, part + 1, part * 0, times, times < 0, []))
            done += len(part)
    return spool


def gathered(spool, name, edges):
    series = Series(np.array(edges, float))
    gather(spool.read({"a"}), {("a", name): series}, spool.spans["a"][1])
    return series


def test_thinning_agrees_with_a_plain_search():
    rng = np.random.default_rng(1)
    points = np.zeros((400, 5))
    points[:, TIME], points[:, VALUE] = np.arange(400), np.where(rng.random(400) < 0.3, np.nan, rng.random(400))
    edges, wanted = np.unique([-1, 399, *rng.integers(400, size=60)]), set()
    for low, high in pairwise(edges):
        rows = list(range(low + 1, high + 1))
        known = sorted((row for row in rows if points[row, VALUE] >= 0), key=lambda row: points[row, VALUE])
        wanted |= set(rows) if len(rows) <= POINTS_PER_BIN else {*known[:1], *known[-1:], high}
    assert thin(rng.permutation(points), edges)[:, TIME].tolist() == sorted(wanted)


def test_a_long_history_shrinks_to_a_bound_and_keeps_every_spike_in_its_place(tmp_path):
    values = np.random.default_rng(1).random((300_000, 1))
    spikes = {7: 50.0, 123_456: -40.0, 299_000: 30.0}
    values[list(spikes), 0] = list(spikes.values())
    series = gathered(spooled(tmp_path, [([Column("x")], values)], 2048), "x", np.linspace(0, 300_000, 500))
    assert len(series.points) <= POINTS_PER_BIN * 501
    found = series.points[np.abs(series.points[:, VALUE]) > 1]
    assert found[:, [TIME, VALUE, EXPECTED]].tolist() == [[row, spike, spike + 1] for row, spike in spikes.items()]
    assert series.mean(150_000, 250_000) == pytest.approx(0.5, abs=0.01)


def test_memory_does_not_grow_with_the_rows(tmp_path):
    batch, peaks = ([Column("x")], np.random.default_rng(1).random((2048, 1))), []
    for batches in 50, 500:
        tracemalloc.start()
        gathered(spooled(tmp_path, [batch] * batches, 2048), "x", np.linspace(0, 2048 * batches, 500))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize("step", [3, 5000])
def test_fine_edges_keep_every_row_however_the_rows_came(tmp_path, step):
    spool = spooled(tmp_path, [([Column("x")], np.arange(20_000.0)[:, None])], step)
    assert gathered(spool, "x", range(8900, 9100)).between(8910, 9089)[:, VALUE].tolist() == list(range(8910, 9090))


def test_categories_keep_their_labels_when_signals_and_labels_join_or_start_afresh(tmp_path):
    early = [Column("valve", labels=["open", True])], np.array([[1], [np.nan], [0]])
    late = [Column("x"), Column("valve", labels=["shut", "open"])], np.array([[5, 0], [5, 1.0]])
    drawn = gathered(spooled(tmp_path, [early, late], 2), "valve", range(5)).as_json(0, [])
    assert [None if value is None else drawn["labels"][value] for value in drawn["values"]] == [
        "true",
        None,
        "open",
        "shut",
        "open",
    ]


@pytest.mark.parametrize("step", [1, -1])
def test_a_signal_that_changes_its_type_is_drawn_as_the_last(tmp_path, step):
    batches = [([Column("x")], np.array([[70.0]])), ([Column("x", labels=["idle"])], np.array([[0.0]]))][::step]
    drawn = gathered(spooled(tmp_path, batches, 1), "x", range(2)).as_json(0, [])
    assert (drawn["values"], drawn["labels"]) == (([0], ["idle"]) if step == 1 else ([70], None))


def test_a_value_holds_between_uneven_rows_but_not_into_a_silence():
    series = Series(np.arange(1000.0))
    series.add(np.array([[time, 1, np.nan, np.nan, 0] for time in (0, 5, 400, 900)]))
    assert series.as_json(0, [])["values"] == [1, 1, 1, 1]
    assert series.as_json(0, [600])["values"] == [1, 1, 1, None, 1]


def test_any_range_gets_a_few_distinct_ticks():
    rng = np.random.default_rng(1)
    for _ in range(300):
        low = rng.normal() * 10.0 ** rng.integers(-6, 9)
        values = value_ticks(Scale.around(low, low + abs(low) * 10 ** rng.uniform(-6, 2)))
        assert 2 <= len({tick.label for tick in values}) == len(values) <= 5

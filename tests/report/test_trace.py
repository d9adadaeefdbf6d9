import numpy as np

from agent.engine import Judged
from agent.models.columns import Column
from agent.report.extremes import extremes
from agent.report.trace import MOST_GROUPS, Trace


def traced(values, step, suspects=None, columns=None):
    trace = Trace()
    columns = columns or [Column(f"s{index}") for index in range(values.shape[1])]
    suspects = suspects or [""] * len(values)
    for start in range(0, len(values), step):
        rows = slice(start, start + step)
        part, times = values[rows], np.arange(len(values), dtype=float)[rows]
        trace.add(Judged("a", columns, times, part, part + 1, part * 0, times, times < 0, suspects[rows]))
    return trace.as_json()


def test_extremes_agree_with_a_plain_search():
    rng = np.random.default_rng(1)
    values = np.where(rng.random((200, 3)) < 0.3, np.nan, rng.random((200, 3)))
    starts = np.unique([0, *rng.integers(200, size=60)])
    found = np.take_along_axis(values, extremes(values, starts), axis=0)
    for index, group in enumerate(np.split(values, starts[1:])):
        for column in range(3):
            known = [value for value in group[:, column] if value == value]
            expected = sorted([min(known), max(known)], key=known.index) if known else [np.nan, np.nan]
            np.testing.assert_array_equal(found[2 * index : 2 * index + 2, column], expected)


def test_a_long_history_shrinks_to_a_bound_and_keeps_every_spike_in_its_place():
    values = np.random.default_rng(1).random((300_000, 2))
    spikes = {7: 50.0, 123_456: -40.0, 299_000: 30.0}
    values[list(spikes), 1] = list(spikes.values())
    recent = traced(values, 2048)["recent"]
    signal = recent["signals"]["s1"]
    assert len(recent["times"]) <= 4 * MOST_GROUPS
    for row, spike in spikes.items():
        at = signal["values"].index(spike)
        assert abs(recent["times"][at] - row) < 600 and signal["expected"][at] == spike + 1


def test_an_alarms_start_is_kept_row_by_row_however_the_rows_came():
    values = np.arange(20_000.0)[:, None]
    suspects = ["s0" if 9000 <= row < 9500 or row >= 19_990 else "" for row in range(len(values))]
    for step in 3, 5000:
        middle, last = (close_up["signals"]["s0"]["values"] for close_up in traced(values, step, suspects)["close_ups"])
        assert middle[:180] == list(range(8910, 9090)) and last == list(range(19_900, 20_000))


def test_categories_come_out_as_their_labels():
    recent = traced(np.array([[1], [np.nan], [0]]), 2, columns=[Column("valve", labels=["open", True])])["recent"]
    assert recent["signals"]["valve"]["values"] == [True, None, "open"]

import json

import msgpack
import pytest

from agent.config import Limits, Signal, Stream
from agent.decode import Decoder, Unreadable
from agent.decode.senml import MAX_NAMES

NOW_S = 1_780_000_000.0


def samples(pack, decoder=None):
    return (decoder or Decoder(Limits())).decode("t", json.dumps(pack).encode(), 0, NOW_S)


def readings(pack, decoder=None):
    return [sample.readings for sample in samples(pack, decoder)]


def test_one_name_with_several_units_is_several_signals_each_at_its_own_time():
    pack = [
        {"bn": "van", "bt": NOW_S, "bu": "%RH", "v": 20},
        {"u": "lon", "v": 24.3},
        {"t": 60, "v": 21},
        {"t": 60, "u": "lon", "v": 24.4},
        {"t": 90, "u": "%EL", "v": 98},
    ]
    assert [(sample.time - NOW_S, sample.readings) for sample in samples(pack)] == [
        (0, {"van (%RH)": 20, "van (lon)": 24.3}),
        (60, {"van (%RH)": 21, "van (lon)": 24.4}),
        (90, {"van (%EL)": 98}),
    ]


def test_a_unit_that_comes_later_renames_nothing_even_after_a_restart():
    decoder, restored = Decoder(Limits()), Decoder(Limits())
    assert readings([{"n": "a", "u": "Cel", "v": 4}], decoder) == [{"a": 4}]
    restored.restore(msgpack.unpackb(msgpack.packb(decoder.state())))
    assert readings([{"n": "a", "u": "%EL", "v": 98}], restored) == [{"a (%EL)": 98}]
    assert readings([{"n": "a", "u": "Cel", "v": 5}], restored) == [{"a": 5}]
    assert readings([{"n": "a", "v": 6}], restored) == [{"a": 6}]


def test_a_field_that_is_named_with_its_unit_is_found_whichever_unit_comes_first():
    decoder = Decoder(Limits(), streams=[Stream(signals={"a": Signal(topic="t", field="a (Cel)")})])
    assert readings([{"n": "a", "u": "Cel", "v": 4}], decoder) == [{"a (Cel)": 4}]


@pytest.mark.parametrize(
    ("pack", "expected"),
    [
        ([{"n": "a", "u": "W", "v": 5, "bs": 100, "s": 7}], {"a": 5, "a (W·s)": 107}),
        ([{"n": "a", "s": 7}, {"n": "a", "v": 5}], {"a": 5, "a (sum)": 7}),
        ([{"n": "a", "u": "W", "s": 7}], {"a": 7}),
    ],
)
def test_a_sum_is_a_signal_of_its_own(pack, expected):
    assert readings(pack) == [expected]


def test_a_value_that_comes_after_sums_is_not_taken_for_one():
    decoder = Decoder(Limits())
    assert readings([{"n": "a", "s": 7}], decoder) + readings([{"n": "a", "v": 5}], decoder) == [
        {"a": 7},
        {"a (value)": 5},
    ]


def test_a_small_time_counts_from_now():
    pack = [{"n": "a", "v": 3}, {"n": "a", "t": NOW_S - 90, "v": 1}, {"bt": -50, "n": "a", "t": -10, "v": 2}]
    assert [(sample.time - NOW_S, sample.readings["a"]) for sample in samples(pack)] == [(-90, 1), (-60, 2), (0, 3)]


@pytest.mark.parametrize("text", ["007", "on", "21.5", "unknown"])
def test_a_string_value_stays_text(text):
    assert readings([{"n": "a", "vs": text}]) == [{"a": text}]


@pytest.mark.parametrize("version", [5, 10, 26])
def test_a_known_version_is_read(version):
    assert readings([{"bver": version, "n": "a", "v": 1}]) == [{"a": 1}]


@pytest.mark.parametrize("version", [11, 42, "10", None])
def test_an_unknown_version_is_refused(version):
    with pytest.raises(Unreadable, match="version"):
        samples([{"bver": version, "n": "a", "v": 1}])


def test_endless_new_names_are_remembered_within_a_limit():
    decoder = Decoder(Limits())
    for start in range(0, 2 * MAX_NAMES, 1000):
        samples([{"n": f"n{start + n}", "u": "V", "v": 1} for n in range(1000)], decoder)
    assert len(decoder.state()["quantities"]) == MAX_NAMES

import pytest

from agent.config import Config, Fleet, Signal, Stream
from agent.errors import UsageError
from agent.replay import wiring
from agent.replay.table.values import Field


def fields(*names):
    return [Field(name, numeric=True) for name in names]


def places(columns, device=None, **streams):
    wired = wiring.with_config(Config(id="pi", streams=streams), fields(*columns), device)
    return {wired.fields[i].name: (topic, path) for topic, paths in wired.topics.items() for path, i in paths.items()}


def test_a_column_finds_its_signal_by_name_field_topic_or_entity():
    signals = {
        "power": Signal(topic="em/0"),
        "flow": Signal(topic="tele/b", field="DS18B20.Temperature"),
        "level": Signal(topic="tank/level"),
        "outside": Signal(topic="ha/sensor/garden/state"),
        "return_temp": Signal(topic="tele/b", field="t2"),
    }
    columns = "power", "DS18B20.Temperature", "tank/level", "sensor.garden", "sensor.return_temp"
    found = places([*columns, "spare"], boiler=Stream(signals=signals), pump=Stream(topics=("plant/pump",)))
    assert found == {column: (s.topic, s.field) for column, s in zip(columns, signals.values(), strict=True)}


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (Stream(topics=("plant/pump",)), {"flow": ("plant/pump", "flow")}),
        (Stream(topics=("home/temp",)), {"temp": ("home/temp", "")}),
        (Stream(topics=("home/a", "home/b")), {"a/t": ("home/a", "t"), "b": ("home/b", "")}),
        (Stream(topics=("home/+",)), {"a/t": ("home/a", "t"), "b/t": ("home/b", "t")}),
        (Stream(topics=("home/+",)), {"t": ("home/t", ""), "h": ("home/h", "")}),
        (Stream(topics=("home/+",)), {"t": ("home/d7", "t"), "h": ("home/d7", "h")}),
        (Stream(topics=("plug/+",), fleet=Fleet(segment=2)), {"power": ("plug/d7", "power")}),
        (Stream(topics=("rtl",), fleet=Fleet(fields=("id",))), {"id": ("rtl", "id"), "t": ("rtl", "t")}),
    ],
)
def test_under_topics_a_column_is_the_field_that_the_daemon_would_name_so(stream, expected):
    assert places(list(expected), "d7" if "d7" in str(expected) else None, only=stream) == expected


@pytest.mark.parametrize(
    ("streams", "hint"),
    [
        ({"a": Stream(topics=("a",)), "b": Stream(topics=("b",))}, "--stream"),
        ({name: Stream(signals={"x": Signal(topic=name)}) for name in "ab"}, "--stream"),
        ({"a": Stream(topics=("a/+",), fleet=Fleet(segment=2))}, "--device"),
        ({"a": Stream(topics=("a",), fleet=Fleet(fields=("id",)))}, "no such column"),
        ({"a": Stream(signals={"y": Signal(topic="a")})}, "Columns: 'x'. Signals: 'y'"),
    ],
)
def test_a_doubt_about_where_columns_go_is_refused(streams, hint):
    with pytest.raises(UsageError, match=hint):
        places(["x"], **streams)


def test_a_table_alone_has_a_limit_of_signals():
    assert len(wiring.without_config("a", fields(*map(str, range(256))), "UTC").config.streams["a"].signals) == 256
    with pytest.raises(UsageError, match="--ignore"):
        wiring.without_config("a", fields(*map(str, range(257))), "UTC")


def test_signals_that_where_tells_apart_each_get_their_own_column():
    stream = Stream(signals={tag: Signal(topic="plc", field="value", where={"tag": tag}) for tag in "ab"})
    wired = wiring.with_config(Config(id="x", streams={"plc": stream}), fields("a", "b"), None)
    assert wired.topics == {"plc": {"a": 0, "b": 1}}
    assert [(s.field, s.where) for s in wired.config.streams["plc"].signals.values()] == [("a", {}), ("b", {})]

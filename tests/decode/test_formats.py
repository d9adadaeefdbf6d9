import json

import pytest

from agent.config import Limits
from agent.decode import Decoder, Unreadable, is_bookkeeping, scalar


def samples(payload, topic="a/b", **options):
    data = (
        payload
        if isinstance(payload, bytes)
        else (payload if isinstance(payload, str) else json.dumps(payload)).encode()
    )
    return Decoder(Limits(), **options).decode(topic, data, 0)


def readings(payload, **options):
    return [sample.readings for sample in samples(payload, **options)]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *[("+4", 4.0), (".5", 0.5), ("5.", 5.0), ("007", 7.0), ("1e-3", 0.001), ("2E5", 2e5), ("−3,5", -3.5)],
        *[("0,250", 0.25), ("1234,567", 1234.567), ("1.234,5", 1234.5), ("1,234.5", 1234.5), ("1,250 W", None)],
        *[("12V", 12.0), ("5 km/h", 5.0), ("12 µg/m³", 12.0), ("0.2058s", 0.2058), ("21℃", 21.0), ("40 %RH", 40.0)],
        *[("On", True), ("FALSE", False), ("none", "none"), ("open", "open"), (" heat\0", "heat")],
        *[(text, text) for text in ("00417e02", "2nd", "4G", "1.2.3", "10:30", "0x1F", "1_000", "٣")],
        *[(text, None) for text in ("None", "NaN", "-inf", "1e999", "unknown", "--.-", "", "ovf", "x" * 65)],
    ],
)
def test_text_reads_as_a_number_a_state_or_nothing(text, value):
    assert scalar(text) == value and type(scalar(text)) is type(value)


@pytest.mark.parametrize(("mark", "value"), [(",", 1.25), (".", 1250.0)])
def test_the_decimal_mark_settles_an_ambiguous_comma(mark, value):
    assert readings("1,250", decimal_mark=mark) == [{"": value}]
    assert readings({"p": "1,250"}, decimal_mark=mark) == [{"p": value}]


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        (b'\xef\xbb\xbf{"t":1}\0', {"t": 1}),
        (b"\xef\xbb\xbf21.5\0", {"": 21.5}),
        (b'{"t":"21.5\xb0C","h":40}', {"t": 21.5, "h": 40}),
        ('"heat"', {"": "heat"}),
        ('"20.4"', {"": 20.4}),
        ('{"note":"nan bread","t":nan,"q":"a\\"nan"}', {"note": "nan bread", "t": None, "q": 'a"nan'}),
        ('{"big":1' + "0" * 400 + ',"t":2}', {"big": None, "t": 2}),
        ({"ENERGY": {"Power": [1, 2, 3]}}, {"ENERGY.Power.0": 1, "ENERGY.Power.1": 2, "ENERGY.Power.2": 3}),
        ({"device_id": "1234e5", "t": "1234e5"}, {"device_id": "1234e5", "t": 1234e5}),
        ([4, 5], {"0": 4, "1": 5}),
        ("t=21,5;h=40% door=open", {"t": 21.5, "h": 40, "door": "open"}),
        ("t=21.5,h=40", {"t": 21.5, "h": 40}),
    ],
)
def test_home_made_payloads_read_right(payload, expected):
    assert readings(payload) == [expected]


@pytest.mark.parametrize("payload", ["21.5,60.2,1013", "boot " * 30, b"\x01\x02", "m a=1\nm a", "m a=1x", '"a"b"'])
def test_what_cannot_be_read_with_certainty_is_refused(payload):
    with pytest.raises(Unreadable):
        samples(payload)


def test_senml_base_fields_carry_forward_and_add():
    pack = [
        {"bn": "a:", "bt": 1773480600, "bv": 20, "bu": "Cel", "n": "t", "v": 1.5},
        {"n": "t", "t": -60, "v": 0.5},
        {"bn": "b:", "bs": 100, "n": "e", "u": "W", "s": 7},
        {"n": "blob", "vd": "AAEC"},
    ]
    earlier, later = samples(pack)
    assert (earlier.readings, earlier.time) == ({"a:t": 20.5}, 1773480540)
    assert (later.readings, later.time) == ({"a:t": 21.5, "b:e": 107}, 1773480600)
    assert later.units == {"a:t": "Cel", "b:e": "W·s"}


def test_senml_relative_times_order_the_records_and_make_no_stamp():
    found = samples([{"n": "t", "v": 2}, {"n": "t", "t": -5, "v": 1}])
    assert [(sample.readings["t"], sample.time) for sample in found] == [(1, None), (2, None)]


def test_senml_with_a_mandatory_extension_is_refused():
    with pytest.raises(Unreadable, match="extension"):
        samples([{"n": "t", "v": 2, "scale_": 10}])


def test_kepware_values_come_in_order_of_time_and_bad_quality_is_no_reading():
    values = [
        {"id": "a", "v": 2, "q": True, "t": 1773480602000},
        {"id": "b", "v": 0, "q": False, "t": 1773480602000},
        {"id": "a", "v": 1, "q": True, "t": 1773480601000},
    ]
    assert readings({"values": values}) == [{"a": 1}, {"a": 2, "b": None}]


@pytest.mark.parametrize("quality", [{"q": "Bad"}, {"q": 0}, {"quality": "bad_sensor_failure"}, {"Quality": False}])
def test_bad_quality_in_kepwares_layout_is_no_reading_however_it_is_written(quality):
    values = [{"id": "a", "v": 0, **quality}, {"id": "b", "v": 2, "q": "Good"}]
    assert readings({"values": values}) == [{"a": None, "b": 2}]


@pytest.mark.parametrize(("mark", "value"), [(",", 1.25), (".", 1250), (None, None)])
def test_the_decimal_mark_settles_kepwares_numbers_too(mark, value):
    assert readings({"values": [{"id": "a", "v": "1,250"}]}, decimal_mark=mark) == [{"a": value}]


def test_influx_gives_a_sample_for_each_point():
    text = '# note\nm\\ 1,k\\=1=v\\,1 a\\ b=-1i,u=2u,s="q\\"\\\\ x=1" 1773480600000\r\n\nm,k=2 a=1e3\nm,k=2 b=F\n'
    first, second = samples(text)
    assert (first.tags, first.time) == ({"_measurement": "m 1", "k=1": "v,1"}, 1773480600)
    assert first.readings == {"a b": -1, "u": 2, "s": 'q"\\ x=1'}
    assert (second.readings, second.time) == ({"a": 1000, "b": False}, None)


@pytest.mark.parametrize("stamp", [1773480600, 1773480600000, "1773480600", "2026-03-14T10:30:00+01:00"])
def test_a_device_time_is_found_in_any_spelling(stamp):
    assert samples({"last_seen": stamp, "t": 1})[0].time == 1773480600


@pytest.mark.parametrize(
    "field",
    [
        "linkquality",
        "Wifi.RSSI",
        "UptimeSec",
        "DS18B20-1.Id",
        "update.state",
        "params.ts",
        "fw_version",
        "deviceId",
        "aenergy.minute_ts",
        "uplink_message.decoded_payload.history.0.air_temp",
        "Time",
        "ENERGY.TotalStartTime",
        "free_heap",
        "wifi_signal",
    ],
)
def test_bookkeeping_is_known_by_name(field):
    assert is_bookkeeping(field)


@pytest.mark.parametrize(
    "field", ["humid", "cycle_time", "grid.power", "signal", "fluid", "Glycol/Supply", "volts", "conversion", "x0"]
)
def test_measurements_are_not_taken_for_bookkeeping(field):
    assert not is_bookkeeping(field)

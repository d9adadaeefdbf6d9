import pytest

from tests.scan.test_plan import message, plan_of, streams_of


def test_senders_with_long_ids_are_a_fleet():
    heard = [message("t", {"device_id": 8944500102198304820 + n % 3, "level": n}) for n in range(12)]
    assert [stream.fleet.fields for stream in streams_of(heard).values()] == [("device_id",)]


def test_rooms_whose_numbers_have_leading_zeros_are_a_fleet():
    heard = [message("t", {"room": f"00{n % 3}", "level": n}) for n in range(12)]
    assert [stream.fleet.fields for stream in streams_of(heard).values()] == [("room",)]


def test_plain_json_with_model_id_and_time_is_no_passing_radio_sender():
    (stream,) = streams_of([message("t", {"time": "", "model": "VFD", "id": 7, "freq": 50, "noise": 61})]).values()
    assert {signal.field for signal in stream.signals.values()} == {"freq", "noise"}


def test_each_of_a_senml_names_units_is_drafted_by_its_unit():
    heard = [message("t", [{"n": "mast:a", "u": unit, "v": n}]) for n, unit in enumerate(["Cel", "m/s"] * 2)]
    (stream,) = streams_of(heard).values()
    assert {signal.field for signal in stream.signals.values()} == {"mast:a (Cel)", "mast:a (m/s)"}


def test_tags_that_share_a_topic_are_the_signals_of_one_stream():
    heard = [
        message("plc", {"tag": tag, "value": n, "quality": 192, "unit": "K"}, 20 * n) for n in (1, 2) for tag in "ab"
    ]
    (stream,) = streams_of(heard).values()
    assert {name: (s.where, s.unit) for name, s in stream.signals.items()} == {t: ({"tag": t}, "K") for t in "ab"}
    assert stream.period == 15


def test_devices_with_several_tags_each_are_a_fleet():
    heard = [message("t", {"device": device, "metric": metric, "value": 1}) for device in "ab" for metric in "xy"]
    (stream,) = streams_of(heard).values()
    assert (stream.fleet.fields, stream.signals["y"].where) == (("device",), {"metric": "y"})


def test_unlike_senders_get_a_stream_each_with_all_that_was_heard_before_their_key_was_proven():
    heard = [{"id": "rare", "level": 1}, *[{"id": "a", "t": 1, "h": 2}, {"id": "b", "t": 1}] * 3]
    streams = streams_of(message("gateway", payload) for payload in heard)
    assert {name: set(stream.signals) for name, stream in streams.items()} == {
        "rare": {"level"},
        "a": {"t", "h"},
        "b": {"t"},
    }
    assert streams["b"].where == {"id": "b"}


def test_a_key_that_stays_in_doubt_is_pointed_out():
    (planned,) = plan_of(message("t", {"id": name, "t": 1}) for name in "ab").streams.values()
    assert "fleet: {fields: [id]}" in planned.devices[0].advice


def test_a_probe_that_was_first_heard_alone_is_drafted_only_by_its_id():
    a, b = {"id": "a", "t": 1}, {"id": "b", "t": 2}
    (stream,) = streams_of([message("x", {"p1": b}), message("x", {"p1": a, "p2": b})]).values()
    assert set(stream.signals) == {"p.a.t", "p.b.t"}


def radio(its_id, celsius, at_s):
    return message("rtl_433/pi/events", {"model": "M", "id": its_id, "channel": 1, "temperature_C": celsius}, at_s)


@pytest.mark.parametrize("its_id", [lambda n: n, lambda n: n // 100, lambda n: n * 7 % 40])
def test_a_radio_sensor_that_changes_its_id_is_one_stream(its_id):
    (stream,) = streams_of(radio(its_id(n), 4 + n % 3 / 10, 30 * n) for n in range(200)).values()
    assert stream.where == {"model": "M", "channel": "1"}


def test_so_is_one_whose_id_is_in_its_topic():
    (stream,) = streams_of(message(f"rtl_433/pi/devices/M/1/{n}/humidity", "60", n) for n in range(200)).values()
    assert stream.signals["humidity"].topic == "rtl_433/pi/devices/M/1/+/humidity"


@pytest.mark.parametrize(("reports", "apart"), [(4, 0), (1, 5)])
def test_radio_sensors_that_are_heard_together_or_read_differently_stay_apart(reports, apart):
    assert len(streams_of(radio(n, n * apart, 30 * k + n) for k in range(reports) for n in range(12))) == 12


@pytest.mark.parametrize(
    ("devices", "names"),
    [
        (["fridge", "kettle", "dryer"], {"fridge", "kettle", "dryer"}),
        (["pump1", "pump2", "pump3"], {"pump"}),
        ([f"tasmota_A1B2C{n}" for n in range(11)], {"power"}),
    ],
)
def test_no_stream_is_named_after_the_make(devices, names):
    assert set(streams_of(message(f"tele/{name}/SENSOR", {"ENERGY": {"Power": 1}}) for name in devices)) == names


@pytest.mark.parametrize(("key", "names"), [("pump", ["P1", "P2", "P3"]), ("port", [1, 2, 3])])
def test_senders_under_a_key_of_any_name_are_a_fleet(key, names):
    heard = [message("t", {key: names[n % 3], "flow": 40 * (n % 3) + n % 7 / 10}, n) for n in range(30)]
    (stream,) = streams_of(heard).values()
    assert (stream.fleet.fields, list(stream.signals)) == ((key,), ["flow"])


@pytest.mark.parametrize(
    ("topic", "name"),
    [("lora/outfall/24e124126d217474", "outfall-24e124126d217474"), ("sensors/a4c138f00d21", "a4c138f00d21")],
)
def test_a_hardware_id_keeps_the_name_above_it(topic, name):
    assert set(streams_of([message(topic, {"turbidity": 2.5, "temperature": 9})])) == {name}

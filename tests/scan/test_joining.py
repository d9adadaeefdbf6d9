"""Which topics a scan takes for one piece of equipment, and what it calls them."""

import pytest

from agent.config import Fleet
from agent.scan.inventory import as_json
from agent.scan.plan import plan
from tests.scan.site import message
from tests.scan.test_plan import groups, streams_of, surveyed


def probe(name, at_s=0):
    return [message(f"zigbee2mqtt/{name}", {"temperature": 4}, at_s)]


def plug(name, at_s=0):
    energy = {"Power": 80, "Voltage": 230, "Total": 5}
    return [
        message(f"tele/{name}/SENSOR", {"ENERGY": energy}, at_s),
        message(f"tele/{name}/STATE", {"POWER": "ON"}, at_s),
    ]


def bare(*topics):
    return [message(topic, "20") for topic in topics]


def inverter(root):
    levels = "0/power", "0/yieldday", "1/power", "1/voltage", "2/power", "2/voltage", "status/producing"
    return bare(*(f"{root}/{level}" for level in levels))


def signal_names(messages):
    return {name: set(stream.signals) for name, stream in streams_of(messages).items()}


@pytest.mark.parametrize(
    ("root", "name"), [("solar/114182912345", "solar-114182912345"), ("pv/roof", "roof"), ("inverter", "inverter")]
)
def test_an_inverters_channels_and_status_are_one_stream(root, name):
    channels = {f"channel{n}.{quantity}" for n in (1, 2) for quantity in ("power", "voltage")}
    assert signal_names(inverter(root)) == {name: {"channel0.power", "producing", *channels}}


@pytest.mark.parametrize(
    "topics",
    [
        ["meter/a4cf12f45b01/1/power", "meter/a4cf12f45b01/2/power", "meter/a4cf12f45b01/3/power"],
        ["kiln/ch1/temp", "kiln/ch2/temp", "kiln/ch3/temp"],
        ["feeder/L1/current", "feeder/L2/current", "feeder/L3/current"],
        ["press/force", "press/status/strokes"],
    ],
)
def test_the_parts_of_one_device_are_joined(topics):
    assert groups(*topics) == [topics]


@pytest.mark.parametrize("parent", ["rooms", "room", "plant/line1", "gateway/20240117"])
def test_numbered_devices_stay_a_fleet(parent):
    (stream,) = streams_of(bare(*(f"{parent}/{n}/temp" for n in (1, 2, 3)))).values()
    assert stream.fleet == Fleet(segment=parent.count("/") + 2)


@pytest.mark.parametrize(
    "topics",
    [
        ["rooms/1/temp", "rooms/2/temp"],
        ["room/1/temp", "room/2/humidity", "room/status/alarms"],
        ["pump/1/power", "pump/2/power", "pump/status/alarms"],
        ["pumps/1/power", "pumps/2/current", "pumps/status/alarms"],
        ["gateway/20240117/1/power", "gateway/20240117/31/power"],
        ["factory/L1/speed", "factory/L2/speed"],
        ["home/status/alarms", "home/data/noise"],
    ],
)
def test_devices_under_one_parent_stay_apart(topics):
    assert len(groups(*topics)) == len(topics)


def test_inverters_of_one_kind_make_a_fleet_of_whole_devices():
    (stream,) = streams_of(each for n in range(3) for each in inverter(f"solar/11418291234{n}")).values()
    assert (stream.fleet, len(stream.signals)) == (Fleet(segment=2), 6)


@pytest.mark.parametrize(("with_status", "signals"), [(1, {"flow"}), (4, {"flow", "fault"})])
def test_a_status_from_only_some_of_a_fleet_does_not_break_it_up(with_status, signals):
    heard = [message(f"pumps/p{n}/data", {"flow": 3}) for n in range(4)]
    heard += [message(f"pumps/p{n}/status", {"fault": "none"}) for n in range(with_status)]
    assert [set(stream.signals) for stream in streams_of(heard).values() if stream.fleet] == [signals]


@pytest.mark.parametrize(
    ("probe_name", "plug_name", "stream", "power"),
    [
        ("fridge_sensor", "fridge_plug", "fridge", "power"),
        ("Wine Cooler temperature", "sonoff-wine-cooler", "wine_cooler", "power"),
        ("cold_room", "coldroom_compressor", "cold_room", "compressor_power"),
        ("well", "wellpump", "well", "pump_power"),
        ("pump1", "pump_1_plug", "pump1", "power"),
        ("heatpump", "heatpump_meter", "heatpump", "power"),
        ("dairy/vat/probe", "vat", "vat", "power"),
    ],
)
def test_a_probe_and_a_plug_of_one_name_are_one_stream(probe_name, plug_name, stream, power):
    heard = probe(probe_name) + plug(plug_name)
    assert signal_names(heard) == {stream: {"temperature", power, "plug_voltage", "plug_switch"}}


@pytest.mark.parametrize(
    ("probes", "plugs"),
    [
        (["front_door"], ["garage_door"]),
        (["pump1"], ["pump2"]),
        (["pump"], ["pump2"]),
        (["well"], ["wellness"]),
        (["kitchen_sensor"], ["kitchen_plug"]),
        (["kitchen"], ["kitchen_kettle"]),
        (["kitchen_fridge"], ["kitchen_freezer"]),
        (["guest_bedroom_2"], ["guest_bedroom_2_heater"]),
        (["sensor_1"], ["plug_1"]),
        (["heat_sensor"], ["heatpump"]),
        (["north/pump"], ["south/pump"]),
        (["north/pump", "south/pump"], ["pump"]),
        (["pool"], ["pool_pump", "pool_heater"]),
        (["fridge_sensor", "fridge_probe"], ["fridge"]),
        (["fridge_sensor", "fridge_probe"], []),
        ([], ["fridge", "fridge_plug"]),
    ],
)
def test_names_that_are_only_similar_or_ambiguous_join_nothing(probes, plugs):
    heard = [each for name in probes for each in probe(name)] + [each for name in plugs for each in plug(name)]
    assert len(streams_of(heard)) == len(probes) + len(plugs)


def test_each_place_has_its_own_pair():
    heard = [each for place in ("north", "south") for each in probe(f"{place}/vat") + plug(f"{place}/vat_plug")]
    streams = streams_of(heard)
    assert set(streams) == {"north-vat", "south-vat"}
    assert all("north" in signal.topic for signal in streams["north-vat"].signals.values())


def test_a_sender_on_a_shared_topic_is_not_joined():
    assert len(streams_of([message("plant/lines", "kiln temp=900"), *plug("kiln")])) == 2


def test_a_joined_plugs_temperature_is_not_taken_for_the_equipments():
    heard = bare("freezer/sensor/freezer_temperature/state", "shellies/freezer-plug/relay/0/power")
    survey = surveyed([*heard, *bare("shellies/freezer-plug/temperature")])
    planned = plan(survey)
    roles = {name: signal.role for name, signal in planned.streams["freezer"].stream.signals.items()}
    assert roles == {"freezer_temperature": "watched", "power": "watched", "plug_temperature": "context"}
    assert [(s["stream"], s["unit"]) for s in as_json(survey, planned)["signals"] if "power" in s["topic"]] == [
        ("freezer", "W")
    ]


def test_assorted_plugs_give_up_their_fleet_for_a_pair_and_none_is_watched_twice():
    streams = streams_of([*probe("fridge"), *(each for n in ("fridge", "kettle", "lathe", "saw") for each in plug(n))])
    assert set(streams) == {"fridge", "kettle", "lathe", "saw"}
    assert not any(stream.fleet for stream in streams.values())


@pytest.mark.parametrize("names", [[f"freezer{n}" for n in range(4)], [f"freezer_{c}" for c in "abcdefghijk"]])
def test_one_pair_does_not_break_up_a_numbered_or_a_large_fleet(names):
    streams = streams_of([*probe(names[0]), *(each for name in names for each in plug(name))])
    assert sorted(bool(stream.fleet) for stream in streams.values()) == [False, True]


def test_numbered_equipment_is_joined_if_all_of_it_has_partners():
    streams = streams_of(each for n in range(3) for each in probe(f"vat{n}") + plug(f"vat{n}_plug"))
    assert set(streams) == {"vat0", "vat1", "vat2"}


@pytest.mark.parametrize(("probe_s", "period_s"), [(3000, 60), (45, 30), (9.8, 10)])
def test_a_pair_keeps_the_pace_of_its_fastest_signal_and_of_a_plugs_short_runs(probe_s, period_s):
    heard = [each for n in range(5) for each in probe("fridge", n * probe_s) + plug("fridge", n * 300)]
    assert streams_of(heard)["fridge"].period == period_s


def test_plugs_that_were_idle_during_the_scan_still_get_a_short_period():
    (stream,) = streams_of(
        each for n in range(5) for name in ("fan1", "fan2", "fan3") for each in plug(name, n * 300)
    ).values()
    assert (stream.fleet, stream.period) == (Fleet(segment=2), 60)


def test_a_polled_device_keeps_the_pace_of_its_typical_signal():
    paces_s = {"power": 10, "flow": 300, "lift": 300}
    heard = [message(f"pump/{name}", "20", n * pace_s) for name, pace_s in paces_s.items() for n in range(5)]
    assert streams_of(heard)["pump"].period == 300


def test_a_signal_keeps_its_whole_name_where_that_repeats_the_devices():
    heard = bare("vat/sensor/vat_temperature/state", "vat/sensor/vat/state", "vat/sensor/elevation/state")
    assert signal_names(heard) == {"vat": {"vat_temperature", "vat", "elevation"}}


@pytest.mark.parametrize("others", [[], ["watermeter/leak"]])
def test_a_stream_is_named_after_its_device_and_not_a_part_of_it(others):
    assert list(streams_of(bare("watermeter/main/rate", *others))) == ["watermeter"]


@pytest.mark.parametrize(
    ("topic", "name"),
    [
        ("nursery/glasshouse/climate", "glasshouse-climate"),
        ("nursery/irrigation/line1", "irrigation-line1"),
        ("works/kiln/zone_2/temperature", "kiln-zone_2-temperature"),
        ("nursery/climate/glasshouse", "glasshouse"),
        ("works/pump1", "pump1"),
        ("zigbee2mqtt/climate", "climate"),
        ("zigbee2mqtt/7", "zigbee2mqtt-7"),
    ],
)
def test_a_name_reaches_back_to_the_level_that_says_which_thing_it_is(topic, name):
    assert list(streams_of([message(topic, {"x": 1, "y": 2})])) == [name]


@pytest.mark.parametrize(("other", "payload", "period_s"), [("temperature", "55", 120), ("valve", "ON", 60)])
def test_a_state_that_is_seldom_sent_does_not_lengthen_the_period(other, payload, period_s):
    heard = [message(f"cylinder/{other}", payload, 120 * n) for n in range(5)]
    heard += [message("cylinder/element", "ON", 1500 * n) for n in range(5)]
    assert streams_of(heard)["cylinder"].period == period_s

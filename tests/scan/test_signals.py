"""Which of a device's signals a scan keeps, and which of those are only context."""

import pytest

from tests.scan.site import START_S, message
from tests.scan.test_plan import streams_of


def drafted(topic, *payloads):
    (stream,) = streams_of(message(topic, payload, n) for n, payload in enumerate(payloads)).values()
    return stream.signals


def context(topic, payload):
    return {name for name, signal in drafted(topic, payload).items() if signal.role == "context"}


TASMOTA = {"Total": 5, "Power": 80, "ApparentPower": 99, "ReactivePower": 58, "Factor": 0.8, "Current": 0.4}


@pytest.mark.parametrize(
    ("topic", "payload", "kept"),
    [
        ("tele/a/SENSOR", {"ENERGY": TASMOTA}, {"ENERGY.Power"}),
        ("tele/a/SENSOR", {"ENERGY": {"Total": 5, "Power": [3, 4]}}, {"ENERGY.Power.0", "ENERGY.Power.1"}),
        ("zigbee2mqtt/a", {"power": 0, "current": 0, "energy": 3}, {"power"}),
        ("a/status/switch:0", {"apower": 9, "pf": 1, "current": 1, "aenergy": {"total": 3}}, {"switch:0.apower"}),
        ("a/b", {"activePower": 9, "powerFactor": 1, "energy_kWh": 3, "energy_per_minute": 1}, {"activePower"}),
        ("a/b", {"ac_power": 9, "yieldday": 1, "YieldTotal": 3}, {"ac_power"}),
        ("a/b", {"fan_power": 9, "fan_current": 1, "pump_current": 2}, {"fan_power", "pump_current"}),
    ],
)
def test_real_power_stands_for_its_twins(topic, payload, kept):
    assert set(drafted(topic, payload)) == kept


@pytest.mark.parametrize(
    "payload",
    [
        {"current": 2, "energy": 3},
        {"power": "ON", "current": 2},
        {"power": 1, "current": 7.5},
        {"power": "40 %", "current_temperature": 20},
        {"power_setpoint": 900, "current": 2},
        {"power": 900, "heat_energy": 3, "starts": 4, "total": 8, "yield": 97},
        {"flow": 3, "starts": 4, "run_hours": 8},
        {"flow_temperature": 30, "total": 8},
        {"reject_rate": 3, "total": 8},
    ],
)
def test_a_signal_that_restates_no_other_is_kept(payload):
    assert set(drafted("a/b", payload)) == set(payload)


@pytest.mark.parametrize(
    ("rate", "counter"),
    [
        ("rate", "value"),
        ("flow", "total"),
        ("flow_rate", "flow_total"),
        ("rain_rate_mm_h", "rain_mm"),
        ("flow_lpm", "today_litres"),
    ],
)
def test_a_meters_own_rate_stands_for_its_counter(rate, counter):
    signals = drafted("a/b", *[{rate: 0, counter: 211}] * 3)
    assert {name: signal.rate for name, signal in signals.items()} == {rate: None}


def test_a_value_that_falls_is_not_the_total_of_a_rate():
    assert set(drafted("a/b", *({"rate": 1, "value": value} for value in (9, 8, 9, 7)))) == {"rate", "value"}


@pytest.mark.parametrize(
    ("topic", "payload", "expected"),
    [
        ("zigbee2mqtt/solar", {"power": 9, "voltage": 121, "device_temperature": 30}, "voltage device_temperature"),
        ("tele/a/SENSOR", {"ENERGY": {"Power": 9, "Voltage": 230, "Frequency": 50}}, "ENERGY.Voltage ENERGY.Frequency"),
        ("a/status/switch:0", {"apower": 9, "temperature": {"tC": 40}}, "switch:0.temperature.tC"),
        ("a/lathe", {"power": 9, "voltage": 230, "internal_temperature": 40}, "voltage internal_temperature"),
        ("a/lathe", {"power": 9, "voltage_l1": 400}, "voltage_l1"),
        ("a/inverter", {"power": 9, "grid_voltage": 230, "pv_voltage": 230, "temp": 40}, "grid_voltage temp"),
        ("zigbee2mqtt/a", {"temperature": 20, "pressure": 1004}, "pressure"),
        ("a/b", {"humidity": 50, "pressure": 1004}, "pressure"),
        ("a/b", {"occupancy": True, "illuminance_lux": 7}, "illuminance_lux"),
    ],
)
def test_the_supply_the_weather_and_the_warmth_of_electronics_are_context(topic, payload, expected):
    assert context(topic, payload) == set(expected.split())


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("solar/roof", {"power": 900, "voltage": 240}),
        ("a/b", {"soc": 80, "voltage": 230}),
        ("a/b", {"power": 900, "voltage": 52}),
        ("a/ups", {"load": 30, "output_voltage": 230}),
        ("a/generator", {"power": 900, "voltage": 230}),
        ("a/drive", {"power": 900, "frequency": 50}),
        ("a/oven", {"power": 900, "temperature": 60}),
        ("a/oven", {"power": 900, "internal_temperature": 60}),
        ("tele/a/SENSOR", {"ENERGY": {"Power": 9}, "DS18B20": {"Temperature": 40}}),
        ("zigbee2mqtt/a", {"power": 900, "local_temperature": 20}),
        ("a/boiler", {"temperature": 60, "pressure": 1000}),
        ("a/dryer", {"humidity": 5, "pressure": 7.5}),
    ],
)
def test_the_equipments_own_voltage_temperature_and_pressure_stay_watched(topic, payload):
    assert not context(topic, payload)


@pytest.mark.parametrize("payload", [{"voltage": 230, "state": "ON"}, {"illuminance": 7}, {"pressure": 1004}])
def test_a_device_with_nothing_else_to_watch_has_its_supply_or_weather_watched(payload):
    streams = streams_of([message("zigbee2mqtt/a", payload), message("other", "1")])
    assert streams["a"].signals[next(iter(payload))].role == "watched"


@pytest.mark.parametrize(
    ("fields", "limits"),
    [
        ({"battery": 80, "voltage": 2900, "battery_low": False}, {"battery": (20, None)}),
        ({"battery_percent": 4}, {"battery_percent": (20, None)}),
        ({"battery_low": False}, {"battery_low": (None, "true")}),
        ({"battery_ok": 1}, {"battery_ok": (0.2, None)}),
        ({"battery_state": "high"}, {"battery_state": (None, "low")}),
        ({"battery_state": "charging"}, {}),
        ({"battery": 3.7}, {}),
        ({"battery_v": 48}, {}),
        ({"battery": 80, "power": 1200}, {}),
    ],
)
def test_a_battery_gets_a_limit_where_its_meaning_is_plain(fields, limits):
    signals = drafted("home/shed", {"temperature": 4.5} | fields)
    found = {name: signal for name, signal in signals.items() if "batt" in name}
    assert {name: (each.alarm_if[0].below, each.alarm_if[0].is_) for name, each in found.items()} == limits
    assert all(signal.role == "limits" for signal in found.values())


def test_a_zigbee_contact_gets_words_for_its_states():
    assert drafted("zigbee2mqtt/door", {"contact": True})["contact"].labels == {"true": "closed", "false": "open"}
    assert drafted("home/door", {"contact": True, "temperature": 4})["contact"].labels == {}


def test_an_inverter_goes_by_its_name_without_its_radio_counters_and_stamps():
    own = {"name": "Balcony", "0/power": 300, "1/power": 310, "status/last_update": START_S, "status/polled": START_S}
    own |= {"radio/tx_request": 9, "radio/retries": 3, "device/fwbuildversion": 10016, "device/hwpartnumber": 2695}
    heard = [message(f"solar/114182912345/{level}", str(value)) for level, value in own.items()]
    streams = streams_of([*heard, message("solar/dtu/heap/size", "300000")])
    assert {name: set(each.signals) for name, each in streams.items()} == {
        "Balcony": {"channel0.power", "channel1.power"}
    }


@pytest.mark.parametrize(
    ("power", "others"),
    [
        ("meter/endpoint_0/value/66049", ["meter/endpoint_0/value/65537", "configuration/endpoint_0/21"]),
        ("50/0/value/66049", ["50/0/value/65537", "112/0/21", "132/0/wakeUpInterval"]),
    ],
)
def test_a_z_wave_node_is_one_stream_without_its_settings_and_stamps(power, others):
    levels = power, *others, "lastActive", "status"
    streams = streams_of(message(f"zwave/Kitchen/Kettle/{level}", {"time": START_S, "value": 5}) for level in levels)
    assert {name: list(each.signals) for name, each in streams.items()} == {"Kettle": ["meter.power"]}


def roles(topic, payload):
    streams = streams_of([message(topic, payload), message("other", "1")])
    return {name: each.role for key in streams.keys() - {"other"} for name, each in streams[key].signals.items()}


@pytest.mark.parametrize(
    ("topic", "payload", "name"),
    [
        ("stat/misting/POWER", "ON", "POWER"),
        ("stat/grow_lights/POWER", "ON", "POWER"),
        ("shellies/aerator/relay/0", "off", "relay.0"),
        ("zigbee2mqtt/garden_valve", {"state": "OFF"}, "state"),
        ("cellar/switch/sump_pump/state", "OFF", "switch.sump_pump"),
        ("irrigation/zone1/state", "open", "state"),
        ("drip/status/switch:0", {"output": True, "temperature": {"tC": 40}}, "switch:0.output"),
        ("shop/press", {"power": 900, "state": "jammed"}, "state"),
    ],
)
def test_what_a_relay_a_valve_or_a_machine_reports_is_watched(topic, payload, name):
    assert roles(topic, payload)[name] == "watched"


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("stat/desk_lamp/POWER", "ON"),
        ("stat/ceiling_fan/POWER", "ON"),
        ("shellies/shelly1-kitchen/relay/0", "on"),
        ("zigbee2mqtt/bedroom_switch_2", {"state": "ON"}),
        ("zigbee2mqtt/0x00158d0001a2b3c4", {"state": "ON", "brightness": 200}),
        ("node/light/strip/state", {"state": "ON"}),
        ("cmnd/misting/POWER", "ON"),
        ("farm/pump", {"mode": "auto", "enabled": True, "setpoint": 3}),
        ("farm/gauge", {"rain_mm": 412.5}),
    ],
)
def test_lamps_commands_settings_and_rain_make_no_stream_by_themselves(topic, payload):
    assert not roles(topic, payload)


@pytest.mark.parametrize(("name", "rate"), [("rain_mm", 3600), ("rain_today", 3600), ("rainRate", None)])
def test_rain_is_context_and_its_counter_still_a_rate(name, rate):
    signal = drafted("a/b", {name: 4, "temperature": 9})[name]
    assert (signal.role, signal.rate) == ("context", rate)


@pytest.mark.parametrize(("name", "state"), [("relay", "on"), ("running_state", "heat")])
def test_a_relay_beside_what_it_controls_is_context(name, state):
    assert context("farm/brooder", {"temperature": 30, name: state}) == {name}


def test_equipment_for_rain_water_is_no_weather():
    assert not context("a/b", {"rain_tank_level": 40, "rain_pump": 1, "drain_mm": 3})


@pytest.mark.parametrize(
    "units",
    [
        {"flow_c": "°C", "flow_lpm": "L/min", "current_a": "A", "duct_pa": "Pa", "volume_m3": "m³"},
        {"pump": "", "pump_bar": "bar", "pump_kw": "kW", "pump_hz": "Hz"},
        {"current_a": "", "current_b": "", "current_c": "", "tank_b": "", "tank_c": ""},
        {"line_a": "", "voltage_c": "", "vibration_v": ""},
    ],
)
def test_a_names_ending_gives_its_unit_and_only_units_of_one_dimension_make_twins(units):
    assert {name: each.unit for name, each in drafted("a/b", dict.fromkeys(units, 5)).items()} == units


def test_one_reading_in_two_units_is_kept_once():
    payload = {"duct_pa": 500, "duct_mbar": 5, "pressure": 2, "pressure_psi": 29}
    assert set(drafted("a/b", payload)) == {"duct_mbar", "pressure"}


def test_text_that_describes_the_device_is_left_out_but_a_steady_state_is_not():
    payloads = [{"media": "cold water", "fault": "none", "product": each} for each in ("rye", "rye", "spelt")]
    assert set(drafted("a/b", *payloads)) == {"fault", "product"}

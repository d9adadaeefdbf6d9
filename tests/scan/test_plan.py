"""Which streams and settings a scan drafts."""

import pytest

from agent.config import Fleet
from agent.events import Now
from agent.scan import survey as survey_module
from agent.scan.inventory import as_json
from agent.scan.plan import MAX_STREAMS, plan
from agent.scan.survey import Survey
from agent.scan.unheard import unheard_in
from tests.scan.site import message, traffic


def surveyed(messages):
    survey = Survey()
    for each in messages:
        survey.add(each)
    return survey


def plan_of(messages, filters=("#",)):
    survey = surveyed(messages)
    return plan(survey, unheard_in(survey, filters))


def streams_of(messages):
    return {name: planned.stream for name, planned in plan_of(messages).streams.items()}


def groups(*topics):
    streams = streams_of(message(topic, "20") for topic in topics)
    return sorted(sorted(signal.topic for signal in stream.signals.values()) for stream in streams.values())


def series(name, values):
    (stream,) = streams_of(message("a/b", {name: value, "other": 1}, at) for at, value in enumerate(values)).values()
    return stream.signals[name]


@pytest.fixture(scope="module")
def site():
    return streams_of(traffic(12))


def test_each_device_gets_the_signals_worth_watching(site):
    assert {name: set(site[name].signals) for name in ("boiler", "shed", "shellypm-1", "room", "L2_Oven")} == {
        "boiler": {"DS18B20.Temperature", "ENERGY.Power", "POWER"},
        "shed": {"vent", "moisture", "soil_temperature"},
        "shellypm-1": {"switch:0.output", "switch:0.apower", "switch:0.temperature.tC"},
        "room": {"temperature", "humidity", "battery"},
        "L2_Oven": {"Temp", "Speed"},
    }
    assert "lamp" not in site


def test_only_several_topics_are_joined_by_a_period(site):
    assert (site["shed"].period, site["valve"].period) == (10, None)


def test_setpoints_and_switches_are_context(site):
    assert site["valve"].signals["occupied_heating_setpoint"].role == site["boiler"].signals["POWER"].role == "context"
    assert site["boiler"].signals["ENERGY.Power"].role == "watched"


def test_units_come_from_announcements_payloads_and_names(site):
    assert site["shed"].signals["soil_temperature"].unit == site["chiller"].signals["Glycol/Supply"].unit == "°C"
    assert site["Nexus-TH-173-2"].signals["temperature_C"].unit == "°C"
    assert site["tank"].signals["level.percent"].unit == "%"
    assert streams_of([message("a/b", "3 bar")])["a"].signals["b"].unit == "bar"


def test_devices_that_are_alike_make_a_fleet(site):
    assert site["room"].fleet == Fleet(segment=2)
    assert site["room"].signals["humidity"].topic == "zigbee2mqtt/+"
    assert (site["pump"].fleet, site["pump"].where) == (Fleet(fields=("unit",)), {"_measurement": "pump"})
    assert site["nodes"].fleet == Fleet(fields=("device",))


def test_no_fleet_takes_in_a_device_of_another_kind():
    rooms = [message(f"z/{room}", {"temperature": 1, "humidity": 2}) for room in "abc"]
    streams = streams_of([*rooms, message("z/plug", {"temperature": 1, "power": 2})])
    assert len(streams) == 4 and not any(stream.fleet for stream in streams.values())


def test_a_message_id_makes_no_fleet():
    (stream,) = streams_of(message("a", {"id": f"x{n}", "t": 1, "h": 2}, n) for n in range(200)).values()
    assert stream.fleet is None


def test_radio_strangers_and_copies_make_no_streams(site):
    radios = [stream for stream in site.values() if any("rtl_433" in s.topic for s in stream.signals.values())]
    assert [stream.where for stream in radios] == [{"model": "Nexus-TH", "id": "173", "channel": "2"}]


@pytest.mark.parametrize("topic", ["rtl_433/pi/events", "attic/receiver"])
def test_a_short_scan_keeps_a_thermometer_heard_once_but_no_car_or_doorbell(topic):
    senders = [{"temperature_C": 3}, {"type": "TPMS", "temperature_C": 3}, {"button": 1}]
    heard = [message(topic, {"time": "", "model": "M", "id": n} | each) for n, each in enumerate(senders)]
    assert [stream.where for stream in streams_of(heard).values()] == [{"model": "M", "id": "0"}]


@pytest.mark.parametrize(
    "devices",
    [
        [["home/a/setpoint", "home/a/temp"], ["home/b/temp"]],
        [["home/setpoint/a", "home/temperature/a"], ["home/temperature/b"]],
        [["plant/dryer_setpoint", "plant/dryer_temp"], ["plant/oven_speed", "plant/oven_temp"]],
        [["sensors/attic_humidity", "sensors/attic_temperature"], ["sensors/hall_temperature"]],
        [["boiler/flow_setpoint", "boiler/flow_temp", "boiler/return_temp"]],
        [["pump/flow", "pump/temperature/inlet", "pump/temperature/outlet"]],
        [["home/sensor/attic_temperature/state"], ["home/sensor/hall_temperature/state"]],
    ],
)
def test_topics_are_joined_only_within_one_device(devices):
    assert groups(*(topic for device in devices for topic in device)) == devices


@pytest.mark.parametrize(
    ("name", "values", "is_counter"),
    [
        ("energy", [5], True),
        ("rain_mm", [5, 5, 6], True),
        ("water_total", [50, 51, 0, 1, 2], True),
        ("today_litres", [1266], True),
        ("parts_today", [7, 8, 9, 10], True),
        ("price_today", [7, 7], False),
        ("c7", range(40), True),
        ("c7", range(10), False),
        ("temperature", range(40), False),
        ("total_power", [5, 6], False),
        ("people_count", [3, 4, 5, 6, 5, 4], False),
    ],
)
def test_counters_become_rates(name, values, is_counter):
    assert bool(series(name, values).rate) is is_counter


def test_a_probes_error_code_is_shut_out():
    low, high = series("temp", [20, -127, 21]).valid
    assert -127 < low < 20 < high
    assert series("power", [-120, -127]).valid is None


def test_phases_are_not_twins():
    phases = {"current_a": 1, "current_c": 1, "current": 3, "temp_c": 20, "temp_f": 21}
    assert set(streams_of([message("m", phases)])["m"].signals) == set(phases)
    with_power = streams_of([message("m", phases | {"power_kw": 1})])["m"]
    assert set(with_power.signals) == {*phases, "power_kw"} - {"current"}


@pytest.mark.parametrize("retain", [False, True])
def test_sensors_seen_once_get_a_stream(retain):
    streams = streams_of(message(topic, "1", retain=retain) for topic in ("well/level", "well/flow", "door"))
    assert {name: stream.period for name, stream in streams.items()} == {"well": 60, "door": None}


def test_a_wide_device_is_split_and_a_spectrum_left_out():
    fields = {f"tag{n}": n for n in range(150)}
    streams = streams_of([message("plc", fields | {"fft": list(range(99))})])
    assert sorted(name for stream in streams.values() for name in stream.signals) == sorted(fields)
    assert len(streams) == 3


def test_a_huge_broker_gives_a_bounded_survey_and_draft(monkeypatch):
    monkeypatch.setattr(survey_module, "MAX_SOURCES", 400)
    survey = surveyed(message(f"t{n}", {f"f{n}": 1}) for n in range(1000))
    planned = plan(survey)
    assert (len(survey.sources), survey.overflow, len(planned.streams)) == (400, 600, MAX_STREAMS)
    assert sum(bool(signal["stream"]) for signal in as_json(survey, planned)["signals"]) == MAX_STREAMS


def test_a_report_of_several_messages_in_a_row_does_not_shorten_the_period():
    times = [30 * report + 0.04 * echo for report in range(6) for echo in range(3)]
    messages = [message(f"tank/{name}", "20")._replace(at=Now(t, t)) for t in times for name in ("level", "flow")]
    assert streams_of(messages)["tank"].period == 30


@pytest.mark.parametrize(("rooms", "is_doubted"), [((-20, -19.4, -19), False), ((101, 102), True)])
def test_a_field_with_fractions_is_not_suggested_as_a_fleets_key(rooms, is_doubted):
    (device,) = plan_of(message("freezer", {"room": room, "coil": -25}, n) for n, room in enumerate(rooms)).devices
    assert ("fleet" in device.advice) is is_doubted

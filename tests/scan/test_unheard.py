"""What a short scan makes of the messages that a broker retains."""

import pytest

from agent.scan.inventory import as_json, unheard
from tests.engine.rig import Rig
from tests.scan.site import message
from tests.scan.test_plan import plan_of, streams_of, surveyed

TASMOTA = {
    "tasmota/discovery/00AA00A1B2C3/sensors": {"sn": {"ENERGY": {"Total": 5, "Power": 76, "Voltage": 231}}},
    "tasmota/discovery/00AA00A1B2C3/config": {
        "dn": "Dish washer",
        "t": "tasmota_A1B2C3",
        "ft": "%prefix%/%topic%/",
        "tp": ["cmnd", "stat", "tele"],
        "rl": [1, 0],
    },
}


def retained(messages):
    return [message(topic, payload, retain=True) for topic, payload in messages.items()]


def summary(stream):
    return {name: (signal.topic, signal.field, signal.unit, signal.role) for name, signal in stream.signals.items()}


def exposed(name, unit=None, kind="numeric", access=1, **more):
    return {"type": kind, "property": name, "unit": unit, "access": access, **more}


def zigbee(**devices):
    listed = [{"friendly_name": name, "definition": {"exposes": exposes}} for name, exposes in devices.items()]
    return {"zigbee2mqtt/bridge/devices": [{"friendly_name": "Coordinator", "definition": None}, *listed]}


@pytest.mark.parametrize(
    ("config", "signal"),
    [
        ({"state_topic": "a/t", "unit_of_measurement": "K"}, ("a/t", "", "K")),
        ({"~": "a/", "stat_t": "~t", "unit_of_meas": " "}, ("a/t", "", "")),
        ({"~": "t", "stat_t": "a/~"}, ("a/t", "", "")),
        (
            {"stat_t": "a", "val_tpl": "{{ value_json['p-1'].t[0] | round(1) }}", "unit_of_meas": "K"},
            ("a", "p-1.t.0", "K"),
        ),
        ({"stat_t": "a", "val_tpl": "{{ value_json.t / 10 }}", "unit_of_meas": "K"}, ("a", "t", "")),
        ({"~": "a", "cmps": {"x": {"p": "sensor", "stat_t": "~/t", "unit_of_meas": "K"}}}, ("a/t", "", "K")),
    ],
)
def test_home_assistant_discovery_gives_topic_field_and_unit(config, signal):
    (stream,) = streams_of(retained({"homeassistant/sensor/x/config": config})).values()
    assert list(summary(stream).values()) == [(*signal, "watched")]


@pytest.mark.parametrize(
    "config",
    [
        {"stat_t": "a", "val_tpl": "{{ value_json.a + value_json.b }}"},
        {"stat_t": "a/boots", "ent_cat": "diagnostic"},
        {"stat_t": "a/since", "dev_cla": "timestamp"},
        {"stat_t": "rulewatch/pi1/status"},
        {"stat_t": "+/a"},
        {"stat_t": 5},
        [],
    ],
)
def test_what_announces_no_reading_drafts_nothing(config):
    assert not streams_of(retained({"homeassistant/sensor/x/config": config}))


def test_an_announced_total_gets_a_rate():
    config = {"stat_t": "tank/drawn", "stat_cla": "total_increasing"}
    assert streams_of(retained({"homeassistant/sensor/x/config": config}))["tank"].signals["drawn"].rate == 3600


def test_zigbee2mqtts_device_list_gives_the_draft_that_a_message_would():
    units = {"temperature": "°C", "pressure": "hPa", "battery": "%", "voltage": "mV", "linkquality": "lqi"}
    lamp = {"type": "light", "features": [exposed("state", kind="binary", access=7), exposed("hue", access=7)]}
    exposes = [*(exposed(*each) for each in units.items()), exposed("offset", access=7, category="config")]
    payload = {"temperature": 20, "pressure": 1004, "battery": 90, "voltage": 2900, "linkquality": 80}
    assert streams_of(retained(zigbee(attic=exposes, lamp=[lamp]))) == streams_of(
        [message("zigbee2mqtt/attic", payload)]
    )


def test_tasmota_discovery_gives_the_signals_and_the_owners_name():
    assert {name: summary(stream) for name, stream in streams_of(retained(TASMOTA)).items()} == {
        "Dish_washer": {
            "ENERGY.Power": ("tele/tasmota_A1B2C3/SENSOR", "ENERGY.Power", "W", "watched"),
            "ENERGY.Voltage": ("tele/tasmota_A1B2C3/SENSOR", "ENERGY.Voltage", "V", "context"),
            "POWER": ("tele/tasmota_A1B2C3/STATE", "POWER", "", "context"),
        }
    }


def test_a_last_will_is_enough_for_a_stream_but_not_a_gateways_or_an_offline_devices():
    wills = {
        "tele/kettle/LWT": "Online",
        "zigbee2mqtt/attic/availability": {"state": "online"},
        "meter/connection": "connected",
        "zigbee2mqtt/bridge/state": "online",
        "homeassistant/status": "online",
        "hub/status": "online",
        "hub/pump/status": "online",
        "tele/tasmota_A1B2C3/LWT": "Offline",
    }
    planned = plan_of(retained(wills | TASMOTA))
    assert {name: each.stream.topics for name, each in planned.streams.items()} == {
        "kettle": ("tele/kettle/SENSOR",),
        "attic": ("zigbee2mqtt/attic",),
        "meter": ("meter/#",),
        "pump": ("hub/pump/#",),
    }
    assert list(unheard(planned)) == [
        "Known but not yet heard: hub/pump, kettle, meter. To hear them, listen for 10 min: --seconds 600.",
        "Known but not yet heard: zigbee2mqtt/attic. To hear them, listen for 1 h: --seconds 3600.",
        "Offline, and so left out: tasmota_A1B2C3.",
    ]


def test_a_stream_from_a_last_will_waits_without_alarm_and_then_watches_what_matters():
    (stream,) = streams_of(retained({"tele/kettle/LWT": "Online"})).values()
    rig = Rig({"kettle": {"topics": stream.topics, "ignore": stream.ignore}})
    rig.wait(7 * 86400)
    rig.send("tele/kettle/SENSOR", {"ENERGY": {"Total": 5, "Today": 1, "Power": 80, "Factor": 1, "Current": 0.4}})
    assert (rig.alarms(), rig.table()) == ([], [{"ENERGY.Power": 80}])


def test_what_is_only_announced_is_listed_apart_and_only_within_the_filters():
    messages = retained(TASMOTA | {"tele/kettle/LWT": "Online"})
    listed = as_json(surveyed(messages), plan_of(messages, ["tele/kettle/#", "tasmota/#"]))
    assert (listed["signals"], listed["unheard"]) == ([], [{"device": "kettle", "listen_s": 600}])


def test_a_device_that_a_fleet_takes_in_is_not_watched_twice():
    heard = [message(f"tele/fan{n}/SENSOR", {"speed": 1}) for n in range(3)]
    assert set(streams_of([*heard, *retained({"tele/fan9/LWT": "Online"})])) == {"fan"}

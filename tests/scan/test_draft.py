"""Every draft passes `check`, and means what was planned."""

import random

import pytest
from msgspec.structs import replace

from agent.config import Broker, Config, Tls
from agent.loader import load
from agent.scan.draft import draft
from agent.scan.inventory import as_json
from agent.scan.plan import plan
from agent.scan.unheard import unheard_in
from tests.scan.site import message
from tests.scan.test_plan import surveyed

PIECES = [
    *"/// :#+*%$'\"\\{}[],&!|>-_.?~=@`0\n\t\0\x1b\x85\u2028\ufeff\uffffé²٣😀",
    *(
        "on",
        "null",
        "~",
        "<<",
        "---",
        "1e3",
        "010",
        "rulewatch",
        "$share",
        "t" * 99,
        "\x01" * 120,
        "\U000e0001" * 120,
        "😀" * 80,
    ),
    *("battery", "battery_low", "battery_ok", "temp", "power", "energy", "contact", "value", "name", "id", "status"),
]


def traffic(rng):
    def name():
        return "".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 3])))

    def value():
        return rng.choice([1, 50, -127, 327.67, True, None, name(), f"3 {name()}"])

    def some(make):
        return [make() for _ in range(3)]

    topic, device = name(), name()
    yield from some(lambda: (name(), rng.choice([{name(): value(), name(): value()}, name(), "1"])))
    yield from some(lambda: (f"zigbee2mqtt/{device}", {name(): value(), name(): value(), "contact": value()}))
    yield from some(lambda: (f"{topic}/{name()}/x", {"battery": value(), "temp": value()}))
    yield from some(lambda: (topic, {rng.choice(["tag", "mac"]): name(), "value": value(), "unit": name()}))
    yield from some(lambda: ("list", some(lambda: {"name": name(), name(): value(), "value": value()})))
    yield from some(lambda: ("rtl_433/x/events", {"model": name(), "id": name(), "humidity": 1}))
    yield "influx", f"m,{name()}=a t=1"
    yield "senml", [{"bn": name(), "n": name(), "u": name(), "v": 1}]
    yield rng.choice(["{}/status", "tele/{}/LWT", "zigbee2mqtt/{}/availability"]).format(name()), "online"
    entity = {"stat_t": name(), "val_tpl": f"{{{{ value_json['{name()}'] }}}}", "unit_of_meas": value()}
    yield f"homeassistant/sensor/{device}/config", entity | {"dev": {"name": value()}}
    exposes = some(lambda: {"type": "numeric", "access": 1, "property": name(), "unit": name()})
    yield "zigbee2mqtt/bridge/devices", [{"friendly_name": name(), "definition": {"exposes": exposes}}]
    yield "tasmota/discovery/A/config", {"t": name(), "dn": value(), "ft": "%prefix%/%topic%/", "tp": ["", "", name()]}
    yield "tasmota/discovery/A/sensors", {"sn": rng.choice([{name(): {name(): value()}}, value()])}
    yield "ok", "1"


def loads_as_planned(messages, settings, path):
    survey = surveyed(messages)
    planned = plan(survey, unheard_in(survey))
    path.write_text(draft(settings, planned), encoding="utf-8")
    assert load(path) == replace(settings, streams={name: each.stream for name, each in planned.streams.items()})
    assert len(as_json(survey, planned)["signals"]) == survey.signal_count


@pytest.mark.parametrize("seed", range(4))
def test_the_draft_loads_as_planned_whatever_the_names_hold(tmp_path, seed):
    rng, password = random.Random(seed), tmp_path / "pass word"
    password.write_text("secret")
    broker = Broker(host="::1", port=1884, username="no", password_file=str(password), tls=Tls(verify=False))
    settings = Config(id="010", streams={}, broker=broker, decimal_mark=",", timezone="America/Port-au-Prince")
    for _ in range(20):
        loads_as_planned([message(*each) for each in traffic(rng)], settings, tmp_path / "draft.yaml")


def test_long_names_do_not_make_the_draft_larger_than_a_config_may_be(tmp_path):
    heard = [message(f"{'t' * 400}{n}", {f"{'f' * 200}{n}_{k}": 1 for k in range(10)}) for n in range(200)]
    loads_as_planned(heard, Config(id="pi1", streams={}), tmp_path / "draft.yaml")


def test_commands_are_off_until_their_line_is_uncommented(tmp_path):
    path, text = tmp_path / "draft.yaml", draft(Config(id="pi1", streams={}), plan(surveyed([message("a/b", "1")])))
    for written, is_allowed in (text, False), (text.replace("# allow_commands", "allow_commands"), True):
        path.write_text(written)
        assert load(path).allow_commands is is_allowed

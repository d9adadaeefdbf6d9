"""Odd values, commands, config edits, crashes and clock jumps, in random order."""

import random

import pytest

from agent.engine.requests.dispatch import VERBS
from tests.engine.rig import Rig

VALUES = [
    lambda x: x,
    lambda x: 2 * x + 5,
    lambda x: x * 1e29,
    lambda x: x * 1e-300,
    lambda x: 0,
    lambda x: None,
    lambda x: x > 0.5,
    lambda x: f"word {int(99 * x)}",
]
DEVICES = [f"f/{number}" for number in range(4)]


def some_config(rng):
    options = [{}, {}, {"rate": 3600}, {"role": "context"}, {"type": "categorical"}, {"hold": 5}]
    options += [{"alarm_if": [{"above": 0.5, "for": 2}, {"is": "word 3"}]}, {"role": "limits", "max_silence": 20}]
    signals = {name: {"topic": "f/+", "field": name} | rng.choice(options) for name in rng.sample("abc", 2)}
    block = rng.choice([{"topics": ["f/+"]}, {"signals": signals | {"setpoint": {"topic": "f/+/setpoint"}}}])
    block |= rng.choice([{}, {}, {"period": 5}, {"device_time": True}, {"max_silence": 30}])
    return {"f": block | {"fleet": {"segment": 2}, "warmup": rng.choice([1, 100])}}


@pytest.mark.parametrize("seed", range(20))
def test_the_engine_carries_on_and_subscribers_see_what_it_has_raised(seed):
    rng, settings = random.Random(seed), {"allow_commands": True, "homeassistant": True, "publish_values": True}
    settings["thin_edge"] = True
    rig, values = Rig(some_config(rng), **settings), dict.fromkeys("abc", VALUES[0])
    checkpoint = rig.checkpoint()
    for _ in range(30):
        match rng.choice(["rows", "rows", "rows", "values", "wait", "ask", "edit", "save", "crash", "jump", "retain"]):
            case "rows":
                for _ in range(rng.choice([1, 40])):
                    rig.elapsed_s += 1
                    row = {name: value(rng.random()) for name, value in values.items()}
                    rig.engine.receive([rig.message(topic, row) for topic in DEVICES])
            case "values":
                values[rng.choice("abc")] = rng.choice(VALUES)
            case "wait":
                rig.wait(60)
            case "ask":
                rig.ask(rng.choice(list(VERBS)), stream=rng.choice(["f", "f:0", "_agent"]))
            case "edit":
                rig.restart(some_config(rng), **settings)
            case "save":
                checkpoint = rig.checkpoint()
            case "crash":
                rig.restart(checkpoint=checkpoint, down_s=10)
                for topic, payload in rig.retained().items():
                    rig.send(topic, payload, retain=True)
            case "jump":
                rig.wall_offset_s += rng.choice([-1e6, 1e6])
            case "retain":
                rig.engine.receive([rig.message(f"{topic}/setpoint", 21, retain=True) for topic in DEVICES])
        rig.drain()
    shown = {(alarm["stream"], alarm["kind"]) for alarm in rig.retained().values() if alarm.get("state") == "raised"}
    raised = {(alarm["stream"], alarm["kind"]) for alarm in rig.engine.board.raised()}
    assert shown == raised - rig.engine.site.publisher.flood.held.keys()
    assert sum(topic.startswith("te/") for topic in rig.retained()) == len(shown)

"""What subscribers see matches what a real daemon knows, and what it has answered stays done."""

import json
import resource
import signal

import pytest

from tests.engine.rig import PUMP
from tools.harness.processes import Mosquitto, Watcher, eventually
from tools.harness.pump import ALARM, LEARNED, STATUS, logged, restart, rows, status, wait_for_rows

FREEZER = {"freezer": {"signals": {"air": {"topic": "t", "alarm_if": [{"above": -12}]}}}}
LIMIT = "rulewatch/pi1/alarms/freezer/limit"


def retained(watcher, prefix):
    latest = {message.topic: message.payload for message in watcher.messages[:] if message.topic.startswith(prefix)}
    return {topic: json.loads(payload) for topic, payload in latest.items() if payload}


def fill_disk(agent):
    _, ceiling = resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (0, ceiling))


@pytest.mark.parametrize("mishap", ["full disk", "damaged journal"])
def test_an_alarm_that_the_disk_has_lost_is_taken_over_from_the_broker(online, plant, watcher, mishap):
    agent = online()
    plant.send(LEARNED)
    wait_for_rows(watcher, plant.sent)
    restart(agent, watcher)
    if mishap == "full disk":
        fill_disk(agent)
    plant.fail()
    raised = watcher.wait(ALARM, state="raised")
    agent.process.kill()
    agent.stop()
    if mishap == "damaged journal":
        for path in agent.state.glob("alarms.sqlite*"):
            path.write_bytes(b"rubbish" * 1000)
    watcher.wait(STATUS, state="offline")
    highest = max(alarm["seq"] for alarm in watcher.seen("rulewatch/pi1/alarms/#"))

    agent.start()
    eventually(lambda: len(watcher.seen(ALARM, seq=raised["seq"])) > 1)
    assert status(watcher)["streams"]["pump"]["alarms"] == ["deviation"]
    plant.recover()
    assert watcher.wait(ALARM, state="cleared", id=raised["id"])["seq"] > highest
    eventually(lambda: {alarm["state"] for alarm in retained(watcher, "rulewatch/pi1/alarms").values()} == {"cleared"})


def test_moving_to_shards_and_back_strands_nothing(online, watcher):
    agent = online(FREEZER)
    watcher.publish("t", "-5", retain=True)
    raised = watcher.wait(LIMIT, state="raised")
    agent.stop()
    agent.configure(shard={"of": 1})
    agent.start()
    watcher.wait(LIMIT, state="cleared", reason="removed", id=raised["id"])
    watcher.wait("rulewatch/pi1-1/alarms/freezer/limit", state="raised")
    eventually(lambda: not retained(watcher, "rulewatch/pi1/"))
    agent.stop()
    agent.configure(shard=None)
    agent.start()
    eventually(lambda: not retained(watcher, "rulewatch/pi1-1/") and LIMIT in retained(watcher, "rulewatch/pi1/"))


def test_switching_thin_edge_off_takes_its_alarms_back(online, watcher, mosquitto, started):
    edge, agent = started(Watcher(mosquitto.port, "te/#")), online(FREEZER, thin_edge=True)
    watcher.publish("t", "-5")
    eventually(lambda: retained(edge, "te/"))
    agent.configure(thin_edge=False)
    restart(agent, watcher)
    eventually(lambda: not retained(edge, "te/"))
    assert status(watcher)["alarms"] == 1


def test_upstream_hears_that_the_sensors_broker_is_down(start_agent, mosquitto, tmp_path, started):
    upstream = started(Mosquitto(tmp_path))
    far = started(Watcher(upstream.port))
    start_agent(PUMP, upstream={"host": "127.0.0.1", "port": upstream.port})
    far.wait(STATUS, state="online")
    mosquitto.stop()
    assert "nothing is being watched" in far.wait("rulewatch/pi1/alarms/_agent/broker", state="raised")["text"]
    mosquitto.start()
    far.wait("rulewatch/pi1/alarms/_agent/broker", state="cleared")


@pytest.mark.parametrize("verb", ["freeze", "reset", "shelve"])
def test_a_command_that_has_been_answered_outlives_a_power_cut(online, plant, watcher, verb):
    agent = online(allow_commands=True)
    plant.send(LEARNED)
    wait_for_rows(watcher, plant.sent)
    restart(agent, watcher)
    assert watcher.ask("pi1", verb)["ok"]
    restart(agent, watcher, kill=True)
    pump, told = status(watcher)["streams"]["pump"], str(watcher.ask("pi1", "explain")["data"])
    found = {"freeze": pump["phase"] == "frozen", "reset": pump["rows"] == 0, "shelve": "are shelved" in told}
    assert found == {each: each == verb for each in found}


def test_a_command_that_cannot_be_saved_says_so(online, watcher):
    fill_disk(online(allow_commands=True))
    done = watcher.ask("pi1", "freeze")["data"]
    assert done["saved"] is False and "a power cut would undo it" in done["text"]
    assert status(watcher)["streams"]["pump"]["phase"] == "frozen"


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_mending_a_typo_brings_the_models_back(online, plant, watcher, how):
    agent = online()
    plant.send(LEARNED)
    wait_for_rows(watcher, plant.sent)
    for topic, words in ("plant/pmup", "this config drops the models of speed"), ("plant/pump", "are back"):
        agent.configure(streams={"pump": PUMP["pump"] | {"topics": [topic]}})
        agent.process.send_signal(signal.SIGHUP) if how == "reload" else restart(agent, watcher)
        logged(agent, words)
    assert rows(watcher) == LEARNED
    plant.fail()
    watcher.wait(ALARM, state="raised")


def test_a_backlog_is_judged_row_by_row(online, plant, watcher):
    agent = online({"pump": {"topics": ["plant/pump"], "period": "10ms"}})
    agent.stop()
    plant.send(180)
    eventually(lambda: watcher.seen(STATUS, state="offline"))
    watcher.messages.clear()
    agent.start()
    watcher.wait(STATUS, state="online")
    eventually(lambda: status(watcher)["counters"]["messages"] == 180)
    eventually(lambda: rows(watcher) + status(watcher)["counters"].get("backlog_dropped", 0) >= 180)


def test_a_noisy_stream_keeps_no_other_streams_alarm_back(online, watcher):
    limits = {"alarm_if": [{"above": 10, "severity": "warning"}]}
    online({name: {"signals": {"a": {"topic": name} | limits}} for name in ("noisy", "quiet")})
    for topic in ["noisy"] * 12 + ["quiet"]:
        watcher.publish(topic, "20")
        watcher.publish(topic, "0")
    watcher.wait("rulewatch/pi1/alarms/quiet/limit", state="cleared")
    assert len(watcher.seen("rulewatch/pi1/alarms/noisy/limit", event="raised")) == 10


def test_a_critical_alarm_is_never_kept_back(online, watcher):
    online({"noisy": {"signals": {"a": {"topic": "t", "alarm_if": [{"above": 10, "severity": "critical"}]}}}})
    for value in ["20", "0"] * 12:
        watcher.publish("t", value)
    eventually(lambda: len(watcher.seen("rulewatch/pi1/alarms/noisy/limit", event="cleared")) == 12)


def test_a_dead_device_expires_although_no_run_lasts_that_long(online, watcher):
    agent = online({"f": {"topics": ["f/+"], "fleet": {"segment": 2, "expire": "4s"}}})
    watcher.publish("f/dead", {"a": 1})
    eventually(lambda: "f:dead" in status(watcher)["streams"])
    for _ in range(8):
        eventually(lambda: status(watcher)["uptime_s"] >= 2)
        if "f:dead" not in status(watcher)["streams"]:
            return
        restart(agent, watcher)
    pytest.fail("it never expired")

"""A command runs while its sender is waiting for it, or never."""

import json
import signal
import time
from collections import Counter

import pytest

from agent.broker.freshness import FRESH_S
from agent.daemon.requests import Requests
from agent.events import Message, Now
from tests.engine.rig import PUMP
from tools.harness.processes import Agent, Mosquitto, Watcher, eventually, rulewatch
from tools.harness.pump import STATUS, Plant, rows, status, wait_for_rows

EVERYTHING = {"pump": {"topics": ["#"]}}
RESET, RESPONSE = "rulewatch/pi1/request/reset", "rulewatch/pi1/response/reset"


@pytest.mark.parametrize("protocol", ["auto", "3.1.1"])
@pytest.mark.parametrize(
    ("streams", "settings"), [(EVERYTHING, ""), (PUMP, "queue_qos0_messages true")], ids=["overlap", "qos-0-queue"]
)
def test_a_command_that_the_broker_kept_never_runs(tmp_path, started, protocol, streams, settings):
    broker = started(Mosquitto(tmp_path, f"allow_anonymous true\n{settings}"))
    watcher, plant = started(Watcher(broker.port)), Plant(broker.port)
    link = {"host": "127.0.0.1", "port": broker.port, "protocol": protocol}
    agent = started(Agent(tmp_path / "agent", broker.port, streams, broker=link, allow_commands=True))
    watcher.wait(STATUS, state="online")
    plant.send(50)
    wait_for_rows(watcher, 50)
    agent.stop()
    assert "is offline" in rulewatch("reset", "-c", agent.config).stderr
    for _ in range(2):  # one at the head of the broker's queue, and one far beyond its window
        watcher.publish(RESET, {}).wait_for_publish()
        plant.send(500)
    watcher.publish(RESET, {"stream": "pump"}).wait_for_publish()
    watcher.messages.clear()
    agent.start()
    eventually(lambda: len(watcher.seen(RESPONSE, transaction=None)) == 3)
    assert not watcher.seen(RESPONSE, transaction=None, ok=True)
    eventually(lambda: rows(watcher) > 1000)  # of 1,050; mosquitto 2.0.11 loses one to `queue_qos0_messages`
    assert status(watcher)["counters"]["commands_stale"] == 3
    assert "refused a stale reset" in agent.log.read_text()
    eventually(lambda: watcher.ask("pi1", "freeze")["ok"])
    watcher.publish(RESET, {})
    wait_for_rows(watcher, 0)


def test_a_plain_command_runs_as_soon_as_a_restarted_agent_is_online(online, watcher):
    agent = online(EVERYTHING, allow_commands=True)
    agent.stop()
    watcher.wait(STATUS, state="offline")
    watcher.messages.clear()
    agent.start()
    watcher.wait(STATUS, state="online")
    assert watcher.ask("pi1", "freeze")["ok"]


def test_plain_commands_work_again_though_the_agent_may_not_read_its_status(tmp_path, started):
    (acl := tmp_path / "acl").write_text("topic write #\ntopic read rulewatch/+/+/+\ntopic read plant/#\n")
    broker = started(Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {acl}"))
    watcher = started(Watcher(broker.port))
    agent = started(Agent(tmp_path / "agent", broker.port, EVERYTHING, allow_commands=True))
    eventually(lambda: watcher.publish("rulewatch/pi1/request/status", {}) and watcher.seen("rulewatch/pi1/response/+"))
    agent.stop()
    watcher.publish(RESET, {}).wait_for_publish()
    agent.start()
    assert not watcher.wait(RESPONSE)["ok"]
    eventually(lambda: time.sleep(6) or watcher.ask("pi1", "freeze")["ok"])  # a lull is what ends the backlog


@pytest.mark.parametrize("protocol", ["auto", "3.1.1"])
def test_a_command_sent_to_a_stalled_agent_never_runs(online, mosquitto, plant, watcher, protocol):
    link = {"host": "127.0.0.1", "port": mosquitto.port, "protocol": protocol}
    agent = online(EVERYTHING, broker=link, allow_commands=True)
    lease = watcher.ask("pi1", "reset", lease_s=1)["data"]["lease"]
    agent.process.send_signal(signal.SIGSTOP)
    try:
        plant.send(200)
        watcher.publish(RESET, {"transaction": "plain"})
        watcher.publish(RESET, {"transaction": "leased", "lease": lease})
        assert "no answer" in rulewatch("reset", "-c", agent.config, "--timeout", FRESH_S + 1).stderr
    finally:
        agent.process.send_signal(signal.SIGCONT)
    assert "away or behind" in watcher.wait(RESPONSE, transaction="plain")["error"]
    assert "lease has run out" in watcher.wait(RESPONSE, transaction="leased")["error"]
    wait_for_rows(watcher, 200)
    assert rulewatch("reset", "-c", agent.config).returncode == 0
    assert rows(watcher) == 0


def outcome(requests, fields, arrived_s=0, now_s=0, waited=0, verb="reset"):
    """The response, or None if the request goes on to the engine."""
    payload = fields if isinstance(fields, bytes) else json.dumps(fields).encode()
    requests.sift([Message(f"rulewatch/pi1/request/{verb}", payload, False, Now(arrived_s, 0))], waited)
    popped = requests.pop(Now(now_s, 0))
    return None if isinstance(popped, Message) else json.loads(popped.payload)


def test_a_lease_serves_once_and_until_it_runs_out_also_in_a_backlog():
    requests = Requests("rulewatch/pi1", Counter())
    first, second = (outcome(requests, {"lease_s": 30})["data"] for _ in range(2))
    assert outcome(requests, first, now_s=29, waited=1) is None
    assert not outcome(requests, first, 29, 29)["ok"]
    assert not outcome(requests, second, 30, 30)["ok"]
    for bad in {"lease_s": "soon"}, {"lease_s": -1}, {"lease": ["x"]}, {"lease": None}:
        assert not outcome(requests, bad)["ok"]


def test_a_command_that_waited_its_turn_too_long_is_refused_and_a_question_never_is():
    requests = Requests("rulewatch/pi1", Counter())
    assert outcome(requests, b"", now_s=FRESH_S) is None
    assert not outcome(requests, b"", now_s=FRESH_S + 1)["ok"]
    assert outcome(requests, {}, now_s=1000, waited=1, verb="status") is None

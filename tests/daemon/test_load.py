"""A real daemon under floods: its memory stays within what `check` predicts, and it recovers by itself."""

import json
import signal

import pytest

from agent.broker.client import Client
from agent.daemon import batching
from agent.engine.memory import estimate
from agent.loader import load
from tools.bench import soak
from tools.bench.meter import peak_mb
from tools.harness.processes import eventually
from tools.harness.pump import rows, status, wait_for_rows


def assert_within_its_memory(agent):
    assert 1e6 * peak_mb(agent.process.pid) <= min(estimate(load(agent.config))[1], 64 * 2**20)


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_huge_and_deep_payloads_are_dropped_and_counted(online, mosquitto, plant, watcher, protocol):
    agent = online(broker={"host": "127.0.0.1", "port": mosquitto.port, "protocol": protocol})
    for payload in [bytes(30_000_000)] * 2 + [bytes(2_000_000)] * 20 + [b"[" * 100_000]:
        watcher.publish("plant/pump", payload)
    watcher.publish("plant/pump", next(plant.readings))
    wait_for_rows(watcher, 1)
    counters = status(watcher)["counters"]
    assert counters["dropped"] == counters["oversize"] == (21 if protocol == "5" else 23)
    assert_within_its_memory(agent)


def test_a_backlog_far_beyond_one_batch_is_worked_through(online, mosquitto, watcher):
    agent = online(soak.EIGHT_SIGNALS)
    agent.process.send_signal(signal.SIGSTOP)
    try:
        soak.Firehose(mosquitto.port).send(20_000)
    finally:
        agent.process.send_signal(signal.SIGCONT)
    wait_for_rows(watcher, 20_000, "plant")
    assert status(watcher)["counters"]["batches_behind"] > 0
    assert_within_its_memory(agent)


def test_endless_topics_fields_categories_and_requests_stay_bounded(online, plant, watcher):
    agent = online({"pump": {"topics": ["plant/pump"]}, "rest": {"topics": ["site/#"], "max_signals": 8}})
    plant.send(400)
    agent.process.send_signal(signal.SIGSTOP)
    try:
        with Client(plant.broker) as client:
            for n in range(3000):
                client.publish(f"site/{n}", json.dumps({f"field{n}": n}), qos=0)
                client.publish("site/mode", json.dumps({"mode": f"mode{n}", f"other{n}": 1}), qos=0)
                client.publish("rulewatch/pi1/request/rules", b"{}", qos=0)
    finally:
        agent.process.send_signal(signal.SIGCONT)
    assert eventually(lambda: status(watcher)["counters"].get("requests_dropped"))
    plant.send(10)
    eventually(lambda: rows(watcher) == 410)
    assert_within_its_memory(agent)


def test_overload_is_lasting_strain_and_ends_after_as_long_without():
    meter = batching.Strain()

    def run(start_s, end_s, strained):
        for second in range(start_s, end_s):
            meter.note(strained, second - 1, second)
        return meter.overloaded

    assert not run(0, 25, True)
    assert not run(25, 30, False)
    assert not run(30, 55, True)
    assert run(55, 65, True)
    assert run(65, 90, False)
    assert not run(90, 100, False)

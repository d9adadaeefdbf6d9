"""A link on its own against mosquitto, on a clock that runs fast so that its timers need no waiting."""

import math
import signal
import time

import pytest

from agent.broker import connection, link
from agent.broker.client import Client
from agent.broker.connection import Session, connect
from agent.broker.link import Link
from agent.broker.outbox import Outbox
from agent.config import Broker
from agent.daemon.background import spawner
from agent.events import Now, Publication
from tests.broker.fronts import Strict
from tools.harness.processes import Mosquitto, Watcher, eventually

STATUS = "rulewatch/pi1/status"


class Driver:
    def __init__(self, port, filters=("plant/#",), held=None, **settings):
        self.outbox, self.held, self.messages, self.ups = Outbox(100), {} if held is None else held, [], 0
        self.settings = Broker(host="127.0.0.1", port=port, **settings)
        session = Session("pi1", 2000, 30, Publication(STATUS, b"{}", True, ()), persistent=True)
        spawn = spawner(lambda: None)
        self.link = Link(self.settings, session, self.outbox, self.held, lambda *args: spawn(connect, *args), True)
        self.link.subscribe(dict.fromkeys(filters, 1))
        self.skipped_s = 0
        self.until(lambda: self.ups and self.link.idle)

    def publish(self, topic, payload, durable=True):
        self.outbox.put(Publication(topic, payload, True, (), durable))
        self.outbox.released = self.outbox.last

    def step(self, skip_s=0):
        self.skipped_s += skip_s
        now = Now(time.monotonic() + self.skipped_s, time.time())
        self.link.read(now, 10**6)
        self.messages += self.link.take(now)
        if self.link.maintain(now):
            self.ups += 1
            self.publish(STATUS, b'{"state": "online"}', durable=False)
        self.link.send(now)

    def until(self, condition, skip_s=0):
        eventually(lambda: self.step(skip_s if self.link.idle else 0) or condition())

    def topics(self):
        return [message.topic for message in self.messages]

    def stop(self):
        self.link.close(goodbye=True)


both_protocols = pytest.mark.parametrize("protocol", ["5", "3.1.1"])


@both_protocols
@pytest.mark.parametrize("remembered", [True, False])
def test_old_subscriptions_are_dropped(mosquitto, watcher, started, protocol, remembered):
    first = Driver(mosquitto.port, ["old", "kept"], protocol=protocol)
    first.stop()
    second = started(Driver(mosquitto.port, ["kept"], first.held if remembered else {}, protocol=protocol))
    watcher.publish("old", 1)
    watcher.publish("kept", 1)
    second.until(lambda: second.messages)
    assert (second.topics(), list(second.held.values())) == (["kept"], [["kept"]])


@both_protocols
def test_messages_sent_during_a_restart_are_not_lost(mosquitto, watcher, started, protocol):
    first = Driver(mosquitto.port, protocol=protocol)
    first.stop()
    watcher.publish("plant/a", 1).wait_for_publish()
    second = started(Driver(mosquitto.port, held=first.held, protocol=protocol))
    second.until(lambda: second.topics() == ["plant/a"])


def test_retries_back_off_to_a_ceiling(mosquitto, started):
    driver = started(Driver(mosquitto.port))
    mosquitto.stop()
    waits = []
    for failures in range(10):
        driver.until(lambda: not driver.link.connection and driver.link.counts["connect_failures"] == failures)  # noqa: B023
        waits.append(driver.link.due_s - time.monotonic() - driver.skipped_s)
        driver.step(skip_s=waits[-1])
    assert waits[0] < 1 < waits[4] < 10 < waits[-1] <= 15


def test_it_recovers_from_the_stall_that_oversize_messages_cause(mosquitto, watcher, started, monkeypatch):
    monkeypatch.setattr(connection, "RECEIVE_MAXIMUM", 5)
    driver = started(Driver(mosquitto.port))
    driver.until(lambda: driver.link._delivery.works)
    for _ in range(8):
        watcher.publish("plant/camera", bytes(5000))
    watcher.publish("plant/after", 1).wait_for_publish()
    driver.until(lambda: driver.messages, skip_s=1)
    assert driver.topics() == ["plant/after"]
    assert driver.link.counts["stalls"] >= 1


def test_a_quiet_connection_is_left_alone(mosquitto, started, monkeypatch):
    monkeypatch.setattr(link, "FRESH_S", math.inf)  # or each leap of the clock would count as a stall
    driver = started(Driver(mosquitto.port))
    for _ in range(5):
        asked = driver.link.connection.wire.acknowledged
        driver.step(skip_s=31)
        driver.until(lambda: driver.link.connection.wire.acknowledged > asked)  # noqa: B023
        driver.step()
    assert (driver.ups, driver.messages, driver.link.counts["stalls"]) == (1, [], 0)


def test_a_broker_that_falls_mute_is_given_up(mosquitto, started, monkeypatch, caplog):
    monkeypatch.setattr(connection, "KEEPALIVE_S", 1)
    driver = started(Driver(mosquitto.port))
    mosquitto.process.send_signal(signal.SIGSTOP)
    try:
        driver.until(lambda: driver.link.counts["disconnects"], skip_s=0.2)
    finally:
        mosquitto.process.send_signal(signal.SIGCONT)
    assert "Keep alive timeout" in caplog.text
    driver.until(lambda: driver.ups == 2, skip_s=0.2)


@pytest.mark.parametrize(
    ("protocol", "setting", "cause"),
    [
        ("5", "max_packet_size", "too large"),
        ("5", "message_size_limit", "too large"),
        ("3.1.1", "max_packet_size", "hung up on it 3 times"),
    ],
)
def test_a_refused_publication_is_reported_and_the_rest_arrive(tmp_path, started, caplog, protocol, setting, cause):
    broker = started(Mosquitto(tmp_path, f"allow_anonymous true\n{setting} 1000"))
    watcher, driver = started(Watcher(broker.port, "out/#")), started(Driver(broker.port, protocol=protocol))
    for topic, size in ("out/before", 10), ("out/large", 1500), ("out/after", 10):
        driver.publish(topic, bytes(size))
    driver.until(lambda: not driver.outbox and watcher.messages and watcher.messages[-1].topic == "out/after", 1)
    assert list(dict.fromkeys(message.topic for message in watcher.messages)) == ["out/before", "out/after"]
    assert driver.link.counts["publications_refused"] == 1
    assert "refused the publication to out/large" in caplog.text
    assert cause in caplog.text


def test_a_state_that_ends_connections_is_not_tried_for_ever(tmp_path, started):
    broker = started(Mosquitto(tmp_path, "allow_anonymous true\nmax_packet_size 1000"))
    driver = started(Driver(broker.port, protocol="3.1.1"))
    for refusals in 1, 2, 3:
        driver.publish("summary", bytes(1500), durable=False)
        driver.until(lambda: driver.link.counts["publications_refused"] == refusals, skip_s=1)  # noqa: B023
    assert driver.link.counts["disconnects"] <= 4


@pytest.mark.parametrize(("protocol", "cause"), [("5", "Not authorized"), ("3.1.1", "check the broker's ACL")])
def test_a_denied_publish_is_named(tmp_path, started, caplog, protocol, cause):
    (tmp_path / "acl").write_text("topic read #\n")
    broker = started(Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {tmp_path / 'acl'}"))
    driver = started(Driver(broker.port, protocol=protocol))
    driver.until(lambda: cause in caplog.text, skip_s=1)
    assert STATUS in caplog.text
    assert driver.ups == 1


@both_protocols
def test_a_duplicate_client_id_is_named(mosquitto, started, caplog, protocol):
    twins = [started(Driver(mosquitto.port, protocol=protocol)) for _ in range(2)]
    twins[0].until(lambda: twins[1].step(0.2) or "client id pi1" in caplog.text, skip_s=0.2)
    assert "give each agent an id" in caplog.text


def test_a_burst_is_not_lost_in_a_default_broker(tmp_path, started):
    broker = started(Mosquitto(tmp_path, "allow_anonymous true\nmax_queued_messages 1000"))
    driver = started(Driver(broker.port))
    with Client(driver.settings) as publisher:
        for number in range(3000):
            publisher.publish("plant/a", str(number))
    driver.until(lambda: len(driver.messages) == 3000)


@both_protocols
def test_a_topic_that_was_denied_is_asked_for_again(mosquitto, watcher, started, protocol):
    front = started(Strict(mosquitto, lambda name: name != "plant/#"))
    driver = started(Driver(front.port, protocol=protocol))
    driver.until(lambda: driver.link.counts["subscriptions_refused"] and driver.link.connection)
    front.allows = lambda _: True
    watcher.publish("plant/a", 1, retain=True)
    driver.until(lambda: "plant/a" in driver.topics(), skip_s=1)


def test_a_denied_filter_that_was_dropped_from_the_config_is_forgotten(mosquitto, started):
    front = started(Strict(mosquitto))
    first = Driver(front.port, ["old", "kept"])
    first.stop()
    front.allows = lambda name: name != "old"
    second = started(Driver(front.port, ["kept"], first.held))
    second.until(lambda: list(second.held.values()) == [["kept"]] and second.link.connection)
    assert front.hang_ups == 2


@both_protocols
def test_many_denied_topics_are_tried_again_seldom(mosquitto, started, protocol):
    front = started(Strict(mosquitto, lambda name: not name.startswith("denied/")))
    driver = started(Driver(front.port, [f"denied/{n}" for n in range(8)], protocol=protocol))
    driver.until(lambda: driver.link.connection and driver.link.idle, skip_s=0.2)
    found, until_s = front.hang_ups, driver.skipped_s + 700
    driver.until(lambda: driver.skipped_s > until_s, skip_s=3)
    assert 1 <= front.hang_ups - found <= 2


def test_filters_that_the_acl_takes_away_later_cost_few_connections(mosquitto, started):
    front = started(Strict(mosquitto))
    driver, optional = started(Driver(front.port)), [f"device/{n}/availability" for n in range(30)]
    driver.link.subscribe(dict.fromkeys(["plant/#", *optional], 1), optional)
    driver.until(lambda: front.granted >= set(optional))
    front.allows = lambda name: name not in optional
    driver.link.connection.failure = "cut"
    driver.until(lambda: driver.link.counts["subscriptions_refused"] >= 30 and driver.link.connection, skip_s=0.2)
    assert front.hang_ups <= 7

"""The broker must keep an alarm until the notifier has it safe."""

from concurrent.futures import Future
from contextlib import closing
from datetime import UTC

import pytest

from agent.broker.connection import clock, connect
from agent.loader import load
from agent.notifier.listener import Listener
from agent.notifier.state_store import StateStore
from tools.harness.notifier import configure, record
from tools.harness.processes import eventually


def dial(settings, session):
    """Returns only when something has followed the handshake, if there is a session to resume."""
    connection, dialled = connect(settings, session), Future()
    eventually(lambda: connection.pull(clock(), 1) or connection.wire.messages or not session.resume)
    dialled.set_result(connection)
    return dialled


def titles_until(listener, last):
    notifications = []
    eventually(lambda: listener.turn(clock(), notifications.extend) or any(n.title == last for n in notifications))
    return [notification.title for notification in notifications]


@pytest.fixture
def returning(tmp_path, mosquitto, alarms):
    """Opens a listener that was away while an episode came and went. Nothing more is saved."""
    config = load(configure(tmp_path, mosquitto.port, []))
    alarms.publish(record("first"))
    with closing(StateStore(tmp_path)) as store:
        listener = Listener(config, store, UTC, 3600, dial)
        titles_until(listener, "Alarm (warning): first")
        listener.link.close(goodbye=True)
    alarms.publish(record())
    alarms.publish(record(reason="recovered"))
    return lambda: Listener(config, StateStore(tmp_path), UTC, 3600, dial)


def crash_before_saving(listener):
    def keep(notifications):
        if notifications:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        eventually(lambda: listener.turn(clock(), keep))
    listener.link.connection.wire.unsent.clear()  # what a killed process has not sent stays unsent
    listener.link.close(goodbye=False)


def stop_while_connecting(listener):
    listener.turn(clock(), list)
    assert listener.link.connection is None
    listener.link.close(goodbye=True)


@pytest.mark.parametrize("mishap", [crash_before_saving, stop_while_connecting])
def test_an_episode_that_was_received_but_not_saved_comes_again(returning, mishap):
    mishap(returning())
    listener = returning()
    assert titles_until(listener, "Back to normal: freezer") == ["Alarm (warning): freezer", "Back to normal: freezer"]
    listener.link.close(goodbye=True)

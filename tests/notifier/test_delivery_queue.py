"""A queue's limits and order, with the waits between tries taken out."""

import asyncio
import time
from contextlib import closing
from datetime import UTC

import pytest

from agent.notifier import delivery_queue as module
from agent.notifier.delivery_queue import DeliveryQueue
from agent.notifier.destinations import destinations_in
from agent.notifier.state_store import StateStore
from agent.notifier.wording import Notification
from tools.harness.processes import eventually


@pytest.fixture
def deliver(tmp_path, phone, monkeypatch):
    """Queues a notice for each title, about its first letter, and runs until `last` has arrived."""
    monkeypatch.setattr(module, "FIRST_RETRY_S", 0)
    (tmp_path / "urls").write_text(phone.url)

    async def run(titles, last):
        with closing(StateStore(tmp_path)) as store:
            queue = DeliveryQueue(*destinations_in(tmp_path / "urls"), store, UTC)
            queue.add([Notification(title[0], title, "body", "info", time.time()) for title in titles.split()])
            running = asyncio.create_task(queue.run())
            await asyncio.to_thread(eventually, lambda: last in phone.titles)
            queue.stop()
            await running
            return queue

    return lambda titles, last: asyncio.run(run(titles, last))


def test_a_full_queue_drops_its_oldest_and_counts_them(deliver, phone, monkeypatch, caplog):
    monkeypatch.setattr(module, "MAX_WAITING", 3)
    assert deliver("a b c d e", last="e").dropped == 2
    assert phone.titles == ["c", "d", "e"]
    assert "dropped 2 for ntfy on line 1, as over 3 were waiting" in caplog.text


@pytest.mark.parametrize("failures", range(1, 9))
def test_an_alarms_end_never_overtakes_its_start(deliver, phone, failures):
    phone.answer = lambda _: 503 if len(phone.asked) <= failures else 200
    deliver("a1 b1 a2 c1 b2 c2", last="c2")
    deliver("z", last="z")
    assert sorted(phone.titles, key=lambda title: title[0]) == ["a1", "a2", "b1", "b2", "c1", "c2", "z"]


def test_a_notice_that_is_always_refused_blocks_no_other_and_is_given_up(deliver, phone, monkeypatch):
    monkeypatch.setattr(module, "MAX_TRIES", 10)
    phone.answer = lambda payload: 400 if payload["title"] == "a1" else 200
    assert deliver("a1 a2 b1 c1", last="a2").dropped == 1
    assert phone.titles == ["b1", "c1", "a2"]
    assert [payload["title"] for payload in phone.asked].count("a1") == 10

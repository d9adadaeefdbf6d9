"""One destination's queue, and the task that delivers it. Each has its own, so a dead URL holds up no other."""

import asyncio
import logging
import time
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import tzinfo

from agent.notifier.destinations import Destination
from agent.notifier.state_store import StateStore, Table
from agent.notifier.wording import Notification, as_of

QUEUE_PREFIX = "queue "
MAX_WAITING = 2_000
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 120.0
STRIKES = 3  # failures in a row after which other notifications get a turn
MAX_TRIES = 1_000  # counted, not timed, because a Pi's clock may jump by weeks just as its network comes up
log = logging.getLogger(__name__)


class DeliveryQueue:
    def __init__(self, destination: Destination, store: StateStore, zone: tzinfo) -> None:
        self.dropped = 0
        self._destination, self._store, self._zone = destination, store, zone
        self._waiting: Table[Notification] = store.table(QUEUE_PREFIX + destination.key, Notification)
        self._tries: Counter[str] = Counter()  # by key in the queue
        self._failures, self._retry_s = 0, FIRST_RETRY_S
        self._cause: str | None = None  # of the last failure
        self._skipped: set[str] = set()  # the `about` of notifications that keep failing
        self._wake = asyncio.Event()
        self._stopping = False

    def add(self, notifications: list[Notification]) -> None:
        self._waiting.update((uuid.uuid4().hex, notification) for notification in notifications)
        if (excess := len(self._waiting) - MAX_WAITING) > 0:
            self._drop(list(self._waiting)[:excess], f"over {MAX_WAITING} were waiting")
        self._wake.set()

    def stop(self) -> None:
        """`run` ends once the outcome of a delivery that is under way is known, since it would be repeated if not."""
        self._stopping = True
        self._wake.set()

    async def run(self) -> None:
        while not self._stopping:
            if not self._waiting:
                await self._until(lambda: bool(self._waiting))
            elif not await self._deliver(self._next()):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._until(lambda: False), self._retry_s)
                self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (condition() or self._stopping):
            self._wake.clear()
            await self._wake.wait()

    def _next(self) -> str:
        """The oldest, but a notification that the service will never take must not block those about other things."""
        for key, notification in self._waiting.items():
            if notification.about not in self._skipped:
                return key
        self._skipped.clear()
        return next(iter(self._waiting))

    async def _deliver(self, key: str) -> bool:
        notification = self._waiting[key]
        cause = await asyncio.to_thread(self._destination.send, as_of(notification, time.time(), self._zone))
        if cause is None:
            self._failures, self._retry_s = 0, FIRST_RETRY_S
            self._remove(key)
        else:
            self._note_failure(key, notification, cause)
        self._cause = cause
        self._store.save()
        if cause is None:
            log.info("sent to %s: %s", self._destination.name, notification.title)
        return cause is None

    def _note_failure(self, key: str, notification: Notification, cause: str) -> None:
        if cause != self._cause:
            log.warning(
                "cannot send to %s: %s (%d waiting; still trying)", self._destination.name, cause, len(self._waiting)
            )
        self._failures += 1
        if self._failures >= STRIKES:
            self._skipped.add(notification.about)
        if key in self._waiting:  # it may have been dropped while it was under way
            self._tries[key] += 1
            if self._tries[key] >= MAX_TRIES:
                self._drop([key], f"it was tried {MAX_TRIES} times")

    def _drop(self, keys: list[str], why: str) -> None:
        for key in keys:
            self._remove(key)
        self.dropped += len(keys)
        log.error("dropped %d for %s, as %s (%d since the start)", len(keys), self._destination.name, why, self.dropped)

    def _remove(self, key: str) -> None:
        self._waiting.pop(key, None)
        self._tries.pop(key, None)

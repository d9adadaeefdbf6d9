"""One destination's queue, and the task that works it off. Each has its own, so a dead URL holds up no other."""

import asyncio
import logging
import time
import uuid
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import tzinfo

from agent.notifier.destinations import Destination
from agent.notifier.ledger import Ledger, Table
from agent.notifier.wording import Notice, as_of

QUEUE_PREFIX = "queue "
MAX_WAITING = 2_000
FIRST_RETRY_S, LAST_RETRY_S = 1.0, 120.0
STRIKES = 3  # failures in a row after which other notices get a turn
MAX_TRIES = 1_000  # counted, not timed, because a Pi's clock may jump by weeks just as its network comes up
log = logging.getLogger(__name__)


class Courier:
    def __init__(self, destination: Destination, ledger: Ledger, zone: tzinfo) -> None:
        self.dropped = 0
        self._destination, self._ledger, self._zone = destination, ledger, zone
        self._queue: Table[Notice] = ledger.table(QUEUE_PREFIX + destination.key, Notice)
        self._tries: Counter[str] = Counter()  # by key in the queue
        self._failures, self._retry_s = 0, FIRST_RETRY_S
        self._cause: str | None = None  # of the last failure
        self._passed_over: set[str] = set()  # what the notices that seem to be refused are about
        self._wake = asyncio.Event()
        self._stopping = False

    def add(self, notices: list[Notice]) -> None:
        self._queue.update((uuid.uuid4().hex, notice) for notice in notices)
        if (excess := len(self._queue) - MAX_WAITING) > 0:
            self._drop(list(self._queue)[:excess], f"over {MAX_WAITING} were waiting")
        self._wake.set()

    def stop(self) -> None:
        """`run` ends once the outcome of a delivery that is under way is known, since it would be repeated if not."""
        self._stopping = True
        self._wake.set()

    async def run(self) -> None:
        while not self._stopping:
            if not self._queue:
                await self._until(lambda: bool(self._queue))
            elif not await self._deliver(self._next()):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._until(lambda: False), self._retry_s)
                self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not (condition() or self._stopping):
            self._wake.clear()
            await self._wake.wait()

    def _next(self) -> str:
        """The oldest, but a notice that the service will never take must not block those about other things."""
        for key, notice in self._queue.items():
            if notice.about not in self._passed_over:
                return key
        self._passed_over.clear()
        return next(iter(self._queue))

    async def _deliver(self, key: str) -> bool:
        notice = self._queue[key]
        cause = await asyncio.to_thread(self._destination.send, as_of(notice, time.time(), self._zone))
        if cause is None:
            self._failures, self._retry_s = 0, FIRST_RETRY_S
            self._remove(key)
        else:
            self._note_failure(key, notice, cause)
        self._cause = cause
        self._ledger.save()
        if cause is None:
            log.info("sent to %s: %s", self._destination.name, notice.title)
        return cause is None

    def _note_failure(self, key: str, notice: Notice, cause: str) -> None:
        if cause != self._cause:
            log.warning(
                "cannot send to %s: %s (%d waiting; still trying)", self._destination.name, cause, len(self._queue)
            )
        self._failures += 1
        if self._failures >= STRIKES:
            self._passed_over.add(notice.about)
        if key in self._queue:  # it may have been dropped while it was under way
            self._tries[key] += 1
            if self._tries[key] >= MAX_TRIES:
                self._drop([key], f"it was tried {MAX_TRIES} times")

    def _drop(self, keys: list[str], why: str) -> None:
        for key in keys:
            self._remove(key)
        self.dropped += len(keys)
        log.error("dropped %d for %s, as %s (%d since the start)", len(keys), self._destination.name, why, self.dropped)

    def _remove(self, key: str) -> None:
        self._queue.pop(key, None)
        self._tries.pop(key, None)

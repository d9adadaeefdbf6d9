"""The notifier as a process. One thread owns the state, and only connecting and sending run on others."""

import asyncio
import logging
import os
import signal
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from agent import __version__
from agent.broker import access
from agent.broker.connection import Connection, Session, clock, connect
from agent.config import Broker, Config
from agent.errors import RunError
from agent.notifier.delivery_queue import QUEUE_PREFIX, DeliveryQueue
from agent.notifier.destinations import Destination
from agent.notifier.listener import Listener
from agent.notifier.state_store import StateStore
from agent.notifier.wording import Notification
from agent.store.folder import claim, state_folder
from agent.systemd import ServiceManager
from agent.text import time_zone

LONGEST_SLEEP_S = 10
log = logging.getLogger(__name__)


def serve(config: Config, destinations: list[Destination], grace_s: float) -> None:
    """Run until SIGTERM or SIGINT."""
    # They are read again at each connection, but a wrong path should stop the start.
    access.password(config.upstream or config.broker)
    access.tls_context(config.upstream or config.broker)
    folder = _folder(config)
    os.umask(0o077)  # the state holds hashes of the URLs
    # Apprise paces a service by the local time, and would sleep for an hour when summer time ends.
    os.environ["TZ"] = "UTC"
    time.tzset()
    with claim(folder), closing(StateStore(folder)) as store:
        names = ", ".join(destination.name for destination in destinations)
        log.info(
            "rulewatch %s sends the alarms of %s to %s, with its state in %s", __version__, config.id, names, folder
        )
        asyncio.run(_Loop(config, destinations, store, grace_s).run())
    if store.problem:
        raise RunError(f"stopped without saving everything in {folder}: {store.problem}")
    log.info("stopped")


def _folder(config: Config) -> Path:
    """A folder inside the agent's, which serves all shards."""
    # The unit lets it write to its own folder only, wherever the config puts the agent's.
    state_dir = None if os.environ.get("STATE_DIRECTORY") else config.state_dir
    return state_folder(replace(config, shard=None, state_dir=state_dir)) / "notifier"


class _Loop:
    def __init__(self, config: Config, destinations: list[Destination], store: StateStore, grace_s: float) -> None:
        zone = time_zone(config.timezone)
        self._id, self._store, self._systemd = config.id, store, ServiceManager()
        self._threads = ThreadPoolExecutor(len(destinations) + 1)  # one each, and one for connecting
        self._queues = [DeliveryQueue(destination, store, zone) for destination in destinations]
        self._listener = Listener(config, store, zone, grace_s, self._dial)
        self._wake = asyncio.Event()
        self._stopping = False
        for name, size in store.drop_unclaimed().items():
            if name.startswith(QUEUE_PREFIX):
                log.warning("dropped %d waiting for a URL that is no longer in the urls_file", size)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        loop.set_default_executor(self._threads)
        for number in signal.SIGTERM, signal.SIGINT:
            loop.add_signal_handler(number, self._stop)
        self._systemd.ready(f"sending the alarms of {self._id}")
        async with asyncio.TaskGroup() as tasks:
            for queue in self._queues:
                tasks.create_task(queue.run())
            while not self._stopping:
                now = clock()
                self._listener.turn(now, self._keep)
                self._systemd.progress(now.mono)
                await self._sleep()
            self._systemd.stopping()
            signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait for a slow service
            self._listener.link.close(goodbye=True)
            for queue in self._queues:
                queue.stop()

    def _stop(self) -> None:
        self._stopping = True
        self._wake.set()

    def _keep(self, notifications: list[Notification]) -> None:
        """That a record was seen, and the notification that it caused, are saved together or not at all."""
        for queue in self._queues if notifications else ():
            queue.add(notifications)
        self._store.save()

    def _dial(self, settings: Broker, session: Session) -> Future[Connection]:
        loop = asyncio.get_running_loop()
        connecting = self._threads.submit(connect, settings, session)
        connecting.add_done_callback(lambda _: loop.call_soon_threadsafe(self._wake.set))
        return connecting

    async def _sleep(self) -> None:
        """Until the broker's socket is ready, a deadline has come, or something sets `_wake`."""
        loop, connection = asyncio.get_running_loop(), self._listener.link.connection
        timeout_s = min(self._listener.due_s - time.monotonic(), LONGEST_SLEEP_S, self._systemd.watchdog_period_s)
        wire = connection.wire if connection and not connection.failure else None
        if wire:
            loop.add_reader(wire, self._wake.set)
            if wire.unsent:
                loop.add_writer(wire, self._wake.set)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._wake.wait(), max(0, timeout_s))
        self._wake.clear()
        if wire:
            loop.remove_reader(wire)
            loop.remove_writer(wire)

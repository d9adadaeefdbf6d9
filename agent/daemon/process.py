"""The daemon as a process: its loop, its signals and what it tells systemd."""

import gc
import logging
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from agent import __version__
from agent.broker.connection import clock
from agent.config import Config
from agent.daemon.background import spawner
from agent.daemon.batching import Batcher
from agent.daemon.service import Service
from agent.errors import RunError, UsageError
from agent.store.folder import claim, state_folder
from agent.systemd import ServiceManager

LONGEST_SLEEP_S = 10
OVERLOAD = "Messages come faster than they can be handled, so alarms are late and the broker may be dropping some."
log = logging.getLogger(__name__)


class Wakeups:
    """Signals and finished background jobs, as a pipe that ends the loop's sleep."""

    def __init__(self) -> None:
        self.stop = self.reload = False
        self.fd, self._bell = os.pipe()
        os.set_blocking(self.fd, False)
        os.set_blocking(self._bell, False)
        signal.set_wakeup_fd(self._bell, warn_on_full_buffer=False)
        signal.signal(signal.SIGHUP, lambda *_: setattr(self, "reload", True))
        for number in signal.SIGTERM, signal.SIGINT:
            signal.signal(number, lambda *_: setattr(self, "stop", True))

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._bell, b"\0")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.fd, 4096)


def serve(read_config: Callable[[], Config]) -> None:
    """Run until SIGTERM or SIGINT. SIGHUP reads the config again."""
    wakeups = Wakeups()
    # Batches of messages are freed by their reference counts, so the collector would only walk them in vain.
    gc.collect()
    gc.freeze()
    gc.set_threshold(50_000)
    config = read_config()
    folder = state_folder(config)
    with claim(folder):
        service = Service(config, folder, spawner(wakeups.ring), clock())
        log.info("rulewatch %s is running as %s, with its state in %s", __version__, config.agent_id, folder)
        _Loop(service, wakeups, read_config).run()
        service.close()
    if service.storage_problem:
        raise RunError(f"stopped without saving everything in {folder}: {service.storage_problem}")
    log.info("stopped")


class _Loop:
    def __init__(self, service: Service, wakeups: Wakeups, read_config: Callable[[], Config]) -> None:
        self._service, self._wakeups, self._read_config = service, wakeups, read_config
        self._batcher, self._systemd = Batcher(wakeups.fd, service.config), ServiceManager()
        self._longest_sleep_s = min(LONGEST_SLEEP_S, self._systemd.watchdog_period_s)

    def run(self) -> None:
        self._systemd.ready(f"running as {self._service.config.agent_id}")
        while not self._wakeups.stop:
            if self._wakeups.reload and self._service.can_reload:
                self._reload()
            self._turn()
        self._systemd.stopping()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait for the disk
        self._service.begin_stop(clock())
        while not self._service.stopped:
            self._turn()

    def _turn(self) -> None:
        service = self._service
        due_s = min(service.due_s, time.monotonic() + self._longest_sleep_s)
        now = self._batcher.gather(list(service.links.values()), due_s)
        self._wakeups.clear()
        service.trouble("overload", OVERLOAD if self._batcher.strain.overloaded else None, now)
        if self._batcher.behind:
            service.count("batches_behind")
        service.turn(now)
        if self._batcher.busy:
            self._batcher.size_for(len(service.engine.piece_names()))
        self._systemd.progress(now.mono)

    def _reload(self) -> None:
        self._wakeups.reload = False
        self._systemd.reloading()
        status = f"running as {self._service.config.agent_id}"
        try:
            self._service.reload(self._read_config(), clock())
            self._batcher.configure(self._service.config)
            log.info("reloaded the config")
        except UsageError as error:
            self._service.count("reload_failures")
            status += " on its old config, since the new one has a mistake"
            for line in f"not reloaded, so the old config keeps running: {error}".splitlines():
                log.error("%s", line)
        self._systemd.ready(status)

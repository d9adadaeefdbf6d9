"""An embedded broker and the real daemon, which leave nothing behind."""

import asyncio
import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from agent.config import Broker
from agent.errors import RunError, UsageError
from agent.events import Json

HOST = "127.0.0.1"
STOP_WAIT_S = 10


@contextmanager
def embedded_broker() -> Iterator[Broker]:
    """An anonymous broker on a free loopback port."""
    try:
        import amqtt.broker
    except ModuleNotFoundError:
        raise UsageError(f"the demo needs its embedded broker; run `{sys.executable} -m pip install amqtt`") from None
    for name in "amqtt", "transitions":
        logging.getLogger(name).setLevel(logging.CRITICAL)  # they log each client that leaves as a warning
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        port = probe.getsockname()[1]

    async def start() -> amqtt.broker.Broker:
        anyone = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        listener = {"type": "tcp", "bind": f"{HOST}:{port}"}
        broker = amqtt.broker.Broker({"listeners": {"default": listener}, "plugins": anyone})
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield Broker(host=HOST, port=port, protocol="3.1.1")
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(STOP_WAIT_S)


class Daemon:
    def __init__(self, process: subprocess.Popen[bytes], log: Path) -> None:
        self._process, self._log = process, log

    def raise_if_ended(self) -> None:
        if self._process.poll() is not None:
            raise RunError(f"the demo's daemon ended early:\n{self._log.read_text()}")


@contextmanager
def running_daemon(broker: Broker, settings: Json) -> Iterator[Daemon]:
    """`rulewatch run` in a temporary folder."""
    with TemporaryDirectory(prefix="rulewatch-demo-") as folder:
        config, log = Path(folder, "config.yaml"), Path(folder, "log")
        link = {"host": broker.host, "port": broker.port, "protocol": broker.protocol}
        config.write_text(yaml.safe_dump(settings | {"broker": link, "state_dir": "state"}, sort_keys=False))
        # -P: `agent` is a common name, and the current folder may hold another one.
        command = [sys.executable, "-P", "-m", "agent", "run", "-c", os.fspath(config)]
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        try:
            yield Daemon(process, log)
        finally:
            process.terminate()
            try:
                process.wait(STOP_WAIT_S)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

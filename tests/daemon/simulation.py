"""The daemon's service, engine and stores on a simulated clock, with simulated brokers and a disk that misbehaves."""

import json
import os
import random
import shutil
import stat
from concurrent.futures import Future
from pathlib import Path
from types import SimpleNamespace

from agent.broker.capabilities import Capabilities
from agent.broker.connection import Answer, connect
from agent.daemon.service import Service
from agent.errors import RunError
from agent.events import Message, Now
from agent.store.journal import Journal
from tests.engine.rig import EPOCH_S, pump_rows


class PowerCut(BaseException):
    pass


class Broker:
    def __init__(self):
        self.up, self.connection, self.received = True, None, []

    def connect(self):
        if not self.up:
            raise RunError("down")
        self.connection = Connection(self)
        return self.connection

    def drop(self):
        if self.connection:
            self.connection.failure = "cut"

    def alarms(self):
        return [json.loads(payload) for topic, payload in self.received if "/alarms/" in topic and payload]


class Connection:
    """Packets take until the next `deliver` to arrive, and their answers until the one after."""

    mqtt5, taken_over, resumed, capabilities = True, False, False, Capabilities()

    def __init__(self, broker):
        self.broker, self.failure = broker, None
        self.wire = SimpleNamespace(oversize=[], acknowledged=0, close=broker.drop)
        self.messages, self.outward, self.homeward = [], [], []

    def deliver(self):
        if not self.failure:
            for answer in self.homeward:
                answer.arrived = True
            self.broker.received += [packet for _, packet in self.outward if packet]
            self.homeward, self.outward = [answer for answer, _ in self.outward], []

    def publish(self, topic, payload, _retain, _qos):
        self.outward.append((Answer(), (topic, payload)))
        return self.outward[-1][0]

    def subscribe(self, _filters):
        self.outward.append((Answer(), None))
        return self.outward[-1][0]

    def take(self):
        messages, self.messages = self.messages, []
        return messages

    unsubscribe = subscribe
    flush = keep_alive = close = lambda _self: None


class World:
    def __init__(self, folder, config, monkeypatch, seed=0):
        self.rng, self.config, self.readings = random.Random(seed), config, pump_rows(seed)
        random.seed(seed)  # the links' retries have a jitter
        self.root, self.folder, self.boots = folder, folder / "0", 0
        self.folder.mkdir()
        self.now = Now(0.0, EPOCH_S)
        self.brokers = {1: Broker(), 2: Broker()}  # by port
        self.disk_error, self.disk_hangs, self.cut_chance = None, False, 0.0
        self.written_bytes, self.jobs = 0, []
        self._wrap_disk(monkeypatch)
        self.service = Service(config, self.folder, self._spawn, self.now)

    def step(self, seconds=1.0, rows=0, topic="plant/pump", **offsets):
        self.now = Now(self.now.mono + seconds, self.now.wall + seconds)
        for _ in range(rows):
            self.send(topic, {name: value + offsets.get(name, 0) for name, value in next(self.readings).items()})
        for broker in self.brokers.values():
            if broker.connection:
                broker.connection.deliver()
        try:
            self._run_jobs()
            self.service.turn(self.now)
        except PowerCut:
            self.reboot()

    def send(self, topic, payload):
        if (connection := self.brokers[1].connection) and not connection.failure:
            connection.messages.append(Message(topic, json.dumps(payload).encode(), False, self.now))

    def reboot(self):
        """Start again from the files as they are now, with half a write at the end of the journal."""
        self.boots += 1
        old, self.folder = self.folder, shutil.copytree(self.folder, self.root / str(self.boots))
        self.service.close()
        shutil.rmtree(old)
        for log in self.folder.glob("*-wal"):
            log.write_bytes(log.read_bytes() + self.rng.randbytes(self.rng.randrange(9000)))
        for broker in self.brokers.values():
            broker.drop()
        self.jobs, self.now = [], Now(self.rng.uniform(0, 100), self.now.wall + self.rng.uniform(-600, 60))
        self.service = Service(self.config, self.folder, self._spawn, self.now)

    def _spawn(self, function, *arguments):
        self.jobs.append((Future(), function, arguments))
        return self.jobs[-1][0]

    def _run_jobs(self):
        for job in [job for job in self.jobs if job[1] is connect or not self.disk_hangs]:
            self.jobs.remove(job)
            future, function, arguments = job
            try:
                future.set_result(
                    self.brokers[arguments[0].port].connect() if function is connect else function(*arguments)
                )
            except (OSError, RunError) as error:
                future.set_exception(error)

    def _wrap_disk(self, monkeypatch):
        replace, write = Path.replace, Journal.write

        def hazard():
            if self.rng.random() < self.cut_chance:
                raise PowerCut
            if self.disk_error:
                raise OSError(self.disk_error, os.strerror(self.disk_error))

        def fsync(handle):
            status = os.fstat(handle)
            try:
                hazard()
            except (PowerCut, OSError):
                if stat.S_ISREG(status.st_mode):  # what was not yet synced is torn
                    os.ftruncate(handle, self.rng.randrange(status.st_size))
                raise
            self.written_bytes += status.st_size

        def journal_write(*arguments):
            hazard()
            with monkeypatch.context() as patch:
                patch.setattr(os, "fsync", lambda _handle: None)
                write(*arguments)
            if self.rng.random() < self.cut_chance:
                raise PowerCut

        monkeypatch.setattr(os, "fsync", fsync)
        monkeypatch.setattr(Path, "replace", lambda *paths: hazard() or replace(*paths))
        monkeypatch.setattr(Journal, "write", journal_write)

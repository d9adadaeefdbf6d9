"""One turn of the daemon: messages to the engine, and its output to the disk and then to the brokers.

Nothing here waits, and the time is handed in, so a simulation can drive it as the process does.
"""

import logging
import math
from functools import partial
from pathlib import Path

from agent.broker import access
from agent.broker.connection import Session, connect
from agent.broker.link import Link
from agent.config import Broker, Config, LinkName
from agent.daemon import predecessors
from agent.daemon.background import Spawn
from agent.daemon.checkpointer import Checkpointer
from agent.daemon.heap import trim_heap
from agent.daemon.receipts import Receipts
from agent.daemon.recorder import Recorder
from agent.daemon.requests import Requests
from agent.engine import Engine
from agent.errors import UsageError
from agent.events import Message, Now, Publication
from agent.store.checkpoints import Checkpoints
from agent.store.folder import state_folder
from agent.store.journal import Journal
from agent.systemd import clock_is_set

CONNECT_TIMEOUT_S = 10
FAREWELL_S = 3
TOTALS = {  # the counters that also add to another
    **dict.fromkeys(("oversize", "publications_dropped", "requests_dropped"), "dropped"),
    **dict.fromkeys(("publications_refused", "subscriptions_refused", "stalls", "reload_failures"), "errors"),
}
log = logging.getLogger(__name__)


class Service:
    def __init__(self, config: Config, folder: Path, spawn: Spawn, now: Now) -> None:
        _check_secrets(config)
        self.links: dict[LinkName, Link] = {}
        self._folder, self._spawn, self._journal = folder, spawn, Journal(folder)
        self._checkpointer = Checkpointer(Checkpoints(folder), spawn, config.checkpoint_interval, now)
        self.config, self.engine = config, Engine(config, now, copies=self._checkpointer.copies)
        self._checkpointer.restore(self.engine, now)
        saved = self._journal.open()
        self.engine.restore_alarms(saved.latest, saved.history, now, _least_seq(now))
        self._recorder, self._receipts = Recorder(self._journal, saved, config.limits, spawn), Receipts()
        farewells, self._retired = predecessors.retire(config, folder, now, _least_seq(now))
        self._send(farewells)
        if (is_set := clock_is_set(now.mono)) is not None:
            self.engine.clock_is_set(is_set, now)
        self._requests: dict[LinkName, Requests] = {}
        self._troubles: dict[str, str | None] = {}
        self._tick_s = now.mono
        self._farewell_s: float | None = None  # once stopping, until when to wait for the brokers; inf once left
        self._connect(now)

    @property
    def storage_problem(self) -> str | None:
        return self._recorder.problem or self._checkpointer.problem

    @property
    def can_reload(self) -> bool:
        return not self._checkpointer.writing

    @property
    def due_s(self) -> float:
        """When the next turn is needed, if no message comes and no background job ends."""
        if self._farewell_s is None:
            own_s = -math.inf if any(map(self._can_answer, self.links)) else self._tick_s
        else:
            own_s = self._farewell_s if self.links else math.inf
        disk_s = min(self._recorder.due_s, self._checkpointer.due_s, self._receipts.due_s)
        return min(own_s, disk_s, *(link.due_s for link in self.links.values()))

    def turn(self, now: Now) -> None:
        if self._farewell_s is None:
            if self.engine.clock.is_present and clock_is_set(now.mono):  # turns come often, so this needs no deadline
                self.engine.clock_is_set(True, now)
            self._feed_engine(now)
            self._take_output(now, is_patient=self._checkpointer.idle and now.mono < self._checkpointer.due_s)
            self._tick_s = now.mono + self.engine.next_tick_s(now)
        self._recorder.step(now.mono)
        if self._retired and self._recorder.written_bytes:  # the first commit holds the farewells
            predecessors.mark(self._retired)
            self._retired = []
        self._checkpointer.step(self.engine, now, self._recorder.written_bytes)
        is_saved = self._recorder.is_up_to_date and not self._checkpointer.is_hurrying
        self._send(self._receipts.release(is_saved, self.storage_problem, now.mono))
        for link in self.links.values():
            link.send(now)
        if self._farewell_s is None:
            self._report(now)
        else:
            self._take_leave(now)

    def trouble(self, kind: str, text: str | None, now: Now) -> None:
        if self._troubles.get(kind, "") != text:
            self._troubles[kind] = text
            self.engine.trouble(kind, text, now)
            self._tick_s = now.mono

    def count(self, counter: str, number: int = 1, link: LinkName = "broker") -> None:
        self.engine.count(counter if link == "broker" else f"{link}_{counter}", number)
        if counter in TOTALS:
            self.engine.count(TOTALS[counter], number)

    def reload(self, config: Config, now: Now) -> None:
        """Raises UsageError, with nothing changed, if `config` cannot take over."""
        if (config.agent_id, state_folder(config)) != (self.config.agent_id, state_folder(self.config)):
            raise UsageError("a change of id, shard or state_dir needs a restart")
        _check_secrets(config)
        self._take_output(now)
        engine = Engine(config, now, copies=self._checkpointer.copies)
        self._checkpointer.hand_over(self.engine, engine, now)
        engine.take_over(self.engine, now)
        self.config, self.engine, self._tick_s = config, engine, now.mono
        self._checkpointer.interval_s = config.checkpoint_interval
        self._recorder.limit(config.limits)
        self._troubles.clear()
        self._connect(now)

    def begin_stop(self, now: Now) -> None:
        """Further turns deliver and save what is left, until `stopped`."""
        self._take_output(now)
        offline = self.engine.offline()
        for name, link in self.links.items():
            link.stop_listening()
            self._recorder.outboxes[name].put(offline)
        self._checkpointer.start_last_round()
        self._farewell_s = now.mono + FAREWELL_S

    @property
    def stopped(self) -> bool:
        return self._farewell_s == math.inf and self._checkpointer.idle and not self._recorder.writing

    def close(self) -> None:
        self._journal.close()

    def _connect(self, now: Now) -> None:
        wanted, will = _brokers(self.config), self.engine.offline()
        packet_bytes = self.config.limits.packet_bytes
        for name, link in list(self.links.items()):
            if (wanted.get(name), packet_bytes) != (link.settings, link.session.packet_bytes):
                # A broker that the agent may be leaving for good must publish the will.
                self.links.pop(name).close(goodbye=wanted.get(name) == link.settings)
        for name, settings in wanted.items():
            if name not in self.links:
                client_id = f"rulewatch-{self.config.agent_id}" + ("" if name == "broker" else f"-{name}")
                session = Session(client_id, packet_bytes, CONNECT_TIMEOUT_S, will, persistent=True)
                outbox, dial = self._recorder.outboxes[name], partial(self._spawn, connect)
                self.links[name] = Link(settings, session, outbox, self._recorder.sessions, dial, name == "broker")
                self._requests[name] = Requests(will.topic.rpartition("/")[0], self.links[name].counts)
            # At QoS 0, most brokers keep no request for a client that is away, and so there is none to refuse.
            # Nor do the agent's own alarms, which it reads back, crowd the sensors out of what is kept.
            required, optional = self.engine.subscriptions(name)
            qos_by_filter: dict[str, int] = {
                f: 0 if f.startswith("rulewatch/") else settings.qos for f in required + optional
            }
            self.links[name].subscribe(qos_by_filter, set(optional).difference(required))
            self.engine.connection(name, self.links[name].connection is not None, now)

    def _feed_engine(self, now: Now) -> None:
        engine = self.engine
        for name, link in self.links.items():
            self._receive(name, now)
            if self._can_answer(name):
                match self._requests[name].pop(now):
                    case Message() as request:
                        engine.receive([request], name)
                    case Publication() as response:
                        self._recorder.outboxes[name].put(response)
            if (up := link.maintain(now)) is not None:
                engine.connection(name, up, now)
                self._receive(name, now)
        if engine.next_tick_s(now) <= 0:
            engine.tick(now)

    def _receive(self, name: LinkName, now: Now) -> None:
        link = self.links[name]
        if messages := self._requests[name].sift(link.take(now), link.waited):
            self.engine.receive(messages, name)

    def _can_answer(self, name: LinkName) -> bool:
        return bool(self._requests[name]) and not self._recorder.outboxes[name].congested

    def _take_output(self, now: Now, is_patient: bool = False) -> None:
        output = self.engine.drain(is_patient)
        if output.alarms:
            self._recorder.record(output.alarms)
        self._send(output.publications)
        for response, streams in output.receipts:
            self._checkpointer.hurry(streams)
            self._receipts.hold(response, now.mono)
            trim_heap()  # after a reset, above all
        for level, line in output.log:
            log.log(level, "%s", line)

    def _send(self, publications: list[Publication]) -> None:
        for publication in publications:
            for name in publication.links:
                self._recorder.outboxes[name].put(publication)

    def _report(self, now: Now) -> None:
        problem = self.storage_problem
        text = problem and f"Nothing is being saved in {self._folder}: {problem}. Alarms still go out, from memory."
        self.trouble("storage", text, now)
        for name, link in self.links.items():
            outbox, requests = self._recorder.outboxes[name], self._requests[name]
            if link.counts or outbox.dropped or requests.dropped:
                link.counts.update(publications_dropped=outbox.dropped, requests_dropped=requests.dropped)
                for counter, number in (+link.counts).items():
                    self.count(counter, number, name)
                link.counts.clear()
                outbox.dropped = requests.dropped = 0
        if self._checkpointer.rounds:
            self.count("checkpoints", self._checkpointer.rounds)
            self._checkpointer.rounds = 0

    def _take_leave(self, now: Now) -> None:
        assert self._farewell_s is not None
        for name, link in list(self.links.items()):
            if link.idle or now.mono >= self._farewell_s:
                self.links.pop(name).close(goodbye=link.idle)
            else:
                link.maintain(now)
        if not self.links and self._farewell_s < math.inf and not self._recorder.writing:
            self._farewell_s = math.inf
            self._recorder.step(now.mono, hurry=True)


def _least_seq(now: Now) -> int:
    """A full or damaged disk may have lost the last records, but none of them had a `seq` as high as the time."""
    return int(now.wall)


def _brokers(config: Config) -> dict[LinkName, Broker]:
    return {"broker": config.broker, "upstream": config.upstream} if config.upstream else {"broker": config.broker}


def _check_secrets(config: Config) -> None:
    """They are read again at each connection, but a wrong path should stop the start."""
    for settings in _brokers(config).values():
        access.password(settings)
        access.tls_context(settings)

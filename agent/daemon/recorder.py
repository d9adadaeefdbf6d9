"""Puts alarms in the journal before they are published, and lets them go all the same if the disk fails."""

import math
from collections import deque
from concurrent.futures import Future
from typing import NamedTuple

from agent.alarms import is_history
from agent.broker.outbox import Outbox
from agent.config import Limits, LinkName
from agent.daemon.background import Spawn, disk_problem
from agent.events import Json
from agent.store.journal import Entries, Journal

LONGEST_WAIT_S = 5  # how long an alarm waits for a slow disk
RETRY_S = 5
TIDY_S = 1  # deliveries are noted this much later, several at once; a kill in between only repeats them
COMMIT_BYTES = 32 * 1024  # about what one commit puts on the disk


class _Write(NamedTuple):
    job: Future[None]
    started_s: float
    entries: Entries
    last: dict[LinkName, int]
    delivered: dict[LinkName, int]


class Recorder:
    def __init__(self, journal: Journal, saved: Entries, limits: Limits, spawn: Spawn) -> None:
        self.outboxes: dict[LinkName, Outbox] = {"broker": Outbox(0), "upstream": Outbox(0)}
        self.sessions = dict(saved.sessions)
        self.problem: str | None = None
        self.written_bytes = 0
        self._journal, self._spawn = journal, spawn
        self._latest: dict[tuple[str, str], Json] = {}  # these two are not yet written
        self._history: deque[Json] = deque()
        self.limit(limits)
        for link, number, publication in saved.outbox:
            self.outboxes[link].restore(number, publication)
        self._saved_sessions = saved.sessions
        self._saved_last = {link: outbox.last for link, outbox in self.outboxes.items()}
        self._saved_delivered = self._delivered()
        self._write: _Write | None = None
        self._next_s = math.inf

    @property
    def due_s(self) -> float:
        if self._write:
            return math.inf if self.problem else self._write.started_s + LONGEST_WAIT_S
        return self._next_s

    @property
    def writing(self) -> bool:
        return self._write is not None

    @property
    def is_up_to_date(self) -> bool:
        """Every alarm record is on disk."""
        return not self._latest and not (self._write and self._write.entries.latest)

    def limit(self, limits: Limits) -> None:
        self._history = deque(self._history, limits.alarm_history)
        self._history_limit = limits.alarm_history
        for outbox in self.outboxes.values():
            outbox.limit = limits.queued_publications

    def record(self, alarms: list[Json]) -> None:
        self._history += filter(is_history, alarms)
        self._latest |= {(record["stream"], record["kind"]): record for record in alarms}

    def step(self, mono_s: float, hurry: bool = False) -> None:
        """With `hurry`, whatever is not yet written is written at once."""
        if self._write and self._write.job.done():
            self._finish(self._write, mono_s)
        elif self._write and mono_s >= self._write.started_s + LONGEST_WAIT_S:
            self.problem = self.problem or "the disk is not answering"
        if self.problem:
            for outbox in self.outboxes.values():
                outbox.released = outbox.last
        if self._write:
            return
        if self._latest or any(outbox.last > self._saved_last[link] for link, outbox in self.outboxes.items()):
            self._next_s = min(self._next_s, mono_s + RETRY_S if self.problem else mono_s)
        elif self._saved_sessions != self.sessions or self._saved_delivered != self._delivered():
            self._next_s = min(self._next_s, mono_s + (RETRY_S if self.problem else TIDY_S))
        if mono_s >= self._next_s or (hurry and self._next_s < math.inf):
            self._start(mono_s)

    def _delivered(self) -> dict[LinkName, int]:
        return {link: outbox.delivered for link, outbox in self.outboxes.items()}

    def _start(self, mono_s: float) -> None:
        waiting = [
            (link, number, publication)
            for link, outbox in self.outboxes.items()
            for publication, number in outbox.since(self._saved_last[link])
        ]
        sessions = {name: held for name, held in self.sessions.items() if held != self._saved_sessions.get(name)}
        entries = Entries(list(self._latest.values()), list(self._history), waiting, sessions)
        self._latest.clear()
        self._history.clear()
        last, delivered = {link: outbox.last for link, outbox in self.outboxes.items()}, self._delivered()
        job = self._spawn(self._journal.write, entries, delivered, self._history_limit)
        self._write, self._next_s = _Write(job, mono_s, entries, last, delivered), math.inf

    def _finish(self, write: _Write, mono_s: float) -> None:
        self._write = None
        self.problem = disk_problem(write.job)
        if self.problem:
            newer, self._latest = self._latest, {(r["stream"], r["kind"]): r for r in write.entries.latest}
            self._latest |= newer
            self._history = deque([*write.entries.history, *self._history], self._history_limit)
            self._next_s = mono_s + RETRY_S
            return
        self.written_bytes += COMMIT_BYTES
        self._saved_last, self._saved_delivered = write.last, write.delivered
        self._saved_sessions |= write.entries.sessions
        for link, outbox in self.outboxes.items():
            outbox.released = max(outbox.released, write.last[link])

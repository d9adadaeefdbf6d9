"""Saves the engine in rounds, one changed piece a turn, as often as the daily allowance of writes permits."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial

from agent.daemon.background import Spawn, disk_problem
from agent.engine import Engine
from agent.errors import UsageError
from agent.events import Json, Now
from agent.store.checkpoints import Checkpoints

INTERVAL_S = 300
DAILY_BYTES = 190_000_000  # the promise is 200 MB; the rest is for the file system's own writes
FILE_BYTES = 16 * 1024  # what a file costs beyond its content: its last block, its inode and the folder
FIRST_RETRY_S = 5
log = logging.getLogger(__name__)


class Checkpointer:
    def __init__(self, files: Checkpoints, spawn: Spawn, interval_s: float | None, now: Now) -> None:
        self.problem: str | None = None
        self.rounds = 0  # finished since the owner last counted them
        self._files, self._spawn = files, spawn
        self._saved: dict[str, int | None] = {}  # for each of the engine's files, the revision that it holds
        self._discarded: dict[str, Json] = {}  # these two hold pieces that the engine no longer has
        self._dropped: dict[str, Json] = {}
        self._round: deque[str] | None = None
        self._job: tuple[Future[int], Callable[[], object]] | None = None  # with what to do if it succeeds
        self._round_s, self._round_bytes = now.mono, 0
        self._retry_s = FIRST_RETRY_S
        self._other_bytes = 0
        self._stretched_s: float = INTERVAL_S
        self.interval_s = interval_s
        self._forced_s = math.inf  # a retry or a last round, whatever the interval

    @property
    def due_s(self) -> float:
        if self._job:
            return math.inf
        if self._round is not None or ((self._discarded or self._dropped) and not self.problem):
            return -math.inf
        return min(self._forced_s, self._round_s + (self.interval_s or self._stretched_s))

    @property
    def idle(self) -> bool:
        return self._job is None and self.due_s > -math.inf

    @property
    def writing(self) -> bool:
        return self._job is not None

    def restore(self, engine: Engine, now: Now) -> None:
        def take(name: str, piece: Json) -> bool:
            if taken := engine.restore(name, piece, now):
                self._saved[name] = None
            return taken

        for name in self._files.restore(take, skip=[*self._saved, *self._dropped]):
            self._saved[name] = engine.revision(name)

    def hand_over(self, old: Engine, new: Engine, now: Now) -> None:
        """Move what applies from `old` to `new`, and save the rest. `old` is emptied as it goes, to spare memory."""
        dropped, self._dropped = self._dropped, {}
        for name in old.piece_names():
            piece, unchanged = old.piece(name, now), self._saved.pop(name, None) == old.revision(name)
            if name in old.streams:
                old.registry.remove(old.streams[name])
            self._move(new, name, piece, unchanged, now)
        for name, piece in dropped.items():
            self._move(new, name, piece, False, now)
        try:
            self.restore(new, now)
        except UsageError as error:  # it is too late to refuse the reload
            log.error("%s", error)

    def _move(self, engine: Engine, name: str, piece: Json, unchanged: bool, now: Now) -> None:
        try:
            if engine.restore(name, piece, now):
                self._saved[name] = engine.revision(name) if unchanged else None
            elif not unchanged:
                self._dropped[name] = piece
        except ValueError as error:
            log.error("%s starts afresh, and a copy of its models is kept: %s", name, error)
            self.discard([(name, piece)])

    def discard(self, pieces: list[tuple[str, Json]]) -> None:
        for name, piece in pieces:
            self._discarded.setdefault(name, piece)
            self._saved[name] = None

    def copies(self, name: str) -> Iterator[Json]:
        """Of what was discarded, newest first."""
        if name in self._discarded:
            yield self._discarded[name]
        yield from self._files.kept(name)

    def start_now(self) -> None:
        """Begin a new round, so that every piece is saved as it is now or later."""
        self._round, self._forced_s = None, -math.inf

    def step(self, engine: Engine, now: Now, other_bytes: int) -> None:
        """`other_bytes` is all that the journal has written so far; it comes out of the same allowance."""
        if self._job and self._job[0].done():
            self._finish_job(*self._job, now)
        if now.mono < self.due_s:
            return
        if self._discarded:  # first, since the next checkpoint overwrites the only other copy
            name = next(iter(self._discarded))
            self._start(partial(self._discarded.pop, name), self._files.keep, name, self._discarded[name])
        elif self._dropped:
            name = next(iter(self._dropped))
            self._start(partial(self._dropped.pop, name), self._files.write, name, self._dropped[name])
        else:
            self._continue_round(engine, now, other_bytes)

    def _continue_round(self, engine: Engine, now: Now, other_bytes: int) -> None:
        names = dict.fromkeys(engine.piece_names())
        if self._round is None:
            self._round = deque(names | self._saved)
            self._round_s, self._forced_s = now.mono, math.inf
        while self._round and not self._job:
            name = self._round.popleft()
            if name in names:
                self._save_if_changed(engine, name, now)
            elif name in self._saved:  # an expired device
                self._start(partial(self._saved.pop, name), self._files.remove, name)
        if not self._job:
            self._end_round(other_bytes)

    def _save_if_changed(self, engine: Engine, name: str, now: Now) -> None:
        if (revision := engine.revision(name)) != self._saved.setdefault(name, None):
            self._start(partial(self._saved.update, {name: revision}), self._files.write, name, engine.piece(name, now))

    def _end_round(self, other_bytes: int) -> None:
        written = self._round_bytes + other_bytes - self._other_bytes
        self._stretched_s = max(INTERVAL_S, 86400 * written / DAILY_BYTES)
        self.rounds += self._round_bytes > 0
        self._round, self._round_bytes, self._other_bytes = None, 0, other_bytes
        self.problem, self._retry_s = None, FIRST_RETRY_S

    def _start(self, then: Callable[[], object], write: Callable[..., int], *arguments: object) -> None:
        self._job = self._spawn(write, *arguments), then

    def _finish_job(self, job: Future[int], then: Callable[[], object], now: Now) -> None:
        self._job = None
        if problem := disk_problem(job):
            self.problem, self._round = problem, None
            self._round_s, self._forced_s = now.mono, now.mono + self._retry_s
            self._retry_s *= 2
        else:
            self._round_bytes += job.result() + FILE_BYTES
            then()

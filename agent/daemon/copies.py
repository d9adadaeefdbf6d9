"""The copies that a command or a config edit leaves, on their way to the state folder."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO

import msgpack

from agent.events import Json
from agent.store.checkpoints import DISCARDED_COPIES, Checkpoints

IN_MEMORY = 2  # further ones, as of a whole fleet, wait in scratch files, which need no sync


class Copies:
    def __init__(self, files: Checkpoints) -> None:
        self.touched: set[str] = set()  # the streams whose checkpoint a copy has made outdated; the owner empties it
        self._files = files
        self._waiting: deque[tuple[str, Json | IO[bytes]]] = deque()
        self._counts: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._waiting)

    def keep(self, name: str, piece: Json) -> None:
        self.touched.add(name)
        if self._counts[name] < DISCARDED_COPIES:  # or else the disk is failing, and the first ones matter most
            self._counts[name] += 1
            self._waiting.append((name, self._spooled(piece) if len(self._waiting) >= IN_MEMORY else piece))

    def kept(self, name: str) -> Iterator[Json]:
        yield from (_loaded(held) for each, held in list(reversed(self._waiting)) if each == name)
        yield from self._files.kept(name)

    def oldest(self) -> tuple[str, Json]:
        name, held = self._waiting[0]
        return name, _loaded(held)

    def drop_oldest(self) -> None:
        name, held = self._waiting.popleft()
        self._counts -= Counter([name])
        if not isinstance(held, dict):
            held.close()

    def _spooled(self, piece: Json) -> Json | IO[bytes]:
        with suppress(OSError):  # on a full disk it stays in memory
            file = TemporaryFile(dir=self._files.folder)  # noqa: SIM115
            file.write(msgpack.packb(piece))
            file.flush()
            return file
        return piece


def _loaded(held: Json | IO[bytes]) -> Json:
    if isinstance(held, dict):
        return held
    held.seek(0)
    piece: Json = msgpack.unpackb(held.read(), strict_map_key=False)
    return piece

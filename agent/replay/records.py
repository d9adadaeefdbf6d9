"""`--alarms`: every alarm record, as JSON lines."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from agent.engine.outgoing import encode
from agent.errors import RunError
from agent.events import Json
from agent.replay.files import scratch_beside


class RecordWriter:
    """Lines wait in a scratch file, so that a long history needs no more memory than a short one."""

    def __init__(self, path: Path) -> None:
        self._scratch = scratch_beside(path)

    def add(self, records: Sequence[Json]) -> None:
        try:
            self._scratch.writelines(f"{encode(record).decode()}\n" for record in records)
            self._scratch.flush()
        except OSError as error:
            raise RunError(f"cannot keep the records for --alarms: {error.strerror}") from None

    def lines(self) -> Iterator[str]:
        with self._scratch as scratch:
            scratch.seek(0)
            yield from scratch

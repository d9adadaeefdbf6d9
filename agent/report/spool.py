"""A replay's rows wait on disk, because only at its end is it known which of them the report must show closely."""

import pickle
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from agent.engine import Judged
from agent.engine.recent import PARTS
from agent.errors import RunError
from agent.events import Json
from agent.models.columns import Column, Floats
from agent.replay.files import scratch_beside
from agent.report.rows import Rows

# A capture comes a row or two at a time, and array work pays only on many.
RUN_ROWS, RUN_BATCHES = 2048, 64
ARRAYS = ("times", "score", *PARTS)


class Spool:
    def __init__(self, report: Path) -> None:
        self._scratch = scratch_beside(report)
        self.spans: dict[str, tuple[float, float]] = {}  # each stream's earliest and latest time

    def add(self, judged: Judged) -> None:
        with np.errstate(over="ignore"):
            verdicts = judged.expected.astype(np.float32), judged.spread.astype(np.float32)
        self._write(judged.stream, judged.columns, judged.times, judged.score, judged.values, *verdicts)

    def add_reading(self, stream: str, column: Column, time_s: float, value: float) -> None:
        """One that is in no row."""
        nothing = np.full((1, 1), np.nan)
        self._write(
            stream, [column], np.array([time_s]), nothing[0], np.array([[value]]), nothing, nothing, column.name
        )

    def _write(self, stream: str, columns: list[Column], times: Floats, *rest: object) -> None:
        first_s, last_s = self.spans.get(stream, (np.inf, -np.inf))
        self.spans[stream] = min(first_s, float(times.min())), max(last_s, float(times.max()))
        try:
            pickle.dump((stream, columns, times, *rest), self._scratch.buffer)
            self._scratch.flush()
        except OSError as error:
            raise RunError(f"cannot keep the rows for --report: {error.strerror}") from None

    def read(self, streams: Collection[str]) -> Iterator[Rows]:
        """Once only. Each stream's rows come in their order, in runs that have the same columns."""
        waiting: dict[tuple[str, str], list[Rows]] = defaultdict(list)
        counts: Counter[tuple[str, str]] = Counter()
        for rows in (rows for rows in self._batches() if rows.stream in streams):
            run = waiting[key := (rows.stream, rows.extra_signal)]
            if run and (counts[key] >= RUN_ROWS or len(run) >= RUN_BATCHES or rows.columns != run[0].columns):
                yield _joined(run)
                run.clear()
                counts[key] = 0
            run.append(rows._replace(columns=run[0].columns) if run else rows)
            counts[key] += len(rows.times)
        yield from map(_joined, waiting.values())

    def _batches(self) -> Iterator[Rows]:
        with self._scratch as scratch:
            end = scratch.buffer.tell()
            scratch.buffer.seek(0)
            while scratch.buffer.tell() < end:
                yield Rows(*pickle.load(scratch.buffer))  # the file has no name, so nothing else has written to it


def _joined(run: list[Rows]) -> Rows:
    arrays: Json = {part: np.concatenate([getattr(rows, part) for rows in run], dtype=float) for part in ARRAYS}
    return run[0]._replace(**arrays)

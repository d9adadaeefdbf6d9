"""A replay's rows wait on disk, because only at its end is it known which of them the report must show closely."""

import pickle
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from agent.engine import Judged
from agent.errors import RunError
from agent.replay.files import scratch_beside
from agent.report.rows import Rows

RUN_ROWS = 2048  # a capture comes a row or two at a time, and array work pays only on many


class Spool:
    def __init__(self, report: Path) -> None:
        self._scratch = scratch_beside(report)
        self.spans: dict[str, tuple[float, float]] = {}  # each stream's earliest and latest time

    def add(self, judged: Judged) -> None:
        first_s, last_s = self.spans.get(judged.stream, (np.inf, -np.inf))
        self.spans[judged.stream] = min(first_s, float(judged.times.min())), max(last_s, float(judged.times.max()))
        verdicts = (part.astype(np.float32) for part in (judged.expected, judged.spread))
        try:
            with np.errstate(over="ignore"):
                pickle.dump((*judged[:3], judged.score, judged.values, *verdicts), self._scratch.buffer)
            self._scratch.flush()
        except OSError as error:
            raise RunError(f"cannot keep the rows for --report: {error.strerror}") from None

    def read(self, streams: Collection[str]) -> Iterator[Rows]:
        """Once only. Each stream's rows come in their order, in runs that have the same columns."""
        waiting: dict[str, list[Rows]] = defaultdict(list)
        counts: dict[str, int] = defaultdict(int)
        for rows in (rows for rows in self._batches() if rows.stream in streams):
            run = waiting[rows.stream]
            if run and (counts[rows.stream] >= RUN_ROWS or rows.columns != run[0].columns):
                yield _joined(run)
                run.clear()
                counts[rows.stream] = 0
            run.append(rows._replace(columns=run[0].columns) if run else rows)
            counts[rows.stream] += len(rows.times)
        yield from map(_joined, waiting.values())

    def _batches(self) -> Iterator[Rows]:
        with self._scratch as scratch:
            end = scratch.buffer.tell()
            scratch.buffer.seek(0)
            while scratch.buffer.tell() < end:
                yield Rows(*pickle.load(scratch.buffer))  # the file has no name, so nothing else has written to it


def _joined(run: list[Rows]) -> Rows:
    arrays = zip(*(rows[2:] for rows in run), strict=True)
    return Rows(run[0].stream, run[0].columns, *(np.concatenate(parts, dtype=float) for parts in arrays))

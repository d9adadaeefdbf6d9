"""The two kinds of history, each played into a replay. Playing yields the share of the file that is done."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np

from agent.align.signal import kept_unit
from agent.config import Config
from agent.decode import scalar
from agent.decode.labels import category
from agent.decode.units import is_known
from agent.errors import UsageError
from agent.events import Now, Value
from agent.replay.capture import RAW_BYTES, STAMPED, messages, read_capture
from agent.replay.driver import Decoded, Replay
from agent.replay.files import open_text, share_read
from agent.replay.table import Table
from agent.replay.table.signals import as_readings
from agent.replay.wiring import Wiring
from agent.text import time_zone

Rows = Sequence[Sequence[Value]]

PROGRESS_MESSAGES = 256  # between two looks at the position in a capture


def is_capture(path: Path) -> bool:
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a plain file. History is read more than once, so save it to a file first")
    with open_text(path, errors=RAW_BYTES) as file:
        lines = file.read(4096).lstrip().split("\n")[:3]
    return any(STAMPED.match(line) or (line.startswith("{") and '"topic"' in line) for line in lines)


class CaptureSource:
    timed = True

    def __init__(self, path: Path, config: Config) -> None:
        self.path, self.config, self.zone = path, config, time_zone(config.timezone)
        first = next(read_capture(path, self.zone), None)
        if first is None:
            raise UsageError(f"{path} holds no message")
        self.start = first.at

    def play(self, replay: Replay) -> Iterator[float]:
        with open_text(self.path, errors=RAW_BYTES) as file:
            for count, message in enumerate(messages(file, self.zone)):
                replay.receive(message)
                if count % PROGRESS_MESSAGES == 0:
                    yield share_read(file)

    def notes(self) -> list[str]:
        return []


class TableSource:
    def __init__(self, table: Table, wiring: Wiring, spacing_s: float | None = None) -> None:
        """`spacing_s` is the time between rows that have none, unless the config or an option gives a period."""
        self.config, self._table, self._wiring = wiring.config, table, wiring
        self.zone = table.zone
        period_s = min((stream.period for stream in self.config.streams.values() if stream.period), default=None)
        batches = table.batches(wiring.fields, period_s if table.timed else period_s or spacing_s)
        first = next(batches)
        self._batches = chain([first], batches)
        self.start = self._now = Now(first.times[0], first.times[0])
        self.timed = table.timed or list(first.times[:2]) not in ([0], [0, 1])  # otherwise a row's time is its number
        self._steps_back = 0

    def play(self, replay: Replay) -> Iterator[float]:
        for times, rows, done in self._batches:
            replay.feed(self._as_messages(rows if self._wiring.as_written else self._as_decoded(rows), times))
            yield done

    def notes(self) -> list[str]:
        back = f"the time steps back at {self._steps_back:,} of the rows; they were taken in the file's order"
        return self._table.notes() + self._wiring.notes + [back] * bool(self._steps_back)

    def hand_over(self, replay: Replay) -> None:
        """Prepares the state for the daemon: forgets the logger's cadence and last values, and notes the units."""
        for stream in replay.engine.streams.values():
            for signal in stream.aligner.columns:
                signal.retire()
                unit = self._wiring.fields[self._wiring.topics[signal.last_topic][signal.settings.field]].unit
                signal.sent_unit = kept_unit(signal.settings, unit) if is_known(unit) else ""

    def _as_messages(self, rows: Rows, times: Sequence[float]) -> list[Decoded]:
        """For each row, a decoded message on each topic."""
        moments, by_topic = self._moments(times), []
        for topic, paths in self._wiring.topics.items():
            whole = list(paths.values()) == list(range(len(self._wiring.fields)))
            values = rows if whole else map(itemgetter(*paths.values(), 0), rows)  # the extra 0 forces a tuple
            fields = [self._wiring.fields[index] for index in paths.values()]
            by_topic.append(zip(repeat(topic), as_readings(list(paths), fields, values), moments))
        return list(chain.from_iterable(zip(*by_topic, strict=True)))

    def _moments(self, times: Sequence[float]) -> list[Now]:
        """Where the file's times step back, `mono` stands still instead."""
        back_s = np.maximum(-np.diff(times, prepend=self._now.wall), 0)
        self._steps_back += int(np.count_nonzero(back_s))
        mono = np.maximum(times + np.cumsum(back_s) + (self._now.mono - self._now.wall), self._now.mono)
        moments = list(map(Now._make, zip(np.maximum.accumulate(mono).tolist(), times, strict=True)))
        self._now = moments[-1]
        return moments

    def _as_decoded(self, rows: Rows) -> Rows:
        """Text as the daemon takes it from a payload, where ON is true, so that both learn the same categories."""
        if all(field.numeric for field in self._wiring.fields):
            return rows
        kept = [field.name in self._wiring.ids for field in self._wiring.fields]
        return [
            [
                _decoded(cell) if isinstance(cell, str) and not keep else cell
                for cell, keep in zip(row, kept, strict=True)
            ]
            for row in rows
        ]


Source = CaptureSource | TableSource


@lru_cache(maxsize=1024)
def _decoded(text: str) -> Value:
    value = scalar(text)
    return text if isinstance(value, float) and category(value, text) != category(value) else value

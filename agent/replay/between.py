"""Passes on to the report the readings that can raise an alarm but are in no row.

They are those of a signal with `role: limits`, and those that come and go within a stream's `period`.
"""

from collections.abc import Callable, Iterable, Iterator
from math import isnan
from typing import Self

from agent.align.signal import Signal
from agent.engine import Engine
from agent.engine.stream import Stream
from agent.events import Now, Readings
from agent.models.columns import Column

OnReading = Callable[[str, Column, float, float], None]  # the stream, the signal, its time and its value

SWITCH = 0.25  # of a signal's range: a larger step is a start or a stop, which the report must show


class BetweenRows:
    def __init__(self, engine: Engine, blocks: set[str], on_reading: OnReading) -> None:
        self._engine, self._blocks, self._on_reading = engine, blocks, on_reading
        self._previous: dict[tuple[str, str], float] = {}

    @classmethod
    def of(cls, engine: Engine, on_reading: OnReading | None) -> Self | None:
        """None if there can be no such reading, or there is nobody to tell."""
        blocks = {
            name
            for name, block in engine.config.streams.items()
            if block.period or any(signal.role == "limits" for signal in block.signals.values())
        }
        return cls(engine, blocks, on_reading) if blocks and on_reading else None

    def following(self, rows: Iterable[tuple[str, Readings, Now]]) -> Iterator[tuple[str, Readings, Now]]:
        """Yields the same rows, and calls `look` after the engine has taken each."""
        for row in rows:
            yield row
            self.look(row[0], row[2])

    def look(self, topic: str, now: Now) -> None:
        """After a message on `topic`. A fleet whose devices only the payload tells apart is passed over."""
        for route in self._engine.site.router.routes(topic):
            if route.block in self._blocks and (stream := self._engine.streams.get(route.name or "")):
                for signal in stream.aligner.roster.signals:
                    if signal.set_s == now.mono and not isnan(signal.value) and self._matters(stream, signal, now):
                        self._on_reading(stream.name, signal.column, now.wall, signal.value)

    def _matters(self, stream: Stream, signal: Signal, now: Now) -> bool:
        if signal.settings.role == "limits":
            return True
        if not stream.settings.period or stream.settings.device_time:
            return False
        step = abs(signal.value - self._previous.get((stream.name, signal.name), signal.value))
        self._previous[stream.name, signal.name] = signal.value
        if signal.labels is not None:
            return step > 0
        has_crossed = any(limit.signal is signal and limit.since_s == now.mono for limit in stream.limit.thresholds)
        return has_crossed or step > SWITCH * (signal.highest - signal.lowest) * abs(signal.scale)

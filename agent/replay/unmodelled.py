"""Signals with `role: limits` are in no row, so the report has to hear of their readings in another way."""

from collections.abc import Callable, Iterable, Iterator
from math import isnan
from typing import Self

from agent.engine import Engine
from agent.events import Now, Readings
from agent.models.columns import Column

OnReading = Callable[[str, Column, float, float], None]  # the stream, the signal, its time and its value


class Unmodelled:
    def __init__(self, engine: Engine, blocks: set[str], on_reading: OnReading) -> None:
        self._engine, self._blocks, self._on_reading = engine, blocks, on_reading

    @classmethod
    def of(cls, engine: Engine, on_reading: OnReading | None) -> Self | None:
        """None if there is no such signal, or nobody to tell."""
        streams = engine.config.streams
        blocks = {name for name in streams if any(s.role == "limits" for s in streams[name].signals.values())}
        return cls(engine, blocks, on_reading) if blocks and on_reading else None

    def following(self, rows: Iterable[tuple[str, Readings, Now]]) -> Iterator[tuple[str, Readings, Now]]:
        """The same rows. It looks once the engine has taken each."""
        for row in rows:
            yield row
            self.look(row[0], row[2])

    def look(self, topic: str, now: Now) -> None:
        """After a message on `topic`. A fleet whose devices only the payload tells apart is passed over."""
        for route in self._engine.router.routes(topic):
            if route.block in self._blocks and (stream := self._engine.streams.get(route.name or "")):
                for signal in stream.aligner.roster.signals:
                    if signal.settings.role == "limits" and signal.set_s == now.mono and not isnan(signal.value):
                        self._on_reading(stream.name, signal.column, now.wall, signal.value)

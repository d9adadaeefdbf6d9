"""A stream's rows as the report reads them, whether they come from a replay or from a snapshot."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from agent.engine.recent import PARTS
from agent.events import Json
from agent.models.columns import Column, Floats


class Rows(NamedTuple):
    stream: str
    columns: list[Column]
    times: Floats  # (n,), as is the next
    score: Floats
    values: Floats  # (n, d), as are the next two
    expected: Floats
    spread: Floats
    extra_signal: str = ""  # set if these are not rows, but one signal's readings from between rows


Reader = Callable[[Collection[str]], Iterable[Rows]]  # gives all rows of the streams that are named


def recent_rows(streams: Json, names: Collection[str]) -> Iterator[Rows]:
    """The last rows that a running agent has kept."""
    for name in names:
        recent = streams[name].get("recent")
        if not recent or not recent["times"]:
            continue
        times, signals = np.array(recent["times"], float), recent["signals"]
        columns = [Column(signal, labels=_labels(parts["values"])) for signal, parts in signals.items()]
        cells = np.full((len(PARTS), len(times), len(columns)), np.nan)
        for place, column in enumerate(columns):
            parts = signals[column.name]
            if column.labels:
                cells[0, :, place] = [np.nan if v is None else column.labels.index(v) for v in parts["values"]]
            else:
                cells[:, :, place] = np.array([parts[part] for part in PARTS], float)
        yield Rows(name, columns, times, np.array(recent["score"], float), cells[0], cells[1], cells[2])


def _labels(values: list[object]) -> list[str | bool] | None:
    return list(dict.fromkeys(value for value in values if isinstance(value, str | bool))) or None

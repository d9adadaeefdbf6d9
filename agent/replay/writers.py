"""`--rows`, the verdict on every row as CSV, and `--alarms`, every alarm record as JSON lines."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from agent.decode.labels import identity
from agent.engine import Judged
from agent.engine.outgoing import encode
from agent.errors import RunError
from agent.events import Json
from agent.models.columns import Floats
from agent.replay.files import scratch_beside
from agent.text import printable


@lru_cache(maxsize=4096)
def text_cell(text: str) -> str:
    """`text` as one cell that a spreadsheet will not take for a formula."""
    text = printable(text)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if any(char in text for char in ',;"') else text


class Writer:
    """Lines wait in a scratch file, so that a long history needs no more memory than a short one."""

    def __init__(self, path: Path) -> None:
        self._path, self._scratch = path, scratch_beside(path)

    def _keep(self, lines: Iterable[str]) -> None:
        try:
            self._scratch.write("".join(lines))
            self._scratch.flush()
        except OSError as error:
            raise RunError(f"cannot keep the lines for {self._path}: {error.strerror}") from None

    def lines(self) -> Iterator[str]:
        with self._scratch as scratch:
            scratch.seek(0)
            yield from scratch


class RecordWriter(Writer):
    def add(self, records: Sequence[Json]) -> None:
        self._keep(f"{encode(record).decode()}\n" for record in records)


class RowWriter(Writer):
    """The header is known only at the end, since signals can join a stream late."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._places: dict[str, int] = {}
        self._lines_of_width: Counter[int] = Counter()

    def add(self, judged: Judged) -> None:
        readings, stream = self._readings(judged), text_cell(judged.stream)
        scores, suspects = _cells(judged.score[:, None], "%.4g"), map(text_cell, judged.suspect)
        parts = zip(_iso(judged.times), judged.alarm.tolist(), scores, suspects, readings, strict=True)
        self._keep([f"{time},{'01'[alarm]},{score},{who},{stream}{rest}\n" for time, alarm, score, who, rest in parts])
        self._lines_of_width[len(self._places)] += len(readings)

    def _readings(self, judged: Judged) -> list[str]:
        """For each row, the cells of every signal so far: what was expected of a number, and what was observed."""
        numbers: dict[int, Floats] = {}
        patterns: dict[int, str] = {}
        states: dict[int, list[str]] = {}
        for index, column in enumerate(judged.columns):
            if column.labels is None:
                place = self._place(f"expected_{column.name}")
                numbers[place], patterns[place] = judged.expected[:, index], ",%.7g"
                place = self._place(f"observed_{column.name}")
                numbers[place], patterns[place] = judged.values[:, index], ",%.12g"
            else:
                place = self._place(f"observed_{column.name}")
                labels = [*(text_cell(identity(label)) for label in column.labels), ""]
                codes = np.nan_to_num(judged.values[:, index], nan=-1).astype(int).tolist()
                states[place], patterns[place] = [labels[code] for code in codes], ",%%s"
        pattern = "".join(patterns.get(place, ",") for place in range(len(self._places)))
        table = np.array([numbers[place] for place in sorted(numbers)]).reshape(len(numbers), len(judged.times))
        cells = _cells(table.T, pattern)
        if not states:
            return cells
        rows = zip(*(states[place] for place in sorted(states)), strict=True)
        return [line % row for line, row in zip(cells, rows, strict=True)]

    def _place(self, name: str) -> int:
        return self._places.setdefault(name, len(self._places))

    def lines(self) -> Iterator[str]:
        header = ["time", "alarm", "score", "suspect", "stream"]
        yield ",".join(header + [text_cell(name) for name in self._places]) + "\n"
        kept = super().lines()
        for width, count in self._lines_of_width.items():
            lines, padding = islice(kept, count), "," * (len(self._places) - width)
            yield from (f"{line[:-1]}{padding}\n" for line in lines) if padding else lines


def _iso(times: Floats) -> list[str]:
    moments = np.round(times * 1000).astype("datetime64[ms]")
    whole = moments.astype("datetime64[s]")
    texts = np.datetime_as_string(whole, timezone="UTC")
    if (whole != moments).any():
        texts = np.where(whole == moments, texts, np.datetime_as_string(moments, timezone="UTC"))
    return list(texts.tolist())


def _cells(numbers: Floats, pattern: str) -> list[str]:
    """Each row of numbers as text, with NaN left empty. One formatting call for all is several times quicker."""
    text: str = (f"{pattern}\n" * len(numbers)) % tuple(numbers.ravel().tolist())
    return text.replace("nan", "").split("\n")[:-1]

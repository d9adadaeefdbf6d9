"""Time what `rulewatch replay` adds to the engine: reading each form of file, writing --rows, and the report."""

import argparse
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from agent.engine import Judged
from agent.models.columns import Column, Floats
from agent.replay.capture import read_capture
from agent.replay.files import write_all
from agent.replay.table import Options, open_table
from agent.replay.writers import RowWriter
from agent.report.page import render_page
from agent.report.spool import Spool
from tools.bench.forms import CAPTURES, FORMS, START_S, names
from tools.bench.meter import timed

BATCH_ROWS = 2048


def read(path: Path, form: str) -> None:
    if form in CAPTURES:
        deque(read_capture(path), 0)
    else:
        table = open_table(path, Options())
        deque(table.batches(table.fields), 0)


def verdicts(values: Floats) -> Iterator[Judged]:
    columns = list(map(Column, names(values)))
    for start in range(0, len(values), BATCH_ROWS):
        part = values[start : start + BATCH_ROWS]
        times, score = START_S + start + np.arange(len(part), dtype=float), abs(part[:, 0])
        yield Judged("plant", columns, times, part, part / 1.1, part * 0 + 1, score, score < 0, [""] * len(part))


def write_rows(path: Path, values: Floats) -> None:
    rows = RowWriter(path)
    deque(map(rows.add, verdicts(values)), 0)
    write_all({path: rows.lines()})


def write_report(path: Path, values: Floats) -> None:
    spool = Spool(path)
    deque(map(spool.add, verdicts(values)), 0)
    stream = {"rows": len(values), "descriptive": [], "predictive": {}, "span": spool.spans["plant"]}
    stream["signals"] = [{"name": name} for name in names(values)]
    write_all({path: [render_page({"streams": {"plant": stream}}, spool.read)]})


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=int, default=100_000, help="default: 100,000")
    parser.add_argument("--signals", type=int, default=8, help="default: 8")


def run(args: argparse.Namespace) -> None:
    def show(name: str, job: Callable[[], None]) -> None:
        print(f"{name:36}{1e6 * timed(job)[0] / args.rows:8.1f} µs of CPU a row", flush=True)

    values = np.random.default_rng(1).normal(size=(args.rows, args.signals)).round(4)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "history")
        for form, write in FORMS.items():
            write(path, values)
            show(f"read {form}", partial(read, path, form))
        show("write --rows", partial(write_rows, path, values))
        show("write --report", partial(write_report, path, values))

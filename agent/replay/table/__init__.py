"""Reads tables as people export them.

`forms`, `layout` and `sheet` turn a file into columns of text. `time_columns` finds the time, which `row_times` reads
with `times`, `dates` and `zones`. `signals` chooses the columns to watch, and `values` reads their cells. `series`
decides whether the table is `wide` or `long`, and those two make the rows.
"""

from pathlib import Path

from agent.replay.table.base import Table
from agent.replay.table.long import LongTable
from agent.replay.table.options import Options
from agent.replay.table.row_times import RowTimes
from agent.replay.table.series import SeriesFinder
from agent.replay.table.sheet import Sheet
from agent.replay.table.signals import Signals, names_in_option
from agent.replay.table.time_columns import time_columns
from agent.replay.table.wide import WideTable
from agent.text import fits_any

__all__ = ["Options", "Table", "open_table"]


def open_table(path: Path, options: Options) -> Table:
    sheet = Sheet(path, options)
    patterns = [*options.ignore, *(part.strip() for given in options.ignore for part in given.split(","))]
    ignored = {index for name, index in sheet.columns.items() if fits_any(name, patterns)}
    chosen = [sheet.columns[name] for name in names_in_option(options.time, sheet.columns, "--time")]
    candidates = [() if index in ignored else column for index, column in enumerate(sheet.top.columns)]
    row_times = RowTimes(sheet, chosen or time_columns(sheet.header, candidates), options)
    signals = Signals(sheet, row_times, ignored, options)
    finder = SeriesFinder(sheet, row_times, signals.columns, options)
    if finder.names:
        return LongTable(sheet, row_times, signals, finder, options)
    return WideTable(sheet, row_times, signals, options)

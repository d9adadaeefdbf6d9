"""CSV files: text to cells (layout, sheet), cells to times and values, and those to rows (wide, long)."""

from contextlib import closing
from pathlib import Path

from agent.errors import UsageError
from agent.replay.table.long import LongTable, long_columns
from agent.replay.table.options import Options
from agent.replay.table.sheet import Sheet
from agent.replay.table.wide import WideTable

__all__ = ["Options", "Table", "open_table"]

Table = WideTable | LongTable


def open_table(path: Path, options: Options) -> Table:
    sheet = Sheet(path, options.encoding)
    with closing(sheet.batches()) as batches:
        top = next(batches, None)
    if top is None:
        raise UsageError(f"{path} has no rows below its header")
    columns = long_columns(sheet.header)
    return WideTable(sheet, top, options) if columns is None else LongTable(sheet, top, columns, options)

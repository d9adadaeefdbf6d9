"""The options that say how to read a table."""

import argparse

from agent.cli.options import duration
from agent.decode.values import DecimalMark
from agent.errors import UsageError
from agent.replay.table import Options

# The options that mean nothing for a capture, and what to do instead.
_TABLE_ONLY = {
    "--missing": "give the signal a `valid` range in a config",
    "--period": "give the stream a `period` in a config",
    "--encoding": "leave it out, since a capture holds the payloads as they were sent",
} | dict.fromkeys(("--time", "--name", "--wide", "--sheet", "--date-order", "--device"), "leave it out")


def add_table_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ignore",
        metavar="COLUMN",
        action="append",
        default=[],
        help="leave out a column, or all that match a pattern such as 'rssi_*'; repeat for more",
    )
    group = parser.add_argument_group("reading a table", "These are found from the file wherever it leaves no doubt.")
    group.add_argument(
        "--time", metavar="COLUMN", action="append", default=[], help="the time column; twice for date and time"
    )
    form = group.add_mutually_exclusive_group()
    form.add_argument(
        "--name", metavar="COLUMN", action="append", default=[], help="a column that says whose reading a row is"
    )
    form.add_argument("--wide", action="store_true", help="no column does: each is one signal")
    group.add_argument("--sheet", metavar="NAME", help="of a workbook (default: the longest)")
    group.add_argument("--date-order", choices=("dmy", "mdy", "ymd"), help="for dates such as 01/02/2024")
    group.add_argument("--timezone", metavar="ZONE", help="of times that name none (default: the config's, or UTC)")
    group.add_argument("--decimal-mark", choices=(".", ","), metavar="MARK", help=". or , for numbers such as 1,250")
    group.add_argument(
        "--missing", metavar="VALUE", action="append", default=[], help="a value that means none, such as -200"
    )
    group.add_argument("--encoding", help="such as cp1252 or utf-16 (default: UTF-8)")
    group.add_argument(
        "--period", type=_period, help="time between rows, such as 5m, for a long file or a file without times"
    )


def table_options(args: argparse.Namespace, timezone: str = "UTC", decimal: DecimalMark = None) -> Options:
    return Options(
        ignore=tuple(args.ignore),
        time=tuple(args.time),
        names=tuple(args.name),
        wide=args.wide,
        sheet=args.sheet,
        date_order=args.date_order,
        timezone=args.timezone or timezone,
        decimal=args.decimal_mark or decimal,
        missing=tuple(args.missing),
        encoding=args.encoding or Options.encoding,
        period_s=args.period,
    )


def refuse_table_options(args: argparse.Namespace) -> None:
    for option, instead in _TABLE_ONLY.items():
        if getattr(args, option.removeprefix("--").replace("-", "_")):
            raise UsageError(f"{option} is for tables, and {args.file} is a capture; {instead}")


def _period(text: str) -> float:
    if not 0.001 <= (seconds := duration(text)) <= 7 * 86400:
        raise argparse.ArgumentTypeError("must be from 1ms to 7d")
    return seconds

"""Publish a history file to MQTT, one JSON message a row, at a chosen rate."""

import argparse
import sys
import time
from pathlib import Path

import msgspec

from agent.broker.client import Client
from agent.cli.options import add_broker_options, broker_from
from agent.cli.table_options import add_table_options, table_options
from agent.errors import RunError, UsageError
from agent.replay.table import open_table
from agent.replay.table.signals import as_readings
from agent.text import printable
from agent.topics import has_wildcard

EXAMPLES = """examples:
  python tools/publish_csv.py pump.csv --topic plant/pump --rate 10
  python tools/publish_csv.py pump.csv --topic plant/pump --rate 200 --ignore anomaly --host pi.local"""


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=EXAMPLES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", type=Path, help="any CSV file that `rulewatch replay` reads")
    parser.add_argument("--topic", required=True)
    parser.add_argument("--rate", type=float, default=10, help="rows a second; 0 for no limit (default: 10)")
    parser.add_argument("--qos", type=int, choices=(0, 1), default=1, help="default: 1")
    add_table_options(parser)
    add_broker_options(parser)
    args = parser.parse_args()
    if not args.rate >= 0:
        parser.error("--rate must be 0 or more")
    if not args.topic or has_wildcard(args.topic):
        parser.error("--topic must be a topic name, without + or #")
    return args


def publish(args: argparse.Namespace) -> None:
    table = open_table(args.file, table_options(args))
    names = [field.name for field in table.fields]
    rows = (row for batch in table.batches(table.fields) for row in batch.rows)
    sent = 0
    with Client(broker_from(args)) as client:
        start = time.monotonic()
        for readings in as_readings(names, table.fields, rows):
            # Waiting in the client keeps the connection alive. Counting from the start keeps the rate from drifting.
            if args.rate and (wait_s := start + sent / args.rate - time.monotonic()) > 0:
                client.receive(wait_s)
            client.publish(args.topic, msgspec.json.encode(readings), qos=args.qos)
            sent += 1
    for note in table.notes():
        print(f"note: {printable(note)}", file=sys.stderr)
    print(f"published {sent:,} rows to {printable(args.topic)} in {time.monotonic() - start:.1f} s")


if __name__ == "__main__":
    try:
        publish(parse())
    except (UsageError, RunError) as error:
        print(f"publish_csv: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except KeyboardInterrupt:
        sys.exit(130)

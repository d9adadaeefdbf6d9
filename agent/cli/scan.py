"""`rulewatch scan`: listen, list the signals, and draft a config."""

import argparse
import itertools
import json
import os
import re
import shlex
import socket
import sys
import time
import zoneinfo
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TextIO

from msgspec.structs import replace
from rich.console import Console
from rich.status import Status

from agent.cli.options import add_broker_options, broker_from, seconds
from agent.cli.terminal import plain, say, stderr, stdout
from agent.config import Broker, Config, Stream
from agent.decode import companions
from agent.errors import RunError, UsageError
from agent.events import Message
from agent.loader.checks import mistakes_in
from agent.replay.capture import capture_line, read_capture
from agent.scan import inventory
from agent.scan.devices import Member
from agent.scan.draft import draft
from agent.scan.plan import plan
from agent.scan.planned import Plan
from agent.scan.survey import MAX_SIGNALS, MAX_SOURCES, Survey
from agent.scan.unheard import unheard_in
from agent.text import counted
from agent.topics import Filters, matches

MAX_TABLE_ROWS = 500
MAX_PROBLEMS_SHOWN = 10
HEADERS = "topic and field", "type", "rate", "range", "last"
STDOUT = Path("-")

EXAMPLES = """examples:
  rulewatch scan --host localhost --seconds 300
  rulewatch scan --topic 'plant/#' --record plant.jsonl -o plant.yaml
  rulewatch scan --from plant.jsonl --json

It publishes nothing. Ctrl-C ends the listening early, and keeps what was heard."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("--topic", action="append", metavar="FILTER", help="may be repeated; default: #")
    parser.add_argument("--seconds", type=seconds, default=60, metavar="N", help="how long to listen; default: 60")
    parser.add_argument("--from", dest="capture", type=Path, metavar="CAPTURE", help="read a capture, not a broker")
    parser.add_argument("--record", type=Path, metavar="CAPTURE", help="also save the messages, for scan or replay")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="where the config goes, or - for stdout; default: config.yaml, or config-2.yaml if that exists",
    )
    parser.add_argument("--force", action="store_true", help="overwrite the files named by --output and --record")
    parser.add_argument("--json", action="store_true", help="list the signals as JSON; drafts a config only with -o")
    parser.add_argument("--decimal-mark", choices=(".", ","), metavar="MARK", help=". or , for numbers such as 1,250")
    add_broker_options(parser)


def run(args: argparse.Namespace) -> None:
    broker = broker_from(args)
    filters = _filters(args.topic or ["#"])
    output = args.output or (None if args.json else _free_name())
    _check_files(args, output)
    survey = Survey(args.decimal_mark)
    if args.capture:
        taken = [*itertools.chain(*filters.merged())]
        messages = (m for m in read_capture(args.capture) if not args.topic or any(matches(f, m.topic) for f in taken))
        _survey_and_record(messages, survey, args)
    else:
        with stderr.status("Connecting") as progress, suppress(KeyboardInterrupt):
            _survey_and_record(_listen(broker, filters, args.seconds, survey, progress), survey, args)
    planned = plan(survey, unheard_in(survey, filters.required))
    if args.json:
        print(json.dumps(inventory.as_json(survey, planned), allow_nan=False))
    else:
        _show_signals(planned, stderr if output == STDOUT else stdout)
    _show_summary(survey)
    for text in inventory.unheard(planned):
        say(text)
    if output and planned.streams:
        settings = Config(id=_agent_id(), streams={}, broker=broker, timezone=_zone(), decimal_mark=args.decimal_mark)
        _save(draft(settings, planned), output, args.force and args.output is not None, len(planned.streams))
    elif output:
        say("Nothing to watch was heard, so no config was written. Try more --seconds, or another --topic.")


def _filters(asked: list[str]) -> Filters:
    for _, fix in mistakes_in(Config(id="scan", streams={"scan": Stream(topics=tuple(asked))})):
        raise UsageError(f"--topic: {fix}")
    return Filters(asked, [extra for each in asked for extra in companions(each)])


def _free_name() -> Path:
    names = (Path("config.yaml" if number == 1 else f"config-{number}.yaml") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def _check_files(args: argparse.Namespace, output: Path | None) -> None:
    """Refuses now what would fail after minutes of listening."""
    if args.json and output == STDOUT:
        raise UsageError("--json and `-o -` both want stdout; give -o a file name")
    written = [path for path in (output, args.record) if path and path != STDOUT]
    named = [os.path.realpath(path) for path in (*written, args.capture) if path]
    if len(set(named)) < len(named):
        raise UsageError("--from, --record and --output must name different files")
    for path in written:
        if os.path.lexists(path) and not args.force:
            raise UsageError(f"{path} exists; choose another name, or add --force to overwrite it")
        if not os.access(path.parent, os.W_OK | os.X_OK) or path.is_dir():
            raise UsageError(f"cannot write {path}; name a file in a folder that you may write to")


def _listen(broker: Broker, filters: Filters, listen_s: float, survey: Survey, progress: Status) -> Iterator[Message]:
    from agent.broker.client import Client  # reading a capture needs no MQTT

    # A scan needs no redelivery, and at QoS 0 a large retained store does not queue behind acknowledgements.
    with Client(replace(broker, qos=0)) as client:
        if refusal := client.subscribe_first(filters):
            say(f"Listening without the devices' availability topics: {refusal}")
        say(f"Listening for {listen_s:g} s. Ctrl-C ends it early.")
        end_s = time.monotonic() + listen_s
        while (left_s := end_s - time.monotonic()) > 0:
            progress.update(f"{left_s:.0f} s left: {survey.messages:,} messages, {survey.signal_count:,} signals")
            try:
                yield from client.receive(min(left_s, 0.25))
            except RunError as error:
                if not survey.messages:
                    raise
                say(f"Stopped early: {error}")
                return


def _survey_and_record(messages: Iterator[Message], survey: Survey, args: argparse.Namespace) -> None:
    try:
        with ExitStack() as stack:
            record: TextIO | None = None
            for message in messages:
                if args.record:
                    # Opened only now, so that a failure to connect leaves no empty file in the way of the next try.
                    record = record or stack.enter_context(args.record.open("w" if args.force else "x", buffering=1))
                    print(capture_line(message), file=record)
                survey.add(message)
    except OSError as error:
        raise RunError(f"cannot write {args.record}: {error.strerror}") from None


def _show_signals(planned: Plan, console: Console) -> None:
    members = [member for device in planned.devices for member in device.members if member.stats.count]
    worth_showing = set(sorted(members, key=lambda member: bool(member.left_out))[:MAX_TABLE_ROWS])
    shown = [member for member in members if member in worth_showing]
    if not shown:
        return
    # A terminal is narrow, so fields stand below their topic. A pipe gets both on each line, for grep.
    nested = console.is_terminal
    rows = [_cells(member, nested) for member in shown]
    widths = [min(max(map(len, column)), 28 if nested else 100) for column in zip(HEADERS, *rows, strict=True)]

    def show(cells: Sequence[str], style: str) -> None:
        console.print(plain("  ".join(map(str.ljust, cells, widths)).rstrip(), style), soft_wrap=True)

    show(HEADERS, "dim")
    for previous, member, cells in zip([None, *shown], shown, rows, strict=False):
        if nested and (previous is None or previous.source is not member.source):
            console.print(plain(_sender(member), "bold"), soft_wrap=True)
        show(cells, "dim" if member.left_out else "")
    if len(members) > len(shown):
        say(f"And {len(members) - len(shown):,} more signals; --json lists them all.")
    if nested and any(member.left_out for member in shown):
        say("Dim signals are left out of the config, whose comments say why.")


def _sender(member: Member) -> str:
    return " ".join([member.source.topic, *(value for _, value in member.source.tags)])


def _cells(member: Member, nested: bool) -> tuple[str, ...]:
    stats = member.stats
    name = f"  {member.field or '(payload)'}" if nested else f"{_sender(member)}  {member.field}"
    last = "none" if stats.ended else inventory.shown(stats.value, stats.says_on_off)
    return name, inventory.kind(stats), inventory.cadence(stats), inventory.spread(stats), last


def _show_summary(survey: Survey) -> None:
    say(f"Messages: {survey.messages:,}. Signals: {survey.signal_count:,}. Unreadable messages: {survey.unreadable:,}.")
    for topic, cause in itertools.islice(survey.problems.items(), MAX_PROBLEMS_SHOWN):
        say(f"  {topic[:200]}: {cause}")
    if survey.overflow:
        say(
            f"A scan keeps {MAX_SOURCES:,} senders and {MAX_SIGNALS:,} signals, so {survey.overflow:,} readings "
            "of others were passed over. Narrow it with --topic."
        )


def _save(text: str, path: Path, overwrite: bool, streams: int) -> None:
    if path == STDOUT:
        sys.stdout.buffer.write(text.encode())
        return
    try:
        with path.open("w" if overwrite else "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise RunError(f"cannot write {path}: {error.strerror}") from None
    say(f"Wrote {path} with {counted(streams, 'stream')}. Read it, then start the agent:")
    say(f"  rulewatch run -c {shlex.quote(str(path))}")


def _agent_id() -> str:
    return re.sub(r"[^A-Za-z0-9-]", "", socket.gethostname().partition(".")[0])[:32] or "pi1"


def _zone() -> str:
    """This machine's time zone, so that daily patterns follow its clock changes."""
    names = [os.environ.get("TZ", "").removeprefix(":"), os.path.realpath("/etc/localtime")]
    with suppress(OSError, ValueError):
        names.append(Path("/etc/timezone").read_text().strip())  # where /etc/localtime is a copy, and no link
    known = zoneinfo.available_timezones()
    name = next((zone for each in names if (zone := each.rpartition("/zoneinfo/")[2]) in known), "UTC")
    return "UTC" if "UTC" in name else name

"""`rulewatch rules`."""

import argparse
import os
import sys
from pathlib import Path

from msgspec.structs import replace

from agent.broker.connection import clock
from agent.cli.options import count
from agent.cli.remote import add_agent_options, connect, print_json
from agent.cli.snapshots import Answers, compare, for_page, narrowed, read_snapshot, refuse_unknown
from agent.errors import UsageError
from agent.events import Json
from agent.loader import as_shard, load
from agent.replay.files import check_outputs

EXAMPLES = """examples:
  rulewatch rules -c config.yaml
  rulewatch rules --host pi.local --stream pump --signal pressure
  rulewatch rules -c config.yaml --html rules.html
  rulewatch rules -c config.yaml --json > monday.json
  rulewatch rules -c config.yaml --diff monday.json
  rulewatch rules -c config.yaml --state /var/lib/rulewatch

precision: how often THEN holds when IF does.   recall: how much of THEN the rule covers.
share: how much of the time a rule applies.     error: its typical miss, in the signal's unit."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("--stream", metavar="NAME", help="only this stream, fleet or device (fleet:device)")
    parser.add_argument("--signal", metavar="NAME", help="only the rules that predict or mention this signal")
    parser.add_argument(
        "--limit", type=count, default=10, metavar="N", help="rules in each table (default: 10; 0 and --json: all)"
    )
    parser.add_argument("--html", type=Path, metavar="OUT", help="write a self-contained page with pictures")
    parser.add_argument("--diff", type=Path, metavar="OLD.json", help="show what changed since this snapshot")
    parser.add_argument(
        "--state",
        nargs="?",
        const="",
        metavar="DIR",
        help="read the last checkpoint and not the running agent; needs -c (default: the config's state folder)",
    )
    add_agent_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.html:
        inputs = {"the config": args.config, "--diff": args.diff}
        check_outputs({"--html": args.html}, {name: path for name, path in inputs.items() if path})
    earlier = args.diff and narrowed(read_snapshot(args.diff), args.stream, args.signal)
    snapshot, answers = _from_agent(args) if args.state is None else _from_state(args)
    refuse_unknown(snapshot, args.stream, args.signal)
    snapshot = narrowed(snapshot, args.stream, args.signal)
    if answers:
        _write_page(args, snapshot, answers)
    result = compare(earlier, snapshot) if earlier else snapshot
    if args.json:
        print_json(result)
    elif earlier or not args.html:
        from agent.cli.terminal import show_changes, show_rules  # rich is slow to import

        (show_changes if earlier else show_rules)(result, args.limit)


def _write_page(args: argparse.Namespace, snapshot: Json, answers: Answers) -> None:
    from agent.report.page import write_page  # Jinja2 is slow to import

    timezone = load(args.config).timezone if args.config else "UTC"
    write_page(args.html, for_page(snapshot, answers, args.signal) | {"timezone": timezone})
    print(f"Wrote {args.html}", file=sys.stderr)


def _from_agent(args: argparse.Namespace) -> tuple[Json, Answers | None]:
    with connect(args) as agent:
        streams = agent.ask_for_streams("rules", {"stream": args.stream, "recent": True if args.html else None})
        return {"streams": streams}, Answers(agent.ask("status"), agent.ask("alarms")) if args.html else None


def _from_state(args: argparse.Namespace) -> tuple[Json, Answers | None]:
    if not args.config:
        raise UsageError("--state needs -c, since the config says what the saved models are about")
    from agent import store  # these load numpy, which asking an agent has no use for
    from agent.engine import Engine

    config = as_shard(load(args.config), args.shard)
    folder = store.state_folder(replace(config, state_dir=args.state or config.state_dir))
    now = clock()
    engine = Engine(config, now)
    try:
        os.scandir(folder).close()  # so that a folder that is closed to this user does not pass for an empty one
        if not store.holds_state(folder):
            raise UsageError(f"there is no checkpoint in {folder}; name the agent's folder with --state DIR")
        store.load(folder, engine, now)
    except OSError as error:
        advice = "the service's is /var/lib/rulewatch, which needs sudo"
        raise UsageError(f"cannot read the state folder {folder}: {error.strerror}; {advice}") from None
    snapshot = {"streams": engine.snapshot(recent=bool(args.html))["streams"]}
    alarms = {"raised": engine.board.raised(), "history": engine.history()}
    return snapshot, Answers(engine.status(now), alarms) if args.html else None

"""`rulewatch alarms`."""

import argparse

from agent.cli.options import count
from agent.cli.remote import add_agent_options, connect, print_json
from agent.cli.terminal import show_alarms, stdout

EXAMPLES = """examples:
  rulewatch alarms -c config.yaml
  rulewatch alarms pump --limit 0 --host pi.local"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("stream", nargs="?", help="only this stream, fleet or device (fleet:device)")
    parser.add_argument(
        "--limit", type=count, default=20, metavar="N", help="show the last N events (default: 20; 0 and --json: all)"
    )
    add_agent_options(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as agent:
        alarms = agent.ask("alarms", {"stream": args.stream})
    if args.json:
        print_json(alarms)
        return
    history, raised = alarms["history"], alarms["raised"]
    if history:
        latest = history[-args.limit :]
        stdout.print(f"History (last {len(latest)} of {len(history)})", style="bold")
        show_alarms(latest)
        stdout.print()
    stdout.print("Raised now" if raised else "No alarm is raised.", style="bold")
    show_alarms(raised)

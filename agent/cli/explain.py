"""`rulewatch explain`."""

import argparse

from agent.cli.remote import add_agent_options, connect, print_json

EXAMPLES = """examples:
  rulewatch explain -c config.yaml
  rulewatch explain freezer --host pi.local --json

"now" is how far a check is towards its alarm, and "lately" the furthest that it has been since yesterday began."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("stream", nargs="?", help="only this stream, fleet or device (fleet:device)")
    add_agent_options(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as agent:
        streams = agent.ask_for_streams("explain", {"stream": args.stream})
    if args.json:
        print_json({"streams": streams})
    else:
        from agent.cli.terminal import show_explanation  # rich is slow to import

        show_explanation(streams)

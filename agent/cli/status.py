"""`rulewatch status`."""

import argparse

from agent.cli.remote import add_agent_options, connect, print_json

EXAMPLES = """examples:
  rulewatch status -c config.yaml
  rulewatch status --host pi.local --id pi1 --json

A score of 1 is the alarm limit."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_agent_options(parser)


def run(args: argparse.Namespace) -> None:
    with connect(args) as agent:
        status = agent.ask("status")
    if args.json:
        print_json(status)
    else:
        from agent.cli.terminal import show_status  # rich is slow to import

        show_status(status)

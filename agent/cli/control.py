"""The operator's controls: `rulewatch ack`, `shelve`, `accept`, `freeze`, `resume`, `reset` and `undo`."""

import argparse

from agent.cli.options import duration
from agent.cli.remote import add_agent_options, connect, print_json
from agent.events import KINDS
from agent.text import printable


def configure(parser: argparse.ArgumentParser) -> None:
    verb = parser.get_default("command")
    parser.set_defaults(kind=None, span=None)
    own = ", or _agent" if verb in ("ack", "shelve", "resume") else ""
    parser.add_argument(
        "stream", nargs="?", help=f"a stream, fleet or device (fleet:device){own}; not needed if there is one"
    )
    if verb in ("ack", "shelve", "accept"):
        kinds = ", ".join(kind for kind in KINDS if (verb, kind) != ("accept", "limit"))
        parser.add_argument("kind", nargs="?", help=f"only this kind of alarm: {kinds}")
    if verb == "shelve":
        parser.add_argument("--for", dest="span", type=_duration, default="1h", metavar="TIME", help="default: 1h")
    add_agent_options(parser)
    detail = {"ack": " deviation", "shelve": " silent --for 2h"}.get(verb, "")
    parser.epilog = f"""examples:
  rulewatch {verb} pump -c config.yaml
  rulewatch {verb} meters:kitchen{detail} --host pi.local

The agent obeys only if its config has `allow_commands: true`."""


def run(args: argparse.Namespace) -> None:
    with connect(args, for_commands=True) as agent:
        done = agent.ask(args.command, {"stream": args.stream, "kind": args.kind, "for": args.span})
    if args.json:
        print_json(done)
    else:
        print(printable(done["text"]))


def _duration(text: str) -> str:
    duration(text)  # checked here, but the request takes the text
    return text

"""Options that several commands share."""

import argparse
import math
from pathlib import Path

from msgspec.structs import replace

from agent.config import Broker, Tls
from agent.errors import UsageError
from agent.loader import with_absolute_paths
from agent.loader.checks import broker_mistakes
from agent.text import parse_duration


def add_config_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-c", "--config", type=Path, default="config.yaml", metavar="FILE", help="default: config.yaml")


def add_broker_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("broker")
    group.add_argument("--host", help="default: localhost")
    group.add_argument("--port", type=_port, help="default: 1883, or 8883 with TLS")
    group.add_argument("--username")
    group.add_argument("--password-file", metavar="FILE", help="a file that holds the password")
    # Declared only to be refused: argparse would take it as short for --password-file, and print it in an error.
    group.add_argument("--password", help=argparse.SUPPRESS)
    group.add_argument("--tls", action="store_true", help="connect with TLS")
    group.add_argument("--ca-file", metavar="FILE", help="trust this certificate authority; implies --tls")
    group.add_argument("--cert-file", metavar="FILE", help="a client certificate; implies --tls")
    group.add_argument("--key-file", metavar="FILE", help="the client certificate's key")
    group.add_argument("--websocket-path", metavar="PATH", help="connect over WebSockets, to a path such as /mqtt")


def broker_from(args: argparse.Namespace, base: Broker | None = None) -> Broker:
    """The broker that the options describe. Whatever they leave out comes from `base`."""
    if args.password is not None:
        raise UsageError("other users can read a password on the command line; use --password-file")
    broker = replace(base or Broker(), **_given(args, "host", "port", "username", "password_file", "websocket_path"))
    if files := _given(args, "ca_file", "cert_file", "key_file"):
        broker = replace(broker, tls=replace(broker.tls if isinstance(broker.tls, Tls) else Tls(), **files))
    elif args.tls and not broker.tls:
        broker = replace(broker, tls=True)
    for key, fix in broker_mistakes(broker, ()):
        raise UsageError(f"--{str(key[-1]).replace('_', '-')}: {fix}")
    return with_absolute_paths(broker, Path.cwd())


def count(text: str) -> int:
    """An argparse type for a whole number from 0 up."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def seconds(text: str) -> float:
    """An argparse type for a time to wait."""
    value = float(text)
    if not 0 < value < math.inf:
        raise argparse.ArgumentTypeError("must be above zero")
    return value


def duration(text: str) -> float:
    """An argparse type for a time such as 5m, in seconds."""
    try:
        return parse_duration(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _port(text: str) -> int:
    if not 1 <= count(text) <= 65535:
        raise argparse.ArgumentTypeError("must be from 1 to 65535")
    return int(text)


def _given(args: argparse.Namespace, *names: str) -> dict[str, object]:
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}

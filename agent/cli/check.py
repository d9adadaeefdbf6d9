"""`rulewatch check`."""

import argparse
import math
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path

from agent.broker import access
from agent.cli.options import add_config_option
from agent.config import Broker, Config, Notify, Stream, Tls
from agent.engine.memory import MB, estimate
from agent.errors import UsageError
from agent.loader import credentials_are_hidden, load
from agent.notifier import urls
from agent.store.folder import state_folder
from agent.text import counted, duration, printable
from agent.topics import has_wildcard

EXAMPLES = """examples:
  rulewatch check -c config.yaml

It exits with 0 for a valid config, and with 2 after listing each mistake's line, key and fix."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_config_option(parser)
    parser.add_argument(
        "--service",
        choices=("agent", "notifier"),
        help="fail unless this user can use each file and folder that the service needs to start",
    )


def run(args: argparse.Namespace) -> None:
    config = load(args.config)
    if args.service and (obstacles := list(_obstacles(config, args.service))):
        raise UsageError("\n".join(printable(f"{args.config}: {obstacle}") for obstacle in obstacles))
    delivery = _delivery(config.notify) if config.notify else None
    expected, most = (math.ceil(size / MB) for size in estimate(config))
    print(printable(f"{args.config} is valid. Agent {config.agent_id} watches, through {config.broker.host}:"))
    for name, stream in config.streams.items():
        print(printable(f"  {name}: {_summary(stream)}"))
    if delivery:
        print(delivery)
    print(f"Memory: about {expected} MB expected, and at most {most} MB with every limit reached.")
    for warning in *([] if args.service else _missing_here(config)), *_warnings(config):
        print(printable(f"warning: {warning}"), file=sys.stderr)


def _summary(stream: Stream) -> str:
    sources = []
    if stream.signals:
        sources.append(counted(len(stream.signals), "named signal"))
    if stream.topics:
        sources.append(f"the fields of {', '.join(stream.topics)}")
    rows = f"a row every {duration(stream.period)}" if stream.period else "a row a message"
    fleet = f"; for each of up to {stream.fleet.max_devices} devices" if stream.fleet else ""
    return f"{' and '.join(sources)}; {rows}{fleet}"


def _delivery(notify: Notify) -> str | None:
    """Where alarms go, if that can be known here. Raises UsageError for a mistake in the URLs file."""
    if urls.obstacle(Path(notify.urls_file)):
        return None
    from agent.notifier.destinations import destinations_in  # it loads Apprise

    names = ", ".join(destination.name for destination in destinations_in(Path(notify.urls_file)))
    return f"`rulewatch notify` sends alarms from {notify.min_severity} up to: {names}."


def _brokers(config: Config) -> dict[str, Broker]:
    return {"broker": config.broker} | ({"upstream": config.upstream} if config.upstream else {})


def _login_faults(brokers: dict[str, Broker]) -> Iterator[str]:
    return (f"{link}.{key}: {fault}" for link, broker in brokers.items() for key, fault in access.faults(broker))


def _obstacles(config: Config, service: str) -> Iterator[str]:
    """What would stop the service at its start, if it ran as this process does."""
    if service == "notifier":
        yield from _login_faults({"upstream": config.upstream} if config.upstream else {"broker": config.broker})
        if problem := urls.obstacle(Path(config.notify.urls_file)) if config.notify else "is missing":
            yield f"notify: {problem}"
        return
    if not credentials_are_hidden():  # otherwise a missing file may be a hidden credential
        yield from _login_faults(_brokers(config))
    folder = state_folder(config)
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        yield f"state_dir: cannot write to {folder}; remove the key, or give the unit `ReadWritePaths=` for it"


def _missing_here(config: Config) -> Iterator[str]:
    """Files that cannot be read. They only get a warning, since the service may have access that this user lacks."""
    yield from _login_faults(_brokers(config))
    if config.notify and (problem := urls.obstacle(Path(config.notify.urls_file))):
        yield f"notify: {problem}"


def _warnings(config: Config) -> Iterator[str]:
    """What is allowed but probably not meant."""
    for link, broker in _brokers(config).items():
        yield from (f"{link}.{warning}" for warning in _broker_warnings(broker))
    if config.notify:
        file = Path(config.notify.urls_file)
        if not urls.obstacle(file) and (problem := urls.exposure(file)):
            yield f"notify: {problem}"
    for name, stream in config.streams.items():
        named = {signal.topic for signal in stream.signals.values()}
        if len(named | set(stream.topics)) > 1 and not stream.period:
            yield f"streams.{name} has several topics, and each message makes a row; add `period` to join them by time"
        if not stream.fleet and any(map(has_wildcard, named)):
            yield f"streams.{name} has a signal with a wildcard, which mixes devices; add `fleet` to tell them apart"
        if not stream.topics and all(signal.role == "context" for signal in stream.signals.values()):
            yield f"streams.{name} has only context signals, so nothing is watched"


def _broker_warnings(broker: Broker) -> Iterator[str]:
    tls = broker.tls if isinstance(broker.tls, Tls) else Tls()
    for key, file in ("password_file", broker.password_file), ("tls.key_file", tls.key_file):
        if file and os.access(file, os.F_OK) and Path(file).stat().st_mode & stat.S_IROTH:
            yield f"{key}: every user of this machine can read this secret; run: chmod o-r {file}"
    if not tls.verify:
        yield "tls.verify is off, so anyone on the network can pose as the broker; set `ca_file` instead"

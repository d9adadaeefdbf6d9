"""`rulewatch check`."""

import argparse
import math
import sys
from collections.abc import Iterator
from pathlib import Path

from agent.config import Broker, Config, Notify, Stream, Tls
from agent.engine.memory import MB, estimate
from agent.loader import load
from agent.notifier import urls
from agent.text import duration, printable
from agent.topics import has_wildcard

EXAMPLES = """examples:
  rulewatch check -c config.yaml

It exits with 0 for a valid config, and with 2 after listing each mistake's line, key and fix."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument(
        "-c", "--config", type=Path, default=Path("config.yaml"), metavar="FILE", help="default: config.yaml"
    )


def run(args: argparse.Namespace) -> None:
    config = load(args.config)
    delivery = _delivery(config.notify) if config.notify else None
    expected, most = (math.ceil(size / MB) for size in estimate(config))
    print(printable(f"{args.config} is valid. Agent {config.agent_id} watches, through {config.broker.host}:"))
    for name, stream in config.streams.items():
        print(printable(f"  {name}: {_summary(stream)}"))
    if delivery:
        print(delivery)
    print(f"Memory: about {expected} MB expected, and at most {most} MB with every limit reached.")
    for warning in _warnings(config):
        print(printable(f"warning: {warning}"), file=sys.stderr)


def _summary(stream: Stream) -> str:
    sources = []
    if stream.signals:
        sources.append(f"{len(stream.signals)} named signal{'s' if len(stream.signals) > 1 else ''}")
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


def _warnings(config: Config) -> Iterator[str]:
    """What is allowed but probably not meant, or not ready on this machine."""
    for key, broker in ("broker", config.broker), ("upstream", config.upstream):
        if broker:
            yield from (f"{key}.{warning}" for warning in _broker_warnings(broker))
    if config.notify:
        # Not an error, since the agent runs without the file, and its unit checks the config but may not read it.
        file = Path(config.notify.urls_file)
        if problem := urls.obstacle(file) or urls.exposure(file):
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
    files = {"password_file": broker.password_file}
    files |= {"tls.ca_file": tls.ca_file, "tls.cert_file": tls.cert_file, "tls.key_file": tls.key_file}
    for key, file in files.items():
        try:
            if file:
                Path(file).stat()
        except OSError as error:
            # Not an error, since under systemd it may be a credential, which only the service can see.
            yield f"{key}: {file}: {error.strerror}; the agent needs it there, or as a systemd credential"
    if not tls.verify:
        yield "tls.verify is off, so anyone on the network can pose as the broker; set `ca_file` instead"

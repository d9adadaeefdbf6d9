"""`rulewatch notify`: sends alarms to people."""

import argparse
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from agent.cli.options import add_config_option, seconds
from agent.errors import RunError, UsageError
from agent.loader import load
from agent.notifier import urls, wording
from agent.systemd import log_to_stderr

if TYPE_CHECKING:
    from agent.notifier.destinations import Destination

GRACE_S = 180  # the agent's unit allows it 120 s to stop, and starts it again after 10
EXAMPLES = """The config needs `notify: {urls_file: FILE}`, and FILE holds Apprise URLs, one a line.

examples:
  rulewatch notify -c config.yaml --test
  rulewatch notify -c config.yaml"""
log = logging.getLogger(__name__)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    add_config_option(parser)
    parser.add_argument("--test", action="store_true", help="send a trial message to each URL, and say how it went")
    parser.add_argument(
        "--grace",
        type=seconds,
        default=GRACE_S,
        metavar="SECONDS",
        help=f"how long the agent or the broker may be away before that is sent; default: {GRACE_S}",
    )


def run(args: argparse.Namespace) -> None:
    config = load(args.config)
    if config.notify is None:
        raise UsageError(f"{args.config} does not say where alarms go; add `notify: {{urls_file: notify-urls}}`")
    file = Path(config.notify.urls_file)
    if obstacle := urls.obstacle(file):
        raise UsageError(obstacle)
    from agent.notifier.destinations import destinations_in  # Apprise is now known to be there
    from agent.notifier.process import serve

    log_to_stderr()
    if exposure := urls.exposure(file):
        log.warning("%s", exposure)
    if args.test:
        _test(destinations_in(file), config.id)
    else:
        serve(config, destinations_in(file), args.grace)


def _test(destinations: "list[Destination]", agent_id: str) -> None:
    notification = wording.trial(agent_id, time.time())
    with ThreadPoolExecutor(len(destinations)) as threads:
        causes = list(threads.map(lambda destination: destination.send(notification), destinations))
    for destination, cause in zip(destinations, causes, strict=True):
        print(f"{destination.name}: {f'failed: {cause}' if cause else 'sent'}", flush=True)
    if failed := sum(cause is not None for cause in causes):
        raise RunError(f"the trial message did not reach {failed} of {len(destinations)}; check those URLs")

"""`rulewatch run`: the daemon."""

import argparse
import signal
from pathlib import Path

from msgspec.structs import replace

from agent.config import Config
from agent.errors import UsageError
from agent.loader import load

EXAMPLES = """SIGHUP reloads the config; SIGTERM or Ctrl-C saves and stops.

examples:
  rulewatch run -c config.yaml
  rulewatch run -c fleet.yaml --shard 2"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = EXAMPLES
    parser.add_argument("-c", "--config", type=Path, default=Path("config.yaml"), help="default: config.yaml")
    parser.add_argument("--shard", type=int, metavar="N", help="run shard N, whatever the config's shard.index")


def run(args: argparse.Namespace) -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the config is yet to be read, and by default it would kill
    from agent.daemon.process import serve  # it loads numpy, which `--help` has no use for
    from agent.notify import log_to_stderr

    log_to_stderr()
    serve(lambda: _as_shard(load(args.config), args.shard))


def _as_shard(config: Config, index: int | None) -> Config:
    if index is None:
        return config
    if config.shard is None:
        raise UsageError("--shard needs the number of shards in the config, such as `shard: {of: 2}`")
    if not 1 <= index <= config.shard.of:
        raise UsageError(f"--shard must be from 1 to {config.shard.of}, the config's shard.of")
    return replace(config, shard=replace(config.shard, index=index))

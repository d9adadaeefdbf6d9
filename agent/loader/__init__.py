"""Reads a config file: `syntax` parses it, `reader` types its values, and `checks` sees that they make sense."""

import os
from pathlib import Path

from msgspec.structs import replace

from agent.config import Broker, Config, Notify, Tls
from agent.errors import UsageError
from agent.loader.checks import Mistakes, mistakes_in
from agent.loader.mistakes import Mistake, describe
from agent.loader.reader import Reader
from agent.loader.syntax import parse

MAX_BYTES = 1024 * 1024
URLS_CREDENTIAL = "notify-urls"  # as systemd/rulewatch-notify.service names it


def load(path: Path) -> Config:
    """The config at `path`, its paths made absolute. A UsageError lists the mistakes by line, key and fix."""
    reader = Reader()
    try:
        config = reader.config(parse(_text(path)))
    except Mistake as fatal:
        raise UsageError(describe(path, [*reader.mistakes, fatal])) from None
    if config is None:
        raise UsageError(describe(path, reader.mistakes))
    found = *mistakes_in(config), *_notify_mistakes(config.notify)
    if mistakes := [Mistake(reader.line_of(key), key, fix) for key, fix in found]:
        raise UsageError(describe(path, mistakes))
    folder = path.absolute().parent
    return replace(
        config,
        state_dir=config.state_dir and str(folder / os.path.expanduser(config.state_dir)),  # noqa: PTH111
        broker=with_absolute_paths(config.broker, folder),
        upstream=config.upstream and with_absolute_paths(config.upstream, folder),
        notify=config.notify and _with_absolute_urls_file(config.notify, folder),
    )


def as_shard(config: Config, index: int | None) -> Config:
    """The config as the option `--shard index` changes it."""
    if index is None:
        return config
    if config.shard is None:
        raise UsageError("--shard needs the number of shards in the config, such as `shard: {of: 2}`")
    if not 1 <= index <= config.shard.of:
        raise UsageError(f"--shard must be from 1 to {config.shard.of}, the config's shard.of")
    return replace(config, shard=replace(config.shard, index=index))


def with_absolute_paths(broker: Broker, folder: Path) -> Broker:
    def find(name: str | None) -> str | None:
        return None if name is None else _find(name, folder)

    tls = broker.tls
    if isinstance(tls, Tls):
        tls = replace(tls, ca_file=find(tls.ca_file), cert_file=find(tls.cert_file), key_file=find(tls.key_file))
    return replace(broker, password_file=find(broker.password_file), tls=tls)


def credentials_are_hidden() -> bool:
    """Whether the unit has credentials that this process is not shown, as in a sandboxed ExecReload of systemd 252."""
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return bool(folder and not (os.access(folder, os.R_OK) and any(Path(folder).iterdir())))


def _with_absolute_urls_file(notify: Notify, folder: Path) -> Notify:
    """The service cannot read the file where the config has it, so its unit hands over the installer's copy."""
    return replace(notify, urls_file=_credential(URLS_CREDENTIAL) or _find(notify.urls_file, folder))


def _find(name: str, folder: Path) -> str:
    """A relative name means the systemd credential of that name if there is one, else a file in `folder`."""
    name = os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    return _credential(name) or str(folder / name)


def _credential(name: str) -> str | None:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    return str(Path(folder, name)) if folder and os.access(Path(folder, name), os.F_OK) else None


def _notify_mistakes(notify: Notify | None) -> Mistakes:
    # Caught before it is taken for a path, since errors about a file repeat its name.
    if notify and (not notify.urls_file or "://" in notify.urls_file or not notify.urls_file.isprintable()):
        yield ("notify", "urls_file"), "takes the name of a file; URLs are secrets, so put them in that file"


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        advice = (
            "; name one with -c, or draft one with `rulewatch scan`" if isinstance(error, FileNotFoundError) else ""
        )
        raise UsageError(f"cannot read the config {path}: {error.strerror}{advice}") from None
    if len(content) > MAX_BYTES:
        raise UsageError(f"{path}: a config may have at most 1 MB; `fleet` describes many like devices in a few lines")
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise Mistake(
            content.count(b"\n", 0, error.start) + 1, (), "this is not UTF-8; save the file as UTF-8"
        ) from None

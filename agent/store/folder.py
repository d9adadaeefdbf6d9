"""The state folder: where it is, who has it, and what all its files share."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from agent.config import Config
from agent.errors import RunError, UsageError


def state_folder(config: Config) -> Path:
    if named := config.state_dir or os.environ.get("STATE_DIRECTORY", "").split(":")[0]:
        folder = Path(named)
    else:
        folder = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state", "rulewatch", config.id)
    return folder if config.shard is None else folder / f"shard-{config.shard.index}"


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Create the folder and be its only writer. The lock is on the folder itself, so it works on a full disk."""
    advice = "set state_dir to a folder that this user can write to"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise UsageError(f"cannot write to the state folder {folder}: {error.strerror}; {advice}") from None
    try:
        if not os.access(folder, os.W_OK | os.X_OK):
            raise UsageError(f"cannot write to the state folder {folder}; {advice}")
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RunError(f"another rulewatch is using {folder}; stop it, or choose another state_dir") from None
        yield
    finally:
        os.close(handle)


def sync(folder: Path) -> None:
    """Make the folder's renames last through a power cut."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def set_aside(path: Path) -> Path:
    names = (path.with_name(f"{path.name}.damaged-{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def too_new(path: Path, found: int, known: int) -> UsageError:
    return UsageError(
        f"{path} was written by a newer rulewatch (format {found}; this one reads {known}) and is left untouched; "
        "upgrade rulewatch, or choose another state_dir"
    )

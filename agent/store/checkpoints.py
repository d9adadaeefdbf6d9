"""The models on disk: a file for each piece of the engine, replaced atomically, with the previous one kept."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from agent.errors import UsageError
from agent.events import Json
from agent.store import checkpoint_file
from agent.store.folder import set_aside, sync
from agent.text import printable

SUFFIX, PREVIOUS = ".msgpack", ".msgpack.previous"
DISCARDED_COPIES = 5
log = logging.getLogger(__name__)


class Checkpoints:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self, name: str, piece: Json) -> int:
        """Returns the bytes written. Whenever the power fails, the last finished write can still be read."""
        return self._rotate_in(name, piece, [self._path(name, SUFFIX), self._path(name, PREVIOUS)])

    def keep(self, name: str, piece: Json) -> int:
        """Save a copy of what an operator threw away; `.discarded-1` is the newest."""
        return self._rotate_in(name, piece, self._copies(name))

    def kept(self, name: str) -> Iterator[Json]:
        """Those copies, newest first. Raises ValueError at one that is damaged, as the next would be the wrong one."""
        for path in self._copies(name):
            try:
                yield checkpoint_file.read(path)[1]
            except FileNotFoundError:
                continue
            except (OSError, ValueError, UsageError) as error:
                raise ValueError(f"cannot use {path}: {error}") from None

    def _copies(self, name: str) -> list[Path]:
        return [self._path(name, f"{SUFFIX}.discarded-{number + 1}") for number in range(DISCARDED_COPIES)]

    def remove(self, name: str) -> int:
        for path in *self._copies(name), self._path(name, PREVIOUS), self._path(name, SUFFIX):
            path.unlink(missing_ok=True)
        return 0

    def stems(self) -> list[str]:
        names = [path.name for suffix in (SUFFIX, PREVIOUS) for path in self.folder.glob(f"*{suffix}")]
        return sorted({name.rpartition(SUFFIX)[0] for name in names})

    def restore(
        self, take: Callable[[str, Json], bool], skip: Iterable[str] = (), only: str = "", repair: bool = True
    ) -> list[str]:
        """Offer `take` each piece's newest sound file, and return the names whose file is up to date.

        `take` returns False for a piece that it has no use for, and raises ValueError for one that is invalid.
        """
        current: list[str] = []
        damaged: list[Path] = []
        skipped = set(map(_stem, skip))
        for stem in [_stem(only)] if only else self.stems():
            if stem not in skipped and (name := self._restore_one(stem, take, damaged)):
                current.append(name)
        for path in damaged if repair else ():  # only now, as one file from a newer version forbids any change
            with suppress(OSError):
                log.warning("kept the damaged checkpoint as %s", set_aside(path))
        return current

    def _restore_one(self, stem: str, take: Callable[[str, Json], bool], damaged: list[Path]) -> str | None:
        for suffix in SUFFIX, PREVIOUS:
            path = self.folder / f"{stem}{suffix}"
            try:
                name, piece = checkpoint_file.read(path)
                if _stem(name) != stem:
                    raise ValueError(f"it belongs to {name}")
                taken = take(name, piece)
            except FileNotFoundError:
                continue
            except PermissionError as error:
                raise UsageError(f"cannot read {path}: {error.strerror}; it must belong to the agent's user") from None
            except (OSError, ValueError) as error:
                log.warning("cannot use the checkpoint %s: %s", path, printable(str(error)))
                damaged.append(path)
                continue
            if not taken:
                log.info("%s is not in the config; what it learned stays in %s", printable(name), path)
            elif suffix == PREVIOUS:
                log.warning("%s carries on from its previous checkpoint", printable(name))
            return name if taken and suffix == SUFFIX else None
        return None

    def _rotate_in(self, name: str, piece: Json, newest_first: list[Path]) -> int:
        partial = self.folder / "checkpoint.partial"
        try:
            size = checkpoint_file.write(partial, name, piece)
        except OSError:
            with suppress(OSError):
                partial.unlink()
            raise
        for newer, older in reversed(list(zip([partial, *newest_first], newest_first, strict=False))):
            if newer.exists():
                newer.replace(older)
        sync(self.folder)
        return size

    def _path(self, name: str, suffix: str) -> Path:
        return self.folder / f"{_stem(name)}{suffix}"


def _stem(name: str) -> str:
    """A device names its own stream, so the name may be long, or look like a path."""
    stem = quote(name, safe=":")
    return stem if len(stem) <= 120 else f"{stem[:100]}-{hashlib.sha256(stem.encode()).hexdigest()[:32]}"

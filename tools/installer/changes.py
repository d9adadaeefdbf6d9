"""Writes files so that what they replace is kept, and all of it can be taken back."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from tempfile import NamedTemporaryFile

from agent.store.folder import sync


@contextmanager
def changes() -> Iterator["Changes"]:
    """An exception takes back all that was written."""
    with ExitStack() as undo:
        yield Changes(undo)
        undo.pop_all()


class Changes:
    def __init__(self, undo: ExitStack) -> None:
        self._undo = undo
        self.notes: list[str] = []

    def write(self, path: Path, content: bytes, mode: int, gid: int) -> None:
        if path.is_file() and not path.is_symlink() and path.read_bytes() == content:
            self._set_access(path, mode, gid)
            return
        # It is born for its owner alone, and takes its name only when whole, as a running service may read it.
        with NamedTemporaryFile(dir=path.parent, delete=False) as file:
            self._undo.callback(Path(file.name).unlink, missing_ok=True)
            file.write(content)
            file.flush()
            os.fchown(file.fileno(), -1, gid)
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        backup = self._keep(path) if os.path.lexists(path) else None
        Path(file.name).replace(path)
        if backup:
            self._undo.callback(backup.replace, path)
            if not backup.is_symlink():
                self._set_access(backup, mode & backup.stat().st_mode, gid)  # an old secret is still a secret
        else:
            self._undo.callback(path.unlink)
        sync(path.parent)
        self.notes.append(f"Wrote {path}" + (f", and kept the old one as {backup.name}." if backup else "."))

    def _keep(self, path: Path) -> Path:
        names = (path.with_name(f"{path.name}.~{number}~") for number in count(1))
        backup = next(name for name in names if not os.path.lexists(name))
        os.link(path, backup, follow_symlinks=False)
        self._undo.callback(backup.unlink, missing_ok=True)
        return backup

    def _set_access(self, path: Path, mode: int, gid: int) -> None:
        old = path.stat()
        self._undo.callback(os.chown, path, old.st_uid, old.st_gid)
        self._undo.callback(path.chmod, stat.S_IMODE(old.st_mode))
        os.chown(path, os.geteuid(), gid)
        path.chmod(mode)

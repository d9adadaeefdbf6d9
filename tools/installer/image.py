"""What a service could do in a tree where systemd is not running, worked out from its unit and the files' modes."""

import os
from pathlib import Path

from agent.errors import UsageError
from agent.loader import load
from tools.installer import CONFIG, STATE, as_service_reads, inside, units
from tools.installer.names import LOGIN, name_of

# The units' ProtectHome= and PrivateTmp= hide these, and the rest of /run and /dev does not outlast a boot.
HIDDEN = "/home", "/root", "/tmp", "/var/tmp", "/run", "/dev"


def _service_id(root: Path, table: str) -> int:
    """The service's number in the tree's "passwd" or "group". Only root can add it, so for others it is their own."""
    if os.geteuid() != 0:
        return os.geteuid() if table == "passwd" else os.getegid()
    rows = (line.split(":") for line in (root / "etc" / table).read_text("utf-8").splitlines())
    return next(int(row[2]) for row in rows if row[0] == "rulewatch")


def followed(root: Path, path: Path) -> Path:
    """`path` with its links followed as they will be once `root` is /."""
    real = Path(os.path.realpath(inside(root, path)))
    return "/" / real.relative_to(root) if real.is_relative_to(root) else real


class Image:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._uid, self.gid = _service_id(root, "passwd"), _service_id(root, "group")

    def readable(self, unit: str, paths: list[Path]) -> set[Path]:
        return {path for path in paths if self._reaches(path) and self._reaches(followed(self.root, path), os.R_OK)}

    def check(self, unit: str) -> str:
        config = inside(self.root, CONFIG)
        upstream = load(config).upstream
        text = config.read_bytes().decode()
        # The notifier logs in to one broker only.
        links = ("upstream" if upstream else "broker",) if unit == units.NOTIFIER else ("broker", "upstream")
        names = filter(None, (name_of(text, f"{link}.{key}") for link in links for key in LOGIN))
        for name in CONFIG.name, *(name.value for name in names):
            path = as_service_reads(name)
            if not units.has_credential(self.root, unit, name) and not self.readable(unit, [path]):
                raise UsageError(f"{unit} would not start, as it cannot read {path}")
        if unit != units.NOTIFIER and (state := name_of(text, "state_dir")):
            self._check_state(unit, Path(os.path.normpath(as_service_reads(state.value))))
        return f"{config} is valid for {unit}, as far as that can be told before it runs."

    def _check_state(self, unit: str, folder: Path) -> None:
        given = " ".join(value for key, value in units.settings(self.root, unit) if key == "ReadWritePaths")
        writable = [STATE, *(Path(path.lstrip("-+")) for path in given.split())]
        if not any(map(folder.is_relative_to, writable)):
            raise UsageError(
                f"{unit} would not start, as it cannot write to the state_dir {folder}; "
                "remove the key, or give the unit `ReadWritePaths=` for it"
            )

    def _reaches(self, path: Path, access: int = 0) -> bool:
        if any(map(path.is_relative_to, HIDDEN)):
            return False
        way = all(self._allows(folder, os.X_OK) for folder in path.parents[:-1])
        return way and (not access or self._allows(path, access))

    def _allows(self, path: Path, access: int) -> bool:
        try:
            found = inside(self.root, path).stat()
        except OSError:
            return False
        shift = 6 if found.st_uid == self._uid else 3 if found.st_gid == self.gid else 0
        return bool(found.st_mode >> shift & access)

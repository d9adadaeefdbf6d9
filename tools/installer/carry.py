"""Decides which of a config's files the service needs a copy of, and points the config at the copies."""

import os
from dataclasses import dataclass
from pathlib import Path

from agent.errors import UsageError
from agent.loader import URLS_CREDENTIAL
from tools.installer import FOLDER, as_service_reads, inside, units
from tools.installer.image import Image, followed
from tools.installer.live import Live
from tools.installer.names import COPIES, URLS, Name, names_in, renamed


@dataclass
class Origin:
    """Where the files of a config are now. `draft` is the config's path, unless it is the installed one."""

    root: Path
    draft: Path | None

    def installed(self, path: Path) -> Path:
        return inside(self.root, followed(self.root, path))

    def find(self, name: Name) -> Path:
        path = Path(os.path.expanduser(name.value))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
        places = [self.draft.parent / path] if self.draft else []
        places += self.installed(FOLDER / path), self.installed(as_service_reads(name.value))
        if name.key == URLS:
            places.append(self.installed(FOLDER / URLS_CREDENTIAL))
        return next((place for place in places if os.access(place, os.F_OK)), places[0])

    def read(self, name: Name) -> bytes:
        try:
            return self.find(name).read_bytes()
        except OSError as error:
            raise UsageError(f"{name.key}: cannot read {self.find(name)}: {error.strerror}") from None


def carried(text: str, origin: Origin, service: Live | Image) -> tuple[str, dict[str, bytes]]:
    """The config as the service needs it, and the content of each copy that it names."""
    names, unit = names_in(text), units.agents(origin.root)[0]
    paths = {name: as_service_reads(name.value) for name in names if name.key != URLS}
    readable = service.readable(unit, list(paths.values())) if paths else set()

    def is_credential(name: str) -> bool:
        return units.has_credential(origin.root, unit, name)

    def is_found(name: Name) -> bool:
        """A relative name may mean one file beside the draft, and another beside the installed config."""
        return paths[name] in readable and (
            name.value.startswith("/") or origin.read(name) == origin.installed(paths[name]).read_bytes()
        )

    # What the service finds by itself is not copied, so that a renewed certificate still reaches it.
    staying = {
        name: origin.installed(path) for name, path in paths.items() if is_credential(name.value) or is_found(name)
    }
    copies = {name: COPIES[name.key] for name in names if name not in staying}
    for name in copies.keys() & paths.keys():
        # A copy must not replace the file of another key, nor be hidden by a credential.
        while origin.installed(FOLDER / copies[name]) in staying.values() or is_credential(copies[name]):
            copies[name] = f"new-{copies[name]}"
    changed = {name: copy for name, copy in copies.items() if copy != name.value}
    return renamed(text, changed), {copy: origin.read(name) for name, copy in copies.items()}

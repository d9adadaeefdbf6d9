"""The units of this checkout, with what the user has added through `systemctl edit`."""

from fnmatch import fnmatchcase
from pathlib import Path

from tools.installer import PROJECT

AGENT, NOTIFIER = "rulewatch.service", "rulewatch-notify.service"
UNITS = "etc/systemd/system"


def agents(root: Path) -> list[str]:
    """The enabled shards, or else the one agent."""
    return sorted({link.name for link in root.glob(f"{UNITS}/*.wants/rulewatch@*.service")}) or [AGENT]


def settings(root: Path, unit: str) -> list[tuple[str, str]]:
    """The assignments of the [Service] section, in the order in which systemd reads them (systemd.unit(5))."""
    template = "rulewatch@.service" if "@" in unit else unit
    # Of two drop-ins with one name, the later one here wins.
    folders = [root / top / f"{name}.d" for top in ("run/systemd/system", UNITS) for name in (template, unit)]
    drop_ins = {file.name: file for folder in folders for file in folder.glob("*.conf") if file.is_file()}
    found = []
    for file in PROJECT / "systemd" / template, *(drop_ins[name] for name in sorted(drop_ins)):
        section = ""
        lines = [line for line in map(str.strip, file.read_text("utf-8").splitlines()) if line[:1] not in "#;"]
        for line in "\n".join(lines).replace("\\\n", " ").splitlines():
            key, _, value = line.partition("=")
            if line.startswith("["):
                section = line
            elif section == "[Service]":
                found.append((key.strip(), value.strip()))
    return found


def has_credential(root: Path, unit: str, name: str) -> bool:
    given = (value for key, value in settings(root, unit) if "Credential" in key)
    return any(fnmatchcase(name, value.partition(":")[0]) for value in given)

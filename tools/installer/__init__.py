"""The steps of tools/install.sh that must understand the config or the units. They run in the new venv."""

from pathlib import Path

# Paths are as the service knows them, unless they have been through `inside`.
FOLDER = Path("/etc/rulewatch")
CONFIG = FOLDER / "config.yaml"
STATE = Path("/var/lib/rulewatch")
PROJECT = Path(__file__).parents[2]


def inside(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def as_service_reads(name: str) -> Path:
    """The path that a name in the installed config stands for. The service's home is its state folder."""
    return STATE / name[2:] if name.startswith("~/") else FOLDER / name

"""From any released format to today's: first into sections, and then each section by itself."""

from collections.abc import Callable

from agent.events import Json
from agent.sections import VERSIONS

# (section, version): the function that takes its state to the next version
UPGRADES: dict[tuple[str, int], Callable[[Json], Json]] = {}


class TooNew(Exception):
    """The arguments are a section's version, and the highest that is known."""


def upgraded(piece: Json, file_format: int) -> Json:
    """Raises ValueError if the piece is not what its format says."""
    try:
        sections = piece
        if file_format == 1:
            from agent.store import format_1  # it loads numpy, which the notifier has no use for

            sections = format_1.sections(piece)
        for name in sections.keys() & VERSIONS.keys():
            section = sections[name]
            if section["version"] > VERSIONS[name]:
                raise TooNew(section["version"], VERSIONS[name])
            for version in range(section["version"], VERSIONS[name]):
                sections[name] = {"version": version + 1, "state": UPGRADES[name, version](sections[name]["state"])}
    except (KeyError, TypeError, IndexError) as error:
        raise ValueError(f"it is not a checkpoint of format {file_format}: {error!r}") from error
    return sections
